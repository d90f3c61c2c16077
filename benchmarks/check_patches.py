"""The edits that check_detection.py makes, one at a time, to a copy of the source."""

import re
from typing import NamedTuple


class Patch(NamedTuple):
    file: str
    function: str  # the edit is made within it; empty for anywhere in the file
    old: str
    new: str
    experiments: str  # those to check: for a bug, the cheapest that it affects
    algo: str = ""  # one that a bug affects there

    def applied(self, source: str) -> str:
        pattern = rf"^( *)def {self.function}\(.*?(?=^\1(def |class |@)|\Z)"
        scope = re.search(pattern if self.function else ".*", source, re.DOTALL | re.MULTILINE)
        if not scope or self.old not in scope[0]:
            raise LookupError(f"{self.file} no longer has {self.old!r} in {self.function}()")
        edited = scope[0].replace(self.old, self.new)
        return source[: scope.start()] + edited + source[scope.end() :]


PREDICTION, CONTROL, OFF_POLICY, RETURNS, SCHEDULES, MODEL, ACTING, DQN, REPLAY = (
    f"rlbench/algorithms/{name}.py"
    for name in (
        *("prediction", "control", "off_policy", "returns", "schedules", "model"),
        *("acting", "dqn/learning", "dqn/replay"),
    )
)
EPISODE, RANDOMNESS = "rlbench/families/tabular/simulator.py", "rlbench/engine/randomness.py"

# fmt: off
BUGS = {
    "first_for_every_visit": Patch(
        RETURNS, "visit_times", "visit == Visit.EVERY", "False", "random_walk", "mc"),
    "every_for_first_visit": Patch(
        RETURNS, "visit_times", "visit == Visit.EVERY", "True", "bias_variance", "mc"),
    "returns_not_discounted": Patch(
        RETURNS, "returns", "gamma * tail", "tail", "bias_variance", "mc"),
    "td0_no_terminal_case": Patch(
        PREDICTION, "td0", "r if terminated and t + 1 == T else ", "", "random_walk", "td0"),
    "td0_no_gamma": Patch(
        PREDICTION, "td0", "gamma * V", "V", "bias_variance", "td0"),
    "td0_updates_backwards": Patch(
        PREDICTION, "td0", "range(T)", "range(T - 1, -1, -1)", "driving_home", "td0"),
    "count_starts_at_one": Patch(
        SCHEDULES, "_decayed", "entry], alpha.power", "entry] + 1, alpha.power",
        "bias_variance", "td0"),
    "nstep_off_by_one": Patch(
        PREDICTION, "nstep_td", "t + n,", "t + n + 1,", "n_step", "nstep_td"),
    "td_lambda_traces_not_cleared": Patch(
        PREDICTION, "td_lambda", "E.clear()", "pass", "time_limits", "td_lambda"),
    "batch_td_keeps_the_last_reward": Patch(
        MODEL, "observe", "self.reward_total[here] += r", "self.reward_total[here] = r", "ab_batch",
        "batch_td"),
    "inverted_ratio": Patch(
        OFF_POLICY, "off_policy_mc", "policy[s, a] / behavior[s, a]",
        "behavior[s, a] / policy[s, a]", "importance_sampling", "off_policy_mc"),
    "ratio_of_one_step_only": Patch(
        OFF_POLICY, "off_policy_mc", " * rho[t + 1]", "", "importance_sampling", "off_policy_mc"),
    "sarsa_takes_the_max": Patch(
        CONTROL, "sarsa", "Q[s_next, a_next]", "env.max_value(Q, s_next)", "windy_gridworld",
        "sarsa"),
    "sarsa_chooses_again": Patch(
        CONTROL, "sarsa", "s, a = s_next, a_next", "s, a = s_next, env.epsilon_greedy(Q, s_next)",
        "windy_gridworld", "sarsa"),
    "q_learning_no_terminal_case": Patch(
        CONTROL, "q_learning", "r if terminated else ", "", "time_limits", "q_learning"),
    "expected_sarsa_forgets_epsilon": Patch(
        ACTING, "expected_value", "env.epsilon(s)", "0.0", "cliff_walking", "expected_sarsa"),
    "double_q_judges_itself": Patch(
        CONTROL, "double_q", "judge[s_next", "learner[s_next", "maximization_bias", "double_q"),
    "first_index_ties": Patch(
        EPISODE, "", "uniform(self.run) * ties < 1", "False", "maximization_bias", "q_learning"),
    "last_action_never_explored": Patch(
        EPISODE, "epsilon_greedy", "* self.action_counts[s])", "* (self.action_counts[s] - 1))",
        "windy_gridworld", "sarsa"),
    "time_limit_as_termination": Patch(
        EPISODE, "step", "return s_next, r, terminated, not terminated",
        "return s_next, r, True, False", "time_limits", "td0"),
    "mc_no_bootstrap_at_limit": Patch(
        PREDICTION, "mc", "0.0 if terminated else V[states[-1]]", "0.0", "time_limits", "mc"),
    "sarsa_lambda_traces_not_cleared": Patch(
        CONTROL, "sarsa_lambda", "E.clear()", "pass", "time_limits", "sarsa_lambda"),
    "replacing_traces_accumulate": Patch(
        PREDICTION, "td_lambda", " if trace == Trace.ACCUMULATING else x", "", "time_limits",
        "td_lambda"),
    "off_policy_td_no_ratio": Patch(
        OFF_POLICY, "off_policy_td", "rho * (r", "(r", "time_limits", "off_policy_td"),
    "nstep_sarsa_no_gamma": Patch(
        CONTROL, "nstep_sarsa", "gamma * target", "target", "time_limits", "nstep_sarsa"),
    "nstep_sarsa_off_by_one": Patch(
        CONTROL, "nstep_sarsa", "<= tau + n ", "<= tau + n + 1 ", "time_limits", "nstep_sarsa"),
    "sarsa_lambda_decays_without_gamma": Patch(
        CONTROL, "sarsa_lambda", "(gamma * lam)", "(lam)", "time_limits", "sarsa_lambda"),
    "true_online_no_correction": Patch(
        PREDICTION, "true_online_td", "step * drift", "0.0", "td_lambda", "true_online_td"),
    "epsilon_never_decays": Patch(
        "rlbench/families/tabular/exploration.py", "_linear", " + (final - start) * done / decay",
        "", "time_limits", "sarsa"),
    "rms_counts_terminal_states": Patch(
        "rlbench/families/tabular/drivers.py", "read", "total / self.counted", "total / len(V)",
        "random_walk", "td0"),
    "fall_costs_101": Patch(
        "rlbench/envs/grids.py", "", "FALL_REWARD = -100.0", "FALL_REWARD = -101.0",
        "cliff_walking", "q_learning"),
    "dealer_sticks_on_16": Patch(
        "rlbench/envs/blackjack.py", "", "DEALER_STICKS = 17", "DEALER_STICKS = 16", "blackjack",
        "mc"),
    "dqn_target_never_copied": Patch(
        DQN, "dqn", "q_target.parameters.copy_(q.parameters)", "pass", "dqn_values", "dqn"),
    "dqn_no_terminal_case": Patch(
        DQN, "targets", " * (1 - batch.terminated)", "", "dqn_values", "dqn"),
    "dqn_no_gamma": Patch(
        DQN, "targets", "hp.gamma * ", "", "dqn_values", "dqn"),
    "double_dqn_networks_swapped": Patch(
        DQN, "targets", "a_next = q(", "q, q_target = q_target, q; a_next = q(", "dqn_values",
        "dqn"),
    "dqn_time_limit_as_termination": Patch(
        "rlbench/families/deep/copies.py", "step", "return r, s_next, terminated",
        "return r, s_next, terminated | (self._lengths == 0)", "dqn_values",
        "dqn"),
    "dqn_stores_the_reset_state": Patch(
        DQN, "dqn", "buffer.store(s, a, r, s_next,", "buffer.store(s, a, r, envs.s,", "dqn_values",
        "dqn"),
}

# These change the numbers and not their distribution, so the check must pass.
HARMLESS = {
    "other_random_numbers": Patch(
        RANDOMNESS, "stream", "seed + 1", "seed + 1_000_003",
        "random_walk cliff_walking time_limits"),
    "mirrored_random_numbers": Patch(
        RANDOMNESS, "uniform", "_mix(run.stream)", "~_mix(run.stream)",
        "random_walk bias_variance maximization_bias"),
    "ties_drawn_otherwise": Patch(
        EPISODE, "", "uniform(self.run) * ties < 1", "uniform(self.run) * ties >= ties - 1",
        "windy_gridworld"),
    "last_bits": Patch(
        PREDICTION, "td0", "(target - V[s])", "(target - V[s]) * (1 + 2e-15)",
        "driving_home random_walk"),
    "dqn_other_batches": Patch(
        REPLAY, "sample", "(next(self._draws) * held).astype(np.int64)",
        "held - 1 - (next(self._draws) * held).astype(np.int64)", "dqn_values"),
}
