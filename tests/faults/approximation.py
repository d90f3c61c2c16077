from faults import Trial, crawling, wrong

GROUPS_OF_50 = {"n": [1, 4, 512], "episodes": 10, "alpha": [0.03, 0.4, 0.8]}
ORDERS, TILES = {"features": ["fourier", "polynomial"]}, {"features": "tiles"}
EARLY = {"episodes": 50, "n": [1, 4, 16], "alpha": [0.4, 0.75, 1.25]}
KINDS = {"episodes": 20, "trace": [None, "replacing", "clearing"], "alpha": [0.2, 0.4, 0.6, 1.4]}

# fmt: off
TRIALS = [
    Trial("state_aggregation", 3, {"episodes": 100_000}, [
        ("monte_carlo_ends_at_the_best", wrong({"algo": "mc"}, alpha=1e-6)),
        ("td_ends_further_off", wrong({"algo": "nstep_td"}, n=20, alpha=1e-4)),
    ]),
    Trial("state_aggregation", 100, GROUPS_OF_50, [
        ("intermediate_n_is_best", crawling(n=4)),
    ]),
    Trial("linear_features", 4, ORDERS, [
        ("fourier_beats_polynomials", crawling(features="fourier")),
    ]),
    Trial("linear_features", 4, TILES, [
        ("many_tilings_win", crawling(**{"features.tilings": 50})),
        ("many_tilings_win_unweighted", crawling(**{"features.tilings": 50})),
    ]),
    Trial("mountain_car", 1, {"algo": "sarsa", "alpha": 0.3}, [
        ("cost_to_go_grows", wrong(gamma=0.9)),
    ]),
    Trial("mountain_car", 8, {"episodes": 500}, [
        ("larger_steps_learn_faster", wrong({"alpha": 0.5}, alpha=0.05)),
        ("eight_steps_beat_one", wrong({"n": 8}, n=1, alpha=0.1)),
    ]),
    Trial("mountain_car", 15, EARLY, [
        ("intermediate_n_is_best", wrong({"n": 4}, alpha=0.05)),
    ]),
    Trial("mountain_car_traces", 8, {"episodes": 50, "lam": [0, 0.92], "alpha": 1.25}, [
        ("traces_speed_learning", wrong({"lam": 0.92}, lam=0.0)),
    ]),
    Trial("mountain_car_traces", 8, KINDS, [
        ("true_online_wins_at_small_steps", wrong({"algo": "true_online_sarsa"}, lam=0.0)),
        ("true_online_is_clearly_best", wrong({"algo": "true_online_sarsa"}, lam=0.0)),
        ("clearing_is_worse", wrong({"trace": "replacing"}, lam=0.0, alpha=0.3)),
    ]),
    Trial("mountain_car_traces", 7, {"trace": "accumulating", "alpha": 1}, [
        ("accumulating_traces_fail", wrong(trace="replacing")),
    ]),
    Trial("baird", 20, {}, [
        ("semi_gradient_td_diverges", wrong({"beta": 0}, behavior="solid")),
        ("tdc_is_stable_but_slow", wrong({"beta": 0.05}, beta=0.0)),
        ("emphatic_td_converges_only_in_expectation",
         wrong({"algo": "emphatic_td"}, gamma=0.0, policy="mostly_dashed", alpha=0.1)),
    ]),
]
# fmt: on

FINDINGS = {
    ("linear_features", "many_tilings_win_unweighted"),
    ("mountain_car_traces", "true_online_is_clearly_best"),
}
