from faults import STORED, Trial, crawling, frozen, swap, wrong

FULL_DQN = {"algo": "dqn", "replay": True, "target_period": 200}
# These are the quickest to run, and a frozen network must not beat even them.
WEAK_TABLES = [
    {"env.bins": [[12, 12, 12, 12]], "alpha": 0.1, "epsilon": 1},
    {"env.bins": [[1, 4, 8, 12]], "alpha": 0.05, "epsilon": 1},
]
ORDINARY, WEIGHTED = {"weighting": "ordinary"}, {"weighting": "weighted"}
# Weighted importance sampling has no step size to freeze.
WEIGHTED_CRAWLS = wrong(WEIGHTED, weighting="ordinary", alpha=1e-9)

# fmt: off
TRIALS = [
    Trial("ab_batch", 1, {}, [
        ("both_agree_on_b", swap("batch_td", "td0", alpha=0.0)),
        ("monte_carlo_fits_the_returns", swap("batch_mc", "batch_td")),
        ("monte_carlo_fits_the_returns", swap("batch_mc", "mc", alpha=0.0)),
        ("td_fits_the_model", swap("batch_td", "batch_mc")),
    ]),
    Trial("batch_random_walk", 200, {}, [
        ("td_beats_monte_carlo", swap("batch_td", "mc", alpha=0.1)),
        ("matches_the_book", swap("batch_td", "batch_mc")),
    ]),
    Trial("bias_variance", 1000, {}, [
        ("first_visit_is_unbiased", swap("mc", "td0")),
        ("every_visit_is_biased", swap("mc", "td0")),
        ("every_visit_is_consistent", swap("mc", "td0")),
        ("td_is_biased", swap("td0", "mc", visit="first")),
        ("td_is_biased", crawling(algo="td0")),
        ("td_varies_less", wrong({"algo": "td0"}, alpha=0.9)),
        ("td_varies_less", crawling(algo="td0")),
        ("td_varies_less_with_means", crawling(algo="td0")),
    ]),
    Trial("blackjack", 6, {"algo": "mc", "record_every": 10_000}, [
        ("prediction_converges", swap("mc", "td0", alpha=0.5)),
        ("values_jump_at_twenty", wrong(policy="uniform")),
    ]),
    Trial("blackjack", 6, {"epsilon": "1/N**0.25"}, [
        ("optimal_policy_matches", wrong(gamma=0.5)),
        ("control_has_little_regret", wrong(epsilon=0.0)),
    ]),
    Trial("blackjack", 6, {"epsilon": "1/k"}, [
        ("one_over_k_is_enough", wrong(alpha=1.0)),
    ]),
    Trial("cartpole", 8, [{"algo": "dqn"}, *WEAK_TABLES], [
        ("dqn_solves_it", frozen(algo="dqn")),
        ("network_beats_even_bins", frozen(algo="dqn")),
        ("network_beats_chosen_bins", frozen(algo="dqn")),
    ]),
    Trial("cliff_step_sizes", 100, {"episodes": 100, "alpha": [0.1, 0.5, 1]}, [
        ("expected_sarsa_leads_early", swap("expected_sarsa", "q_learning")),
        ("interim_matches_the_book", swap("sarsa", "q_learning")),
    ]),
    Trial("cliff_step_sizes", 4, {"episodes": 100_000, "algo": "expected_sarsa"}, [
        ("expected_sarsa_is_safe", swap("expected_sarsa", "q_learning")),
    ]),
    Trial("cliff_step_sizes", 4, {"episodes": 100_000, "algo": "q_learning"}, [
        ("q_learning_is_level", swap("q_learning", "expected_sarsa")),
    ]),
    Trial("cliff_step_sizes", 4, {"episodes": 100_000, "algo": "sarsa", "alpha": [0.1, 0.5, 1]}, [
        ("sarsa_needs_small_steps", swap("sarsa", "q_learning")),
    ]),
    Trial("cliff_walking", 20, {}, [
        ("sarsa_earns_more", frozen(algo="sarsa")),
        ("q_learning_finds_the_edge", swap("q_learning", "sarsa")),
        ("sarsa_keeps_away", frozen(algo="sarsa")),
        ("sarsa_keeps_away", swap("sarsa", "q_learning")),
        ("q_learning_pays_for_exploring", swap("q_learning", "sarsa")),
        ("expected_sarsa_earns_most", swap("expected_sarsa", "q_learning")),
    ]),
    # A constant ε converges too, but to the values of the best ε-soft policy.
    Trial("convergence", 8, {"epsilon": "1/N**0.5", "episodes": [30_000, 300_000]}, [
        ("glie_monte_carlo_converges", wrong(epsilon=0.1)),
        ("sarsa_converges", wrong(epsilon=0.1)),
    ]),
    Trial("convergence", 60, {"epsilon": 0.1, "episodes": [1000, 10_000]}, [
        ("constants_stall", crawling()),
        ("constants_stall", wrong(alpha="1/N**0.7", epsilon="1/N**0.5")),
    ]),
    Trial("convergence", 8, {"env": "cliff_walking"}, [
        ("one_over_k_is_enough", wrong(epsilon=0.3, episodes=1000)),
    ]),
    Trial("dqn_ablation", STORED, {}, [
        ("both_help", frozen(**FULL_DQN)),
        ("target_network_helps", frozen(**FULL_DQN)),
        ("replay_helps", frozen(**FULL_DQN)),
        ("replay_saves_samples", frozen(**FULL_DQN)),
    ]),
    Trial("dqn_values", 8, {"loss": "mse"}, [
        ("dqn_learns_q_star", frozen(algo="dqn")),
    ]),
    Trial("driving_home", 1, {}, [
        ("monte_carlo_changes", swap("mc", "td0")),
        ("td_changes", swap("td0", "mc")),
    ]),
    Trial("importance_sampling", 100, {"env": "blackjack"}, [
        ("value_matches", wrong(policy="optimal")),
        ("weighted_is_better_early", WEIGHTED_CRAWLS),
        ("both_converge", wrong(ORDINARY, alpha=0.05)),
    ]),
    Trial("importance_sampling", 10, {"env": "one_state_loop", "episodes": [2000, 1_000_000]}, [
        ("ordinary_does_not_settle", wrong(ORDINARY, weighting="weighted")),
        ("ordinary_does_not_settle", frozen(**ORDINARY)),
        ("weighted_is_exact", wrong(WEIGHTED, weighting="ordinary")),
    ]),
    Trial("maximization_bias", 1000, {}, [
        ("q_learning_is_misled", swap("q_learning", "double_q")),
        ("double_q_is_not", frozen(algo="double_q")),
        ("matches_the_book", swap("double_q", "q_learning")),
    ]),
    Trial("n_step", 100, {"n": [1, 2, 4, 8, 32, 512]}, [
        ("intermediate_n_is_best", wrong({"n": 4}, n=512)),
        ("matches_the_book", wrong(n=1)),
    ]),
    Trial("random_walk", 500, {"record_every": None}, [
        ("td_beats_monte_carlo", swap("td0", "mc")),
        ("large_steps_fluctuate", wrong({"alpha": 0.05}, alpha=0.5)),
        ("large_steps_fluctuate", crawling(alpha=0.15)),
        ("error_rises_again", wrong({"algo": "td0"}, alpha=0.02)),
    ]),
    Trial("td_lambda", 200, {"lam": [0, 0.8, 0.95, 1], "alpha": [1, 0.819, 0.368, 0.15, 0.0183]}, [
        ("intermediate_lambda_is_best", wrong({"lam": 0.8}, lam=1.0)),
        ("backward_view_matches_forward", swap("td_lambda", "td0")),
        ("backward_view_matches_forward", crawling()),
        ("accumulating_traces_diverge", swap("td_lambda", "true_online_td")),
        ("accumulating_traces_diverge", frozen(algo="lambda_return")),
        ("true_online_is_best", swap("true_online_td", "td_lambda")),
    ]),
    Trial("td_lambda", 40, {"algo": "lambda_return"}, [
        ("lambda_return_matches", wrong(lam=0.0)),
    ]),
    Trial("td_lambda", 40, {"algo": "td_lambda"}, [
        ("td_lambda_matches", wrong(lam=0.0)),
    ]),
    Trial("td_lambda", 40, {"algo": "true_online_td"}, [
        ("true_online_matches", wrong(lam=0.0)),
    ]),
    Trial("time_limits", 30, {"algo": ["td0", "sarsa"]}, [
        ("a_limit_costs_little", wrong({"algo": "td0", "max_episode_steps": 4}, alpha=0.5)),
        ("a_limit_costs_little", crawling(algo="td0")),
        ("a_limit_costs_little", frozen(algo="sarsa")),
    ]),
    Trial("time_limits", 30, {"algo": ["q_learning", "double_q"]}, [
        ("q_learning_finds_q_star", swap("q_learning", "sarsa")),
    ]),
    Trial("time_limits", 30, {"algo": ["expected_sarsa", "off_policy_sarsa"]}, [
        ("no_ratios_are_needed", swap("off_policy_sarsa", "q_learning")),
    ]),
    Trial("time_limits", 100, {"policy": "optimal", "max_episode_steps": 1000}, [
        ("one_ratio_is_steadier", swap("off_policy_td", "td0", behavior="uniform")),
    ]),
    Trial("tracking", 100, {}, [
        ("constant_steps_recover", wrong({"alpha": 0.05}, alpha="1/N**0.9")),
        ("the_mean_is_best_before", wrong({"alpha": "1/N"}, alpha=0.5)),
    ]),
    Trial("windy_gridworld", 20, {}, [
        ("shortest_paths", wrong(env="cliff_walking")),
        ("pace_matches", frozen()),
        ("episodes_take_17_steps", frozen()),
        ("greedy_policy_is_optimal", frozen()),
    ]),
]
# fmt: on

FINDINGS = {
    ("bias_variance", "td_varies_less_with_means"),
    ("blackjack", "one_over_k_is_enough"),
    ("convergence", "one_over_k_is_enough"),
    ("windy_gridworld", "episodes_take_17_steps"),
    ("windy_gridworld", "greedy_policy_is_optimal"),
}
