"""What `verify` found, and how it reads."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rlbench.printing import Table, as_html, for_printing


class Mistake(NamedTuple):
    name: str
    advice: str
    evidence: str


class Difference(NamedTuple):
    """The first update that differs. Episodes count from 1 and steps from 0, as in updates.csv."""

    episode: int
    step: int | None  # None when only the episode's outcome can be compared
    table: str  # with features it is w, and `state` is the weight's index
    state: str
    action: str | None
    before: float
    target: float  # the reference's; NaN if it made no update there
    expected: float
    got: float


@dataclass(repr=False)
class Verification:
    """True if the function passed. Print it for the report."""

    algo: str
    against: str
    episodes: int = 0  # how many were compared
    difference: Difference | None = None
    error: str = ""  # if the function raised one
    where: str = ""  # the trial and episode of the difference, or else of the error
    mistakes: list[Mistake] = field(default_factory=list)
    warnings: list[Mistake] = field(default_factory=list)  # among the mistakes if strict
    notes: list[str] = field(default_factory=list)
    updates: str = "not judged"  # or passed, warning or failed
    choice: str = ""  # the same for its choice of actions, if it has one
    seconds: float = 0.0
    on_features: int = 0  # how many of the episodes

    @property
    def passed(self) -> bool:
        return not (self.difference or self.error or self.mistakes)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def row(self) -> dict[str, str]:
        """Its line in a table of many."""
        has_run = self.updates != "not judged"
        verdict = "passed" if self.passed else "failed" if has_run else "error"
        reasons = [mistake.name for mistake in self.mistakes] or [self.error][: bool(self.error)]
        if self.difference and not self.mistakes:
            reasons.insert(0, f"wrong update in episode {self.difference.episode}")
        return {
            "algo": self.algo,
            "against": self.against,
            "verdict": verdict,
            "updates": self.updates,
            "action_choice": self.choice,
            "reason": "; ".join(reasons),
            "warnings": "; ".join(warning.name for warning in self.warnings),
            "notes": " ".join(self.notes),
        }

    def _repr_html_(self) -> str:
        return html_table([self])

    def __repr__(self) -> str:
        if self.updates == "not judged":
            return for_printing(f"FAILED: {self.algo} could not be checked.\n\n{self.error}")
        if self.passed:
            head = f"PASSED: {self.algo} agrees with {self.against} in {self.episodes} episodes"
            head += f", {self.on_features} of them on features." if self.on_features else "."
        else:
            head = f"FAILED: {self.algo} does not agree with {self.against}."
        head += f"\n  updates        {self.updates}"
        parts = [head + f"\n  action choice  {self.choice}" * bool(self.choice), self.where]
        if self.difference:
            parts.append(_shown(self.difference))
        if self.error:
            parts.append(f"It {'later ' * bool(self.difference)}stopped at {self.error}")
        for title, findings in (("Likely mistake", self.mistakes), ("Warning", self.warnings)):
            for name, *texts in findings:
                parts.append("\n".join([f"{title}: {name}.", *map(_indented, filter(None, texts))]))
        parts += [textwrap.fill(f"Note: {note}", 96) for note in self.notes]
        return for_printing("\n\n".join(filter(None, parts)))


def html_table(verifications: Sequence[Verification]) -> str:
    """Their rows, and under those the reports that say more."""
    columns = ("algo", "against", "verdict", "updates", "action_choice", "reason", "warnings")
    rows = [[each.row[column] for column in columns] for each in verifications]
    reports = [repr(each) for each in verifications if not each or each.warnings or each.notes]
    return as_html([Table([column.replace("_", " ") for column in columns], rows), *reports])


def _indented(text: str) -> str:
    return textwrap.fill(text, 96, initial_indent="  ", subsequent_indent="  ")


def _shown(difference: Difference) -> str:
    episode, step, table, state, action, before, target, expected, got = difference
    when = f"the end of episode {episode}" if step is None else f"episode {episode}, step {step}"
    entry = f"w[{state}]" if table == "w" else f"{table} of state {state}"
    entry += f", action {action}" if action else ""
    rows = {"before": before, "target": target, "expected": expected, "got": got}
    remarks = {name: "  (no update)" * (rows[name] == before) for name in ("expected", "got")}
    lines = [
        f"  {name:<10}{value:.8g}{remarks.get(name, '')}"
        for name, value in rows.items()
        if name != "target" or value == value
    ]
    return "\n".join([f"First difference: {when}, {entry}", *lines])
