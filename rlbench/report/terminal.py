"""A sweep's scores as text."""

import math
from collections.abc import Sequence

from rlbench.report.text import text_table as text_table
from rlbench.sweeps.keys import spelled
from rlbench.sweeps.summary import Score, Summary


def format_summaries(summaries: Sequence[Summary]) -> str:
    lines = []
    for summary in summaries:
        label = " ".join(f"{k}={spelled(v)}" for k, v in summary.setting.items() if v is not None)
        lines.append(label)
        lines += [f"  {name} {_score(score)}" for name, score in summary.scores.items()]
        lines += [f"  seed {seed} failed: {error}" for error, seed in summary.errors.items()]
    return "\n".join(lines)


def _score(score: Score) -> str:
    interval = "" if math.isnan(score.ci_low) else f" [{score.ci_low:.4g}, {score.ci_high:.4g}]"
    return f"{score.mean:.4g}{interval}"
