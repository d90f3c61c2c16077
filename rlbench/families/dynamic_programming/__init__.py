"""Methods that sweep over a known table of transitions, and draw nothing at random."""

from rlbench.engine.family import Family
from rlbench.engine.keys import Key, flag, number, positive, shared
from rlbench.engine.quantities import POSITIVE, Quantity
from rlbench.families.tabular import KEYS as TABULAR_KEYS

KEYS = {
    "in_place": Key(flag, "dynamic programming: false makes sweeps synchronous"),
    "tolerance": Key(number(0, 1e12), "it stops once a sweep changes no value by more than this"),
    "eval_sweeps": Key(positive, "the most sweeps in one evaluation of policy iteration"),
    **shared("policy", "gamma"),
    "init": TABULAR_KEYS["init"],
    "iterations": Key(positive, "the most iterations of dynamic programming", is_task=True),
    **shared("watch_state", "record_every", "regret"),
}

QUANTITIES = {
    "max_error": Quantity(
        "dynamic programming: the largest error of V in any state",
        "lower",
        POSITIVE,
        label="Largest error of V",
        heading="largest error",
        spans=("final",),
        priority=1,
        log_beyond=50,
    ),
    "max_change": Quantity(
        "the largest change of V in an iteration",
        limits=POSITIVE,
        label="Largest change of V",
        log_beyond=50,
    ),
    "total_iterations": Quantity(
        "the iterations of a run", "lower", POSITIVE, heading="iterations run"
    ),
    "total_sweeps": Quantity("its passes over the states", "lower", POSITIVE, heading="sweeps"),
    "unconverged": Quantity(
        "1 if it was stopped by `iterations`",
        "lower",
        POSITIVE,
        heading="unconverged",
        note="unconverged: runs that iterations= stopped before they met the tolerance.",
        is_count=True,
    ),
}

FAMILY = Family(
    kinds=("evaluation", "solution"),
    method=f"{__name__}.method:SweepingMethod",
    keys=KEYS,
    quantities=QUANTITIES,
    axes={"iteration": "Iteration"},
)
