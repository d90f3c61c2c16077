"""A user's whole training loop, which gets a Gymnasium environment and returns what it learnt."""

from rlbench.engine.family import Family
from rlbench.engine.keys import shared
from rlbench.engine.quantities import POSITIVE, Quantity

KEYS = shared(
    *("alpha", "epsilon", "n", "lam", "policy", "behavior", "gamma", "episodes", "steps"),
    *("eval_episodes", "eval_steps", "max_episode_steps", "burn_in", "watch_state", "measure"),
    *("record_every", "regret"),
)

QUANTITIES = {
    "extra_steps": Quantity(
        "the steps that a training function took past its budget or a time limit",
        limits=POSITIVE,
        heading="extra steps",
        note="extra steps: taken past the budget or a time limit, in all seeds together. Returns "
        "and totals leave them out, but the function may have learnt from them.",
        is_count=True,
    ),
    "unused_budget": Quantity(
        "the episodes or steps that it left unused",
        limits=POSITIVE,
        heading="budget unused",
        note="budget unused: left when the function returned, in all seeds together. Its curves "
        "keep their last value from there on.",
        is_count=True,
    ),
}

FAMILY = Family(
    kinds=(),
    method="",
    own_method=f"{__name__}.method:TrainingMethod",
    claims=f"{__name__}.function:is_training_function",
    keys=KEYS,
    quantities=QUANTITIES,
)
