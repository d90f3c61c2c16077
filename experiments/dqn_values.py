"""DQN against the truth

On CartPole nobody knows the true action values. On three states we do, so this shows whether DQN
learns them, also when a limit of two steps cuts most episodes short. With the Huber loss it does
not: that loss discounts large errors, and here those are the episodes' endings.
"""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rlbench.analysis.claims import Evidence, claim, every, mean
from rlbench.analysis.selection import of_setting, scores
from rlbench.report.exhibits import figure, one_panel
from rlbench.store.tables import Tables

ORDER = 200
SOURCE = "Our own test, after Yan, DQN"
DEPARTURES = ["The slides have no figure for this, and no time limit. A cut episode bootstraps."]

MARGIN = 0.15
_LIMITED = {"max_episode_steps": 2, "double": False, "loss": "mse"}
SQUARED: dict[str, dict[str, Any]] = {
    "DQN, no time limit": _LIMITED | {"max_episode_steps": 1000},
    "DQN": _LIMITED,
    "double DQN": _LIMITED | {"double": True},
}
ARMS = SQUARED | {"DQN with the Huber loss": _LIMITED | {"loss": "huber"}}


def _errors(tables: Tables, arm: str) -> pd.Series[float]:
    return scores(tables, "final_rms", **ARMS[arm])


@claim(f"With the squared loss, DQN's network approximates q*, here within {MARGIN}.", SOURCE)
def dqn_learns_q_star(tables: Tables) -> Evidence:
    return every(mean(_errors(tables, arm)).below(MARGIN, f"error of {arm}") for arm in SQUARED)


@figure("Learned against exact action values, with 95% intervals over seeds.")
def values(tables: Tables) -> Figure:
    drawn, axes = one_panel("Exact q*", "Learned Q")
    for (label, arm), marker in zip(ARMS.items(), "os^x", strict=True):
        rows = of_setting(tables, "values", **arm)
        reach = [rows["value"] - rows["ci_low"], rows["ci_high"] - rows["value"]]
        axes.errorbar(rows["exact"], rows["value"], yerr=reach, fmt=marker, label=label)
    axes.axline((rows["exact"].min(),) * 2, slope=1, color="0.4", linewidth=1, dashes=(6, 2))
    axes.legend(loc="upper left")
    return drawn
