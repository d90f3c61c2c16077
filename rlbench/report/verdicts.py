"""Judged claims as text."""

import math
import textwrap
from typing import Any

import pandas as pd

from rlbench.analysis.claims import NOT_EVALUATED
from rlbench.report.text import WIDTH, number, printable

INDENT = 17


def evidence_text(claim: Any) -> str:
    """The numbers behind the verdict in a row of claims."""
    measure = str(claim["measure"])
    measure = measure[:1].upper() * measure[:1].isascii() + measure[measure[:1].isascii() :]
    if claim["verdict"] == NOT_EVALUATED:
        return f"{measure}."
    low, high, runs = claim["ci_low"], claim["ci_high"], int(claim["seeds"])
    if runs == 1:
        spread = "exact" if low == high else "one run"
    else:
        spread = f"{number(low)} to {number(high)}, {runs:,} runs"
    above, below = claim["holds_above"], claim["holds_below"]
    if math.isinf(above) or math.isinf(below):
        needed = f"below {number(below)}" if math.isinf(above) else f"above {number(above)}"
    else:
        needed = f"between {number(above, 5)} and {number(below, 5)}"
    return f"{measure}: {number(claim['estimate'])} ({spread}). The claim needs it {needed}."


def format_claims(claims: pd.DataFrame) -> str:
    lines = ["Claims"]
    for _, claim in claims.iterrows():
        sentence = f"{claim['sentence']} ({claim['source']})"
        for head, text in ((claim["verdict"], sentence), ("", evidence_text(claim))):
            first, rest = f"  {head}".ljust(INDENT), " " * INDENT
            lines.append(
                textwrap.fill(printable(text), WIDTH, initial_indent=first, subsequent_indent=rest)
            )
    return "\n".join(lines)
