from faults import Trial, wrong

SHORT = {"episodes": 1000, "lam": [0, 1]}
TABLE, COARSE = {"env": "easy21", "features": None}, {"features": "easy21"}
MONTE_CARLO, ONE_RUN = {"record_every": 100_000, "algo": "glie_mc"}, {"record_every": 1_000_000}
# These keep the schedules, as a constant would compile another loop.
EARLY = wrong(MONTE_CARLO, episodes=100)
NO_TRACES = wrong(TABLE | {"lam": 1}, lam=0.2)

# fmt: off
TRIALS = [
    Trial("easy21", 1, ONE_RUN, [("exact_values_match", wrong(gamma=0.9, episodes=1))]),
    Trial("easy21", 3, [MONTE_CARLO, ONE_RUN, SHORT | TABLE], [
        ("control_has_little_regret", EARLY),
        ("monte_carlo_can_stand_in", EARLY),
        ("the_table_first_gets_worse", wrong(SHORT | TABLE, episodes=20_000)),
    ]),
    Trial("easy21", 20, SHORT, [
        ("bootstrapping_helps", NO_TRACES),
        ("it_helps_more_than_in_blackjack", NO_TRACES),
        ("features_lead_early", wrong(COARSE, init=5.0)),
    ]),
    Trial("easy21", 10, {"episodes": 10_000}, [
        ("later_it_helps_less", wrong({"env": "blackjack", "lam": 1}, lam=0.2)),
    ]),
    Trial("easy21", 4, {"episodes": 100_000}, [
        ("the_table_wins_in_the_end", wrong(TABLE, episodes=1000)),
        ("better_features_are_not_enough", wrong(COARSE, init=5.0, episodes=10)),
    ]),
]
# fmt: on
FINDINGS = set()
