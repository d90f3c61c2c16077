from faults import Trial, wrong

EVALUATION, OPTIMAL = {"algo": "policy_evaluation"}, {"algo": "value_iteration"}
STABLE = {"iterations": 100_000}
CONCAVE = {str(capital): capital**0.5 for capital in range(1, 100)}

# fmt: off
TRIALS = [
    Trial("gridworld", 1, {}, [
        ("random_values_match", wrong(EVALUATION, gamma=0.89)),
        ("the_landing_place_counts", wrong(EVALUATION, policy="optimal")),
        ("optimal_values_match", wrong(OPTIMAL, iterations=10)),
        ("optimal_actions_match", wrong(OPTIMAL, gamma=0.5)),
    ]),
    Trial("policy_evaluation", 1, {}, [
        ("values_match", wrong({"iterations": 10}, in_place=True)),
        ("greedy_is_soon_optimal", wrong({"iterations": 3}, iterations=2)),
        ("in_place_is_faster", wrong({"in_place": True}, in_place=False)),
    ]),
    Trial("car_rental", 1, STABLE, [
        ("four_improvements", wrong(policy="optimal")),
        ("moves_are_lopsided", wrong(gamma=0.5)),
    ]),
    Trial("car_rental", 1, {"iterations": [1, 2, 3, 4]}, [
        ("each_policy_is_better", wrong({"iterations": 4}, iterations=1)),
    ]),
    Trial("gambler", 1, STABLE, [
        ("values_are_those_of_bold_play", wrong(gamma=0.99)),
        ("the_books_policy_is_optimal", wrong(gamma=0.99)),
        ("stakes_tie", wrong(init=CONCAVE, iterations=1, in_place=False)),
    ]),
]
# fmt: on
FINDINGS = set()
