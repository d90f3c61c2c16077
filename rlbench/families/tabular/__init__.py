"""Methods that keep a table, written as a function of one episode."""

from rlbench.engine.family import Family
from rlbench.engine.keys import (
    Key,
    count,
    number,
    one_of,
    optional,
    shared,
    text,
    whole,
)
from rlbench.engine.quantities import POSITIVE, Quantity

PREDICTION, CONTROL = "prediction", "control"

# The keys of each way to explore.
EXPLORING = {
    "epsilon_greedy": ("epsilon", "epsilon_final", "epsilon_decay"),
    "softmax": ("temperature",),
    "ucb": ("bonus",),
}

KEYS = {
    **shared("alpha"),
    "explore": Key(one_of(*EXPLORING), "how control acts: epsilon_greedy, softmax or ucb"),
    **shared("epsilon", "epsilon_final", "epsilon_decay"),
    "temperature": Key(number(1e-12, 1e12), "of explore=softmax", label="Temperature"),
    "bonus": Key(number(0, 1e12), "of explore=ucb: the c of c sqrt(ln t / N)", label="UCB bonus c"),
    **shared("n", "lam"),
    "planning": Key(
        whole(0, 10**6), "updates from the model after each real step", label="Planning steps n"
    ),
    "kappa": Key(number(0, 1e12), "Dyna-Q+: the weight of the bonus kappa sqrt(tau)", label="κ"),
    "theta": Key(
        number(0, 1e12), "prioritized sweeping: the least error that is queued", label="θ"
    ),
    "visit": Key(one_of("every", "first"), "Monte Carlo visits: every or first"),
    "trace": Key(
        one_of("accumulating", "replacing", "clearing"),
        "accumulating, replacing, or clearing: replacing that zeroes the other actions' too",
    ),
    "beta": Key(number(0, 1), "second step size", label="Step size β"),
    "weighting": Key(one_of("ordinary", "weighted"), "importance sampling: ordinary or weighted"),
    **shared("policy", "behavior", "gamma"),
    "init": Key(
        optional(number(-1e12, 1e12)),
        "initial value of every entry, or a CSV of state[,action],value",
    ),
    **shared("episodes", "steps", "eval_episodes", "eval_steps", "max_episode_steps"),
    "flip_at": Key(
        optional(count), "prediction: rewards change sign this far into the budget", is_task=True
    ),
    **shared("burn_in", "watch_state"),
    "watch_action": Key(
        optional(text),
        "control: also follow how often this is the first action",
        is_task=True,
        is_text=True,
    ),
    **shared("measure", "record_every", "regret"),
}

QUANTITIES = {
    "first_action_share": Quantity(
        "1 if an episode began with watch_action",
        limits=(0.0, 1.0),
        label="Share of first actions",
        heading="first-action share",
        spans=("late", "mean"),
        is_share=True,
        is_noisy=True,
    ),
    "reward_estimate": Quantity(
        "differential SARSA's estimate of the average reward",
        label="Estimated average reward",
        heading="estimated rate",
        spans=("late",),
        exact="Exact gain",
    ),
    "greedy_gain": Quantity(
        "the exact average reward of its final greedy policy",
        "higher",
        heading="greedy gain",
        note="greedy gain: the final greedy policy's exact reward a step in the long run. "
        "shortfall: the optimal gain less that.",
    ),
    "gain_regret": Quantity("the optimal gain less that", "lower", POSITIVE, heading="shortfall"),
    "update_count": Quantity(
        "a planner's updates of Q so far, from real steps and from its model",
        limits=POSITIVE,
        label="Updates so far",
        heading="updates",
        spans=("final",),
    ),
}

FAMILY = Family(
    kinds=(PREDICTION, CONTROL),
    method=f"{__name__}.method:TabularMethod",
    own_method=f"{__name__}.user.method:UserMethod",
    keys=KEYS,
    quantities=QUANTITIES,
)
