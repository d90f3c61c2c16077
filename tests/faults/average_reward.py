from faults import Trial, frozen, wrong

# fmt: off
TRIALS = [
    Trial("access_control", 5, {}, [
        ("r_bar_is_the_books", wrong(beta=0.0)),
        ("r_bar_is_the_best_soft_gain", wrong(beta=0.0)),
        ("greedy_is_nearly_optimal", frozen()),
    ]),
]
# fmt: on
FINDINGS = {("access_control", "r_bar_is_the_books")}
