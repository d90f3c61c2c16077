"""What `verify` found, and how it reads."""

import re
import textwrap
from dataclasses import dataclass, field
from typing import NamedTuple

from rlbench.printing import for_printing


class Mistake(NamedTuple):
    name: str
    advice: str
    evidence: str


class Difference(NamedTuple):
    """The first update that differs. Episodes count from 1 and steps from 0, as in updates.csv."""

    episode: int
    step: int | None  # None when only the episode's outcome can be compared
    table: str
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
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not (self.difference or self.error or self.mistakes)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        if self.passed:
            parts = [f"PASSED: {self.algo} agrees with {self.against} in {self.episodes} episodes."]
        else:
            parts = [f"FAILED: {self.algo} does not agree with {self.against}.", self.where]
        if self.difference:
            parts.append(_shown(self.difference))
        if self.error:
            parts.append(f"It {'later ' * bool(self.difference)}stopped at {self.error}")
            if re.search(r"\.(reset|step)\(.*unpack", self.error):
                parts.append(
                    "Unlike Gymnasium's, these give no info: write s = env.reset(), and\n"
                    "s_next, r, terminated, truncated = env.step(a)."
                )
        for name, advice, evidence in self.mistakes:
            parts.append(f"Likely mistake: {name}.\n{_indented(advice)}\n{_indented(evidence)}")
        parts += [textwrap.fill(f"Note: {note}", 96) for note in self.notes]
        return for_printing("\n\n".join(filter(None, parts)))


def _indented(text: str) -> str:
    return textwrap.fill(text, 96, initial_indent="  ", subsequent_indent="  ")


def _shown(difference: Difference) -> str:
    episode, step, table, state, action, before, target, expected, got = difference
    when = f"the end of episode {episode}" if step is None else f"episode {episode}, step {step}"
    entry = f"state {state}" + (f", action {action}" if action else "")
    rows = {"before": before, "target": target, "expected": expected, "got": got}
    remarks = {name: "  (no update)" * (rows[name] == before) for name in ("expected", "got")}
    lines = [
        f"  {name:<10}{value:.8g}{remarks.get(name, '')}"
        for name, value in rows.items()
        if name != "target" or value == value
    ]
    return "\n".join([f"First difference: {when}, {table} of {entry}", *lines])
