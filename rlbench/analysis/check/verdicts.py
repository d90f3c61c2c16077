"""The outcome of a check."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

IDENTICAL, CONSISTENT, CHANGED, SKIPPED = "identical", "consistent", "changed", "skipped"


class Finding(NamedTuple):
    """A change other than in a number: to a file, a claim, or the settings that there are."""

    subject: str
    problem: str


@dataclass(frozen=True)
class Verdict:
    """On one experiment or folder."""

    name: str
    verdict: str
    passed: bool
    settings: int  # rerun
    runs: int
    stored_runs: int
    seconds: float
    findings: list[Finding]
    notes: list[Finding]  # which do not fail the check
    comparisons: pd.DataFrame = field(repr=False)  # of the settings that are not identical
