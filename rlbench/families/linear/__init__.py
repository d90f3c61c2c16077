"""The tabular family's functions, on linear weights over features in place of a table."""

from typing import Any

from rlbench.engine.family import Family
from rlbench.engine.keys import Invalid, Key, flag, is_number, number, optional, text, whole
from rlbench.engine.quantities import POSITIVE, Quantity
from rlbench.families import tabular


def _numbers(value: Any) -> Any:
    """Each is checked once the problem is known."""
    each = value if isinstance(value, list) else [value]
    if not all(item is None or is_number(item) for item in each):
        raise Invalid("must be a number, or a list of numbers")
    return value


def _by_axis(meaning: str, is_quiet: bool = False) -> Key:
    return Key(_numbers, meaning, is_list=True, is_quiet=is_quiet)


FEATURE_KEYS = {
    "features": Key(
        text, "table, groups, tiles, fourier, polynomial, a CSV or file.py:function", is_text=True
    ),
    "features.groups": _by_axis("groups along each axis"),
    "features.tiles": _by_axis("tiles along each axis"),
    "features.tilings": Key(whole(1, 1024), "shifted grids of tiles", label="Tilings"),
    "features.order": Key(whole(0, 1000), "of a basis, along each axis", label="Order"),
    "features.low": _by_axis("where each axis begins"),
    "features.high": _by_axis("where each axis ends"),
    "features.weights": _by_axis("the initial weights, in place of init", is_quiet=True),
    "watch_weights": Key(
        optional(flag), "prediction: true follows each weight", is_task=True, is_quiet=True
    ),
}

FAMILY = Family(
    kinds=(),
    method=f"{__name__}.method:LinearMethod",
    group="features",
    keys={
        **FEATURE_KEYS,
        **tabular.KEYS,
        # Tilings share a step, so it may usefully overshoot.
        "alpha": tabular.KEYS["alpha"]._replace(check=number(0, 2, "N")),
    },
    quantities={
        "weighted_rms": Quantity(
            "with features: the error of V, weighted by the on-policy distribution (root VE)",
            "lower",
            POSITIVE,
            label="Weighted RMS error (√VE)",
            heading="weighted error",
            spans=("final", "mean"),
            exact="Exact weighted error",
            priority=2,
            log_beyond=50,
        )
    },
)
