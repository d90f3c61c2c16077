"""A rerun's tables with the exact lines of format 1, to hold against such a folder."""

from rlbench.analysis.selection import replaced
from rlbench.engine import truth
from rlbench.store.tables import Tables


def as_format_1(tables: Tables) -> Tables:
    lines = tables.truth
    # It gave the name of the best line to the policy that learning aims at, which follows it.
    is_aim = lines["label"].isin([truth.GREEDY, truth.SOFT])
    labels = lines["label"].mask(is_aim, lines["label"].shift())
    lines = lines.assign(label=labels)[~is_aim.shift(-1, fill_value=False)]
    return replaced(tables, {"truth": lines})
