"""Methods that keep a table, written as a function of one episode."""

from rlbench.engine.family import Family
from rlbench.engine.keys import (
    Key,
    count,
    flag,
    number,
    one_of,
    optional,
    shared,
    text,
    unit,
    whole,
)
from rlbench.engine.quantities import POSITIVE, Quantity

PREDICTION, CONTROL = "prediction", "control"

KEYS = {
    "alpha": Key(number(0, 1, "N"), "step size: a number, 1/N or 1/N**0.7", label="Step size α"),
    **shared("epsilon", "epsilon_final", "epsilon_decay"),
    "n": Key(whole(1, 100_000), "steps of an n-step return", label="Steps n"),
    "lam": Key(unit, "lambda", label="λ"),
    "visit": Key(one_of("every", "first"), "Monte Carlo visits: every or first"),
    "trace": Key(one_of("accumulating", "replacing"), "accumulating or replacing"),
    "weighting": Key(one_of("ordinary", "weighted"), "importance sampling: ordinary or weighted"),
    "policy": Key(
        optional(text),
        "the policy to evaluate: uniform, optimal or a CSV",
        is_task=True,
        is_text=True,
    ),
    "behavior": Key(
        optional(text),
        "the policy that acts, off-policy; by default uniform",
        is_task=True,
        is_text=True,
    ),
    **shared("gamma"),
    "init": Key(optional(number(-1e12, 1e12)), "initial value of every entry"),
    "episodes": Key(optional(count), "the budget of a tabular run", is_task=True),
    **shared("steps", "eval_episodes", "eval_steps", "max_episode_steps"),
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
    **shared("measure", "record_every"),
    "regret": Key(
        flag,
        "control: false skips the three greedy_ scores",
        is_task=True,
        is_incidental=True,
        is_quiet=True,
    ),
}

QUANTITIES = {
    "greedy_optimal": Quantity(
        "1 if the final greedy policy is optimal",
        "higher",
        heading="optimal",
        note="optimal, terminates: shares of the final greedy policies. "
        "regret: their exact loss from the start (at gamma 1, of those that terminate).",
        is_share=True,
    ),
    "greedy_terminates": Quantity(
        "1 if it is sure to terminate", "higher", heading="terminates", is_share=True
    ),
    "greedy_regret": Quantity(
        "its exact loss from the start", "lower", POSITIVE, heading="regret", is_partial=True
    ),
    "first_action_share": Quantity(
        "1 if an episode began with watch_action",
        limits=(0.0, 1.0),
        label="Share of first actions",
        heading="first-action share",
        spans=("late", "mean"),
        is_share=True,
        is_noisy=True,
    ),
}

FAMILY = Family(
    kinds=(PREDICTION, CONTROL),
    method=f"{__name__}.method:TabularMethod",
    own_method=f"{__name__}.user.method:UserMethod",
    keys=KEYS,
    quantities=QUANTITIES,
)
