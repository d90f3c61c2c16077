"""Known ways to depart from a built-in method: mistakes, and a few fair readings of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlbench.algorithms.returns import Visit
from rlbench.algorithms.schedules import Decay
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.verification import rules
from rlbench.verification.experience import Episode
from rlbench.verification.linear_rules import backward_view
from rlbench.verification.rules import UnclearedTraces, one_step
from rlbench.verification.weights import Slip


@dataclass(frozen=True)
class Variant:
    """The reference with one thing changed. `of` names methods, or arguments that they take."""

    name: str
    advice: str
    of: str = ""
    # New arguments, from the old ones and `episode`, `previous`, `counts` and `width`.
    change: Callable[[Any], Mapping[str, Any]] = lambda _: {}
    edit: Callable[[Episode], Episode] = lambda episode: episode
    write: Callable[[float, float, float], float] | None = None  # from old value, target and alpha
    rule: Callable[..., None] | None = None
    flaws: str = ""
    slip: Slip | None = None  # with features: what it takes for the gradient
    needs_features: bool = False  # no table can show it, or no table can rule it out
    method: Algorithm | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)  # keys that have a value of its own
    falling: str = ""  # a key that follows a schedule of the function's own
    # A key and a note: it is fair if the function does not take that key, and none was given.
    if_open: tuple[str, str] | None = None
    is_warning: bool = False  # it is fair, but at a cost
    is_fair: bool = False  # textbooks differ, so this is no mistake
    is_special_case: bool = False  # the reference could do the same, by a fluke of its choices

    def applies_to(self, name: str, reference: Algorithm) -> bool:
        return not self.of or bool({name, *reference.parameters} & set(self.of.split()))

    def goes_with(self, other: Variant) -> bool:
        bodies = {variant.rule or variant.method for variant in (self, other)} - {None}
        rewrite = all(variant.write or variant.falling for variant in (self, other))
        rewrite |= bool(self.slip and other.slip)
        overlap = self.name == other.name or self.fixed.keys() & other.fixed.keys()
        return len(bodies) < 2 and not (rewrite or overlap)


_TD = "td0 off_policy_td nstep_td sarsa nstep_sarsa"
_ONE_STEP = "sarsa q_learning expected_sarsa off_policy_sarsa"
ONE_ENTRY = f"{_TD} {_ONE_STEP} visit lambda_return lambda_return_sarsa"
_FORWARD, _BACKWARD = "lambda_return lambda_return_sarsa", "td_lambda sarsa_lambda"
_TINY = 1e-30  # a gamma that removes the bootstrap, while gamma * lam still decays the traces

_GAMMA = ("missing gamma", "Nothing is discounted. Multiply what follows each reward by gamma.")
_FLAG = (
    "every step taken as terminal",
    "`terminated` is about the episode's last step only: t == len(rewards) - 1.",
)
_SKIPPED = (
    "step at a time limit skipped",
    "Update before leaving the loop, and bootstrap as at any other step.",
)
_LEAK = (
    "traces not cleared",
    "Set every trace to 0 when an episode starts, however the last ended.",
)
_LAST = (
    "last visit in place of first visit",
    "Going backward, the visit met first is the last one. Update at t if s is not in states[:t].",
)
_STALE = ("updates held back", "Each update must see those made before it in the same episode.")
_STUCK = ("state never advances", "Set s = s_next at the end of each step.")
_COIN = ("only one table learns", "Toss a coin at every step for the table to update.")
_WEIGHTS = (
    "wrong epsilon-greedy probabilities",
    "Each of the m actions has epsilon / m, and the greedy one has 1 - epsilon on top.",
)
_REVERSED = (
    "backward order",
    "It updates from the last step to the first, which is sound. The reference goes in time "
    "order, so values differ where a state comes twice in an episode.",
)
_FROZEN = (
    "offline targets",
    "It takes every target from the table as the episode found it, which is sound. The reference "
    "uses the table as already changed, so values differ where a state comes twice in an episode.",
)
_CLEARED = (
    "other actions' traces cleared",
    "A visit clears the traces of the state's other actions, as Singh and Sutton's replacing "
    "traces do. The reference leaves them.",
)
_ON_ERROR = (
    "ratio on the error",
    "It multiplies the whole error by the ratio, which is sound. The reference multiplies the "
    "target alone, so the values differ.",
)


def _mean(counts: Any, width: int) -> Decay:
    return Decay(1, counts[:2], width, counts[2])


def _without_last_step(episode: Episode) -> Episode:
    return Episode(episode.states[:-1], episode.actions[:-1], episode.rewards[:-1], False)


def _rewards(change: Callable[[Any], Any]) -> Callable[[Episode], Episode]:
    return lambda episode: episode._replace(rewards=change(episode.rewards))


def _mixed(row: Any, best: float, each: float) -> Any:
    return best * row.max() + each * (row.sum() - row.max())


# The first that fits is named, so the likelier of two that can look alike comes first.
# fmt: off
VARIANTS = [
    Variant(*_REVERSED, "visit", rule=rules.monte_carlo, flaws="backward", is_fair=True),
    Variant(*_REVERSED, _FORWARD, rule=rules.recursive_lambda_return, flaws="backward",
            is_fair=True),
    Variant(*_FROZEN, _FORWARD, rule=rules.recursive_lambda_return, flaws="frozen", is_fair=True),
    Variant(*_ON_ERROR, "off_policy_td", rule=rules.n_step, flaws="ratio_on_error", is_fair=True),
    Variant(*_ON_ERROR, "off_policy_mc", rule=rules.monte_carlo, flaws="ratio_on_error",
            is_fair=True),
    Variant(*_FROZEN, _FORWARD, rule=rules.recursive_lambda_return, flaws="frozen summed",
            is_fair=True),
    Variant("offline traces", "It saves its updates for the episode's end: offline TD(lambda), as "
            "in Sutton and Barto's first edition. The reference updates at each step.",
            "td_lambda", rule=backward_view, flaws="frozen", is_fair=True),
    Variant(*_CLEARED, "sarsa_lambda", rule=backward_view, flaws="clears_others",
            is_fair=True),
    Variant(*_CLEARED, "sarsa_lambda", lambda k: {"trace": 1}, rule=backward_view,
            flaws="clears_others", if_open=("trace", _CLEARED[1])),
    Variant("truncation as termination", "A time limit does not end the return. Unless "
            "`terminated` is true, bootstrap from the last state's estimate. Otherwise values "
            "are pulled toward 0 wherever episodes are cut short. If none is, it does no harm.",
            edit=lambda e: e._replace(terminated=True), is_fair=True, is_warning=True),
    Variant("episodes cut short are dropped", "It learns nothing from an episode that a time limit "
            "ends, so its values favour the episodes that terminate soon. Bootstrap from the last "
            "state's estimate instead.", "visit batch_mc", is_fair=True, is_warning=True,
            edit=lambda e: e if e.terminated else e._replace(rewards=e.rewards[:0])),

    Variant("the table never changes", "Each episode must leave its updates in one table that "
            "lasts. `V = ...` only makes a new one: change it in place.",
            "alpha", lambda k: {"alpha": 0.0}),
    Variant(*_GAMMA, change=lambda k: {"gamma": 1.0}),
    Variant(*_GAMMA, "E", lambda k: {"gamma": 1.0, "lam": k["lam"] * k["gamma"]}),
    Variant("no terminal case", "When a step terminates the episode, its target is the reward "
            "alone. Do not count on a terminal state's entry being 0.",
            edit=lambda e: e._replace(terminated=False)),
    Variant("terminal case inverted", "Bootstrap when `terminated` is false, not when it is true.",
            edit=lambda e: e._replace(terminated=not e.terminated)),
    Variant(*_FLAG, "td0 off_policy_td nstep_td", rule=rules.n_step, flaws="any_step"),
    Variant(*_FLAG, "td_lambda", lambda k: {"gamma": _TINY, "lam": k["lam"] * k["gamma"] / _TINY}
            if k["episode"].terminated else {}),
    Variant("last step skipped", "An episode of T steps has T updates. Make the last one too.",
            edit=_without_last_step),
    Variant("terminal step skipped", "Update before leaving the loop: the last reward counts.",
            edit=lambda e: _without_last_step(e) if e.terminated else e),
    Variant(*_SKIPPED, edit=lambda e: e if e.terminated else _without_last_step(e)),
    Variant("reward discounted too", "The target is R + gamma X, not gamma (R + X).",
            change=lambda k: {"episode": k["episode"]._replace(
                rewards=k["gamma"] * k["episode"].rewards)}),
    Variant("reward's sign flipped", "Add the reward: costs are already negative.",
            edit=_rewards(np.negative)),
    *(Variant("rewards made whole numbers", "Use each reward as it is: it may have a fraction.",
              edit=_rewards(whole)) for whole in (np.trunc, np.round, np.floor)),
    *(Variant("rewards clipped", "Use each reward as it is, whatever its size and sign.",
              edit=_rewards(clip))
      for clip in (np.sign, lambda r: r.clip(-1, 1), lambda r: r.clip(0))),

    Variant("first visit in place of every visit", "Update at every visit to a state. If you meant "
            "first-visit Monte Carlo, add visit=first.", "visit", fixed={"visit": Visit.FIRST},
            if_open=("visit", "It is first-visit Monte Carlo. The reference counts every visit "
                     "by default; add visit=every to insist on that.")),
    Variant("every visit in place of first visit", "Update only where a state first appears in the "
            "episode.", "visit", lambda k: {"visit": Visit.EVERY}),
    Variant("first visit and every visit swapped", "Check the test of `visit`.",
            "visit", lambda k: {"visit": 1 - k["visit"]}),
    Variant(*_LAST, "visit", rule=rules.monte_carlo, flaws="last_visit"),
    Variant(*_LAST, "visit", lambda k: {"visit": Visit.FIRST}, rule=rules.monte_carlo,
            flaws="last_visit"),
    Variant("visits never forgotten", "Clear the set of visited states at each episode.", "visit",
            lambda k: {"visit": Visit.FIRST}, rule=rules.monte_carlo, flaws="seen_for_ever"),
    Variant("one return for every state", "Each state's target is the return from its own time "
            "on, not the whole episode's.", "visit", rule=rules.monte_carlo, flaws="whole_return"),
    Variant("return summed forward", "G = r + gamma G must run from the last reward to the first.",
            "visit", rule=rules.monte_carlo, flaws="past_rewards"),
    Variant("discounting from the episode's start", "Reward k counts gamma**(k - t) in G_t, not "
            "gamma**k.", "visit", rule=rules.monte_carlo, flaws="discount_from_start"),
    Variant("return off by one", "G_t begins with rewards[t], which followed states[t].",
            "visit", rule=rules.monte_carlo, flaws="late_reward"),

    Variant("error's sign flipped", "The error is target - estimate.",
            ONE_ENTRY, write=lambda old, target, alpha: old - alpha * (target - old)),
    Variant("estimate not subtracted", "Step by alpha (target - estimate), not alpha target.",
            ONE_ENTRY, write=lambda old, target, alpha: old + alpha * target),
    Variant("= in place of +=", "Add the step to the old estimate.",
            ONE_ENTRY, write=lambda old, target, alpha: alpha * (target - old)),
    Variant("misplaced parenthesis", "Alpha multiplies the whole of (target - estimate).",
            ONE_ENTRY, write=lambda old, target, alpha: alpha * target),
    Variant("a table of whole numbers", "Its values lose their fractions. Make it of floats.",
            ONE_ENTRY, write=lambda old, target, alpha: np.trunc(old + alpha * (target - old))),
    Variant("missing alpha", "It jumps to the target. Move a fraction alpha of the way.",
            "alpha", lambda k: {"alpha": 1.0}),
    Variant("alpha and 1 - alpha swapped", "The target has the weight alpha.",
            "alpha", lambda k: {"alpha": 1 - k["alpha"]}),
    Variant("alpha and gamma swapped", "Alpha is the step size, and gamma the discount.",
            "alpha", lambda k: {"alpha": k["gamma"], "gamma": k["alpha"] + 0}),
    Variant("a mean in place of a constant step", "It steps by 1/N. If you meant that, add "
            "alpha=1/N.", "alpha", lambda k: {"alpha": _mean(k["counts"], k["width"])},
            fixed={"alpha": "1/N"}, if_open=("alpha", "It steps by 1/N.")),
    Variant("counts restart with each episode", "Take the counts as a capitalised argument, such "
            "as N, which lasts for the run.", "alpha",
            lambda k: {"alpha": _mean(0 * k["counts"], k["width"])}),

    Variant("bootstrap from the same state", "The target uses the next state's estimate.",
            _TD, rule=rules.n_step, flaws="own_value"),
    Variant("next state updated", "The update goes to the state that the step left.",
            "td0 sarsa", rule=rules.n_step, flaws="next_updated"),
    Variant("no bootstrap", "Add the discounted estimate of what follows the rewards.",
            _TD, rule=rules.n_step, flaws="no_bootstrap"),
    Variant(*_STALE, _TD, rule=rules.n_step, flaws="frozen"),
    Variant(*_STALE, _TD, rule=rules.n_step, flaws="frozen summed"),
    Variant("steps in reverse order", "This method updates in time order.",
            _TD, rule=rules.n_step, flaws="backward"),
    Variant("one step too many", "Use n rewards, then S_(t+n).", "n", lambda k: {"n": k["n"] + 1}),
    Variant("one step too few", "Use n rewards, then S_(t+n).", "n", lambda k: {"n": k["n"] - 1}),
    Variant("bootstrap discounted once", "After k rewards, the estimate counts gamma**k.",
            "n", rule=rules.n_step, flaws="one_gamma"),
    Variant("gamma**n near a time limit", "With only k rewards left, the estimate counts gamma**k.",
            "n", rule=rules.n_step, flaws="always_n"),
    Variant("rewards not discounted", "The k-th reward counts gamma**(k - 1).",
            "n", rule=rules.n_step, flaws="plain_sum"),
    Variant("last states never updated", "When the episode ends, n - 1 updates are still due.",
            "n", rule=rules.n_step, flaws="unfinished"),

    Variant(*_LEAK, "E", lambda k: {"E": UnclearedTraces(*k["E"])}),
    Variant(*_LEAK, "E", lambda k: {} if k["previous"].terminated
            else {"E": UnclearedTraces(*k["E"])}),
    Variant("other actions' traces kept", "With trace=clearing, a visit zeroes them.",
            "sarsa_lambda", lambda k: {"trace": min(k["trace"], 1)}),
    Variant("replacing in place of accumulating traces", "A visit adds 1 to the trace. If you "
            "meant to set it to 1, add trace=replacing.", "trace", fixed={"trace": 1},
            if_open=("trace", "It uses replacing traces. The reference's accumulate by default; "
                     "add trace=accumulating to insist on that.")),
    Variant("dutch in place of accumulating traces", "A visit adds 1 to the trace.", "trace",
            rule=backward_view, flaws="dutch",
            if_open=("trace", "It uses dutch traces: a visit sets E to (1 - alpha) E + 1.")),
    Variant("a mean in place of a constant step", "It steps by 1/N, and should by alpha.", "trace",
            rule=backward_view, flaws="own_counts",
            if_open=("alpha", "Each entry steps by 1/N with its own count so far, as in Silver's "
                     "Easy21 assignment. The reference keeps the step size of each visit.")),
    Variant("a mean in place of a constant step", "It steps by 1/N, and should by alpha.", "trace",
            rule=backward_view, flaws="current_count",
            if_open=("alpha", "Every entry steps by the 1/N of the one just visited: one step "
                     "size at each time. The reference keeps the step size of each visit.")),
    Variant("only the current entry updated", "Every entry moves, in proportion to its trace.",
            "trace", rule=backward_view, flaws="one_entry"),
    Variant("accumulating in place of replacing traces", "A visit sets the trace to 1.",
            "trace", lambda k: {"trace": 0}),
    Variant("traces decay without gamma", "They decay by gamma * lam.",
            "E", lambda k: {"lam": k["lam"] / k["gamma"]}),
    Variant("only the current trace decays", "At each step, every trace decays by gamma * lam.",
            "trace", rule=backward_view, flaws="local_decay"),
    Variant("traces never decay", "They decay by gamma * lam.",
            "E", lambda k: {"lam": 1 / k["gamma"]}),
    Variant("missing lambda", "It behaves as if lam were 1.", "lam", lambda k: {"lam": 1.0}),
    Variant("lambda and 1 - lambda swapped", "lam = 0 is the one-step method.",
            "lam", lambda k: {"lam": 1 - k["lam"]}),
    Variant("traces decay too early", "Mark the state, update, and only then decay.",
            _BACKWARD, lambda k: {"alpha": k["alpha"] * k["gamma"] * k["lam"]}),

    Variant("inverted importance ratio", "The ratio is policy / behavior.",
            "behavior", lambda k: {"policy": k["behavior"], "behavior": k["policy"]}),
    Variant("no importance ratio", "Weigh the target by policy / behavior.",
            "behavior", lambda k: {"policy": k["behavior"]}),
    Variant("ratio not divided by the behavior", "The ratio is policy / behavior.",
            "behavior", lambda k: {"behavior": np.ones_like(k["behavior"])}),
    *(Variant("ratio over the wrong steps", "G_t takes the product of the ratios from t to T - 1.",
              "weighting", rule=rules.monte_carlo, flaws=flaw)
      for flaw in ("one_ratio", "whole_ratio", "late_ratio")),
    Variant("weighted in place of ordinary sampling", "If you meant that, add weighting=weighted.",
            "weighting", fixed={"weighting": 1},
            if_open=("weighting", "It uses weighted importance sampling. The reference's is "
                     "ordinary by default; add weighting=ordinary to insist on that.")),
    Variant("ordinary in place of weighted sampling", "Divide by the sum of the weights.",
            "weighting", lambda k: {"weighting": 0}),

    Variant("argmax in place of max", "The target needs the best value, not the best action.",
            _ONE_STEP, rule=one_step(lambda Q, s, a, s_next, env: Q[s_next].argmax())),
    Variant("min in place of max", "The target needs the best value.",
            _ONE_STEP, rule=one_step(lambda Q, s, a, s_next, env: Q[s_next].min())),
    Variant("bootstrap from the same state", "The target uses the next state's values.",
            _ONE_STEP, rule=one_step(lambda Q, s, a, s_next, env: Q[s].max())),
    Variant("max never below 0", "Start the search for the max from the first value or from -inf.",
            "q_learning", rule=one_step(lambda Q, s, a, s_next, env: max(Q[s_next].max(), 0))),
    Variant("next action chosen in the old state", "Take the argmax of Q[s_next], not of Q[s].",
            "q_learning", rule=one_step(lambda Q, s, a, s_next, env: Q[s_next, env.greedy(Q, s)])),
    Variant("max over the whole table", "Take the max over the next state's row only.",
            _ONE_STEP, rule=one_step(lambda Q, s, a, s_next, env: Q.max())),
    Variant("old action in the target", "It bootstraps from Q[s_next, a], with the action just "
            "taken.", _ONE_STEP, rule=one_step(lambda Q, s, a, s_next, env: Q[s_next, a])),
    Variant(*_STUCK, _ONE_STEP,
            rule=one_step(lambda Q, s, a, s_next, env: Q[s_next].max(), moves=False)),
    Variant(*_STUCK, "sarsa", rule=one_step(
        lambda Q, s, a, s_next, env: Q[s_next, env.epsilon_greedy(Q, s_next)], moves=False)),
    Variant("plain mean in place of the expectation", "Weigh each action by its probability.",
            "expected_sarsa", rule=one_step(lambda Q, s, a, s_next, env: Q[s_next].mean())),
    Variant(*_WEIGHTS, "expected_sarsa", rule=one_step(lambda Q, s, a, s_next, env: _mixed(
        Q[s_next], 1 - env.epsilon(s), env.epsilon(s) / Q.shape[1]))),
    Variant(*_WEIGHTS, "expected_sarsa", rule=one_step(lambda Q, s, a, s_next, env: _mixed(
        Q[s_next], 1 - env.epsilon(s), env.epsilon(s) / (Q.shape[1] - 1)))),
    Variant(*_WEIGHTS, "expected_sarsa", lambda k: {"epsilon": 1 - k["epsilon"]}),
    Variant("likeliest action in place of a drawn one", "Draw A' from the policy.",
            "off_policy_sarsa", lambda k: {"policy": k["policy"] == k["policy"].max(1)[:, None]},
            is_special_case=True),

    Variant(*_COIN, "double_q", rule=rules.double, flaws="always_first", is_special_case=True),
    Variant(*_COIN, "double_q", rule=rules.double, flaws="always_second", is_special_case=True),
    Variant("one table learns for a whole episode", _COIN[1], "double_q", rule=rules.double,
            flaws="one_toss", is_special_case=True),
    Variant("next action chosen in the old state", "Take the argmax of the learning table's row "
            "s_next, not of its row s.", "double_q", rule=rules.double, flaws="old_state"),
    Variant("a table judges its own choice", "One table picks the next action, and the other "
            "values it.", "double_q", rule=rules.double, flaws="own_judge"),
    Variant("the other table picks the action", "The table that is updated picks the next action.",
            "double_q", rule=rules.double, flaws="other_picks"),
    Variant("one count for both tables", "With alpha=1/N each table counts its own updates: use "
            "step_size(alpha, s, a, 0) for Q1, and step_size(alpha, s, a, 1) for Q2.",
            "double_q", rule=rules.double, flaws="one_count"),
]

# Any action at all explains SARSA's relatives too, so this comes after them.
UNTAKEN = Variant(
    "next action not the one taken", "SARSA takes the very action that its target used: set "
    "a = a_next, and do not choose again.", "sarsa",
    rule=one_step(lambda Q, s, a, s_next, env: Q[s_next, env.choose(range(Q.shape[1]))]))
# fmt: on
