"""A sweep's scores as text. Imports neither pandas nor matplotlib, so that it can come early."""

import math
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence

import numpy as np
lazy import pandas as pd

from rlbench.engine.keys import spelled
from rlbench.engine.quantities import split
from rlbench.families import AXES, QUANTITIES, quantity
from rlbench.printing import Table
from rlbench.report.groups import (
    abridgement,
    best,
    bunched,
    groups_of,
    is_repeat,
    label,
    main_metric,
    shared_by,
    telling_keys,
    trouble,
    varying_keys,
)
from rlbench.report.text import WIDTH, estimate, number, printable, text_table, width
from rlbench.store.summary import Score, Summary

MOST_ROWS, ABRIDGED_ROWS = 40, 20
MOST_VALUES, MOST_VALUE_COLUMNS = 24, 4
MOST_TRUTHS, MOST_ERRORS, MOST_UPDATES = 6, 10, 60

_UNTRUSTED = " ± ?"

Columns = dict[str, list[str]]  # heading -> cells


def format_summaries(summaries: Sequence[Summary]) -> str:
    return "\n\n".join(text for part in summary_parts(summaries) for text in _as_text(part))


def summary_parts(summaries: Sequence[Summary]) -> list[str | Table]:
    """A table for each environment and kind of method, then what the columns mean."""
    groups = groups_of(summaries)
    parts = [part for group in groups for part in _group(group) if part]
    cells = (cell for part in parts if isinstance(part, Table) for row in part.rows for cell in row)
    text = "\n".join([*(part for part in parts if isinstance(part, str)), *map(str, cells)])
    shown = {score for group in groups for score in _scores(group)}
    notes = [about.note for name, about in QUANTITIES.items() if about.note and name in shown]
    if "(n=" in text:
        notes.append("n: how many runs have that score.")
    if _UNTRUSTED in text:
        notes.insert(0, "± ?: a few rare runs carry the variance, so no interval can be trusted.")
    if re.search(r"± |[\d%] \[", text):
        notes.insert(0, "Intervals are 95%, over seeds.")
    if any(score.startswith("mean_") for score in shown):
        has_burn_in = any(summary.setting.get("burn_in") for summary in summaries)
        span = f"the {summaries[0].axis}s after burn_in" if has_burn_in else "the whole run"
        notes.insert(0, f"mean: over {span}.")
    spans = {
        "late_": "late: over the last tenth of a run.",
        "final_": "final: at the end of a run.",
    }
    notes[:0] = [note for kind, note in spans.items() if any(s.startswith(kind) for s in shown)]
    return [*parts, _wrapped(" ".join(notes))] if notes else parts


def format_files(folder: str, files: Sequence[str]) -> str:
    """Where a sweep's files are. A subfolder stands for all that it holds."""
    names = dict.fromkeys("".join(file.partition("/")[:2]) for file in [*files, "manifest.json"])
    figures_first = sorted(names, key=lambda name: not name.endswith(".png"))
    return f"Wrote to {printable(folder)}:\n{_wrapped(', '.join(figures_first))}"


def format_updates(updates: pd.DataFrame, keys: Sequence[str]) -> str:
    """The first updates, to hold against an exercise. `keys` are the setting's columns."""
    rows = updates.head(MOST_UPDATES)
    names = [key for key in keys if updates[key].nunique() > 1]
    names += ["table"] * (not rows["table"].isin(["V", "Q"]).all())
    names += [*(axis for axis in AXES if axis in rows and axis != "step"), "step", "state"]
    names += ["action"] * bool(rows["action"].notna().any())
    numbers = ["target", "error", "before", "after"]
    cells = [rows[name].map(spelled, na_action="ignore") for name in names]
    cells += [rows[name].map(lambda value: number(value, 6), "ignore") for name in numbers]
    lines = zip(*(column.astype(object).fillna("-") for column in cells), strict=True)
    table = text_table([*names, *numbers], lines, range(len(names), len(cells)))
    if len(rows) < len(updates):
        return f"{table}\n\nShown are the first {len(rows)} of {len(updates):,} updates."
    return table


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_long_words=False, break_on_hyphens=False)


def _group(group: list[Summary]) -> Iterator[str | Table]:
    keys = varying_keys(group)
    rows = group if len(group) <= MOST_ROWS else best(group, ABRIDGED_ROWS)
    yield _wrapped(_in_force(group, keys))

    names = {key: [_key_cell(row.setting[key]) for row in rows] for key in keys or ["algo"]}
    if len({summary.seeds for summary in group}) > 1:
        names["seeds"] = [f"{row.seeds:,}" for row in rows]
    cells = {_heading(score): [_cell(row, score) for row in rows] for score in _scores(group)}
    if any(map(trouble, rows)):
        cells["runs"] = [trouble(row) or "ok" for row in rows]
    yield _table(names, cells)
    if len(rows) < len(group):
        unsound = sum(bool(trouble(summary)) for summary in group)
        among = f" {unsound:,} have runs that diverged or failed." if unsound else ""
        yield _wrapped(f"Shown are {abridgement(len(rows), group)}.{among} summary.csv has all.")
    yield "\n".join(map(_wrapped, [*_exact_lines(rows), *_times(group)]))
    yield from _values(group, telling_keys(group, keys))
    yield "\n".join(map(_wrapped, _failures(group, keys)))


def _in_force(group: list[Summary], varying: list[str]) -> str:
    shared = {
        key: value
        for summary in group
        for key, value in summary.setting.items()
        if key not in varying and value is not None
    }
    words = [f"{key}={spelled(shared[key])}" for key in group[0].setting if key in shared]
    counts = {summary.seeds for summary in group}
    return " ".join(words + [f"seeds={group[0].seeds}"] * (len(counts) == 1))


def _key_cell(value: object) -> str:
    return "-" if value is None else spelled(value)


def _scores(group: list[Summary]) -> list[str]:
    """Those to show: the metrics' scores, then the others, and counts only if there are any."""
    present = dict.fromkeys(score for summary in group for score in summary.scores)
    own = [split(score)[1] for score in present if split(score)[0]]
    scores = []
    for name in dict.fromkeys([*QUANTITIES, *own]):
        about = quantity(name)
        is_wanted = about.heading and (
            not about.stands_in_for or is_repeat(about.stands_in_for, group)
        )
        if is_wanted and not _is_covered(name, present) and not is_repeat(name, group):
            has_late = f"late_{name}" in present  # format 1 has none
            spans = (span if has_late or span != "late" else "final" for span in about.spans)
            scores += [f"{span}_{name}" for span in spans] or [name]

    def is_shown(score: str) -> bool:
        means = [each.scores[score].mean for each in group if score in each.scores]
        return any(mean > 0 for mean in means) if quantity(score).is_count else bool(means)

    return sorted(filter(is_shown, scores), key=lambda score: quantity(score).is_count)


def _is_covered(name: str, scores: Collection[str]) -> bool:
    return quantity(name).covered_by in scores and f"mean_{name}" not in scores


def _heading(score: str) -> str:
    span, name = split(score)
    return f"{span} {QUANTITIES[name].heading if name in QUANTITIES else name}".strip()


def _times(group: list[Summary]) -> Iterator[str]:
    timed = bunched((each for each in group if each.seconds), lambda each: each.setting["algo"])
    means = {algo: np.mean([each.seconds or 0 for each in own]) for algo, own in timed.items()}
    if means:
        yield "Time of a run: " + ", ".join(f"{k} {_duration(float(v))}" for k, v in means.items())


def _duration(seconds: float) -> str:
    scale, unit = next(
        (each for each in ((1, "s"), (1e-3, "ms")) if seconds >= each[0]), (1e-6, "µs")
    )
    return f"{number(seconds / scale, 2)} {unit}"


def _cell(summary: Summary, name: str) -> str:
    score = summary.scores.get(name)
    if score is None or not score.seeds or (math.isnan(score.mean) and not summary.diverged):
        return "-"
    if quantity(name).is_count:
        return f"{score.mean * score.seeds:,.0f}"
    if quantity(name).is_share and not split(name)[0]:
        return _share(score)
    count = f" (n={score.seeds:,})" if score.seeds < summary.seeds else ""
    return estimate(*score[:3]) + count + _UNTRUSTED * _lacks_interval(score)


def _lacks_interval(score: Score) -> bool:
    return score.run_sd > 0 and math.isnan(score.ci_low)


def _share(score: Score) -> str:
    # Rounding must not turn "nearly all" into "all", nor "a few" into "none".
    def percent(share: float) -> str:
        if 0.005 < share < 0.995:
            return f"{100 * share:.0f}"
        near = float(f"{100 * min(share, 1 - share):.1g}")
        return f"{near if share < 0.5 else 100 - near:.12g}"

    if math.isnan(score.ci_low):
        return f"{percent(score.mean)}%"
    mean, low, high = map(percent, score[:3])
    return f"{mean}% [{low}, {high}]"


def _table(names: Columns, cells: Columns) -> Table | str:
    """Names on the left, and numbers on the right. Without numbers there is nothing to show."""
    header, rows = [*names, *cells], list(zip(*names.values(), *cells.values(), strict=True))
    return Table(header, rows, range(len(names), len(header))) if cells else ""


def _as_text(part: str | Table) -> Iterator[str]:
    """A table becomes as many as it takes to fit the width, each starting with its names."""
    if isinstance(part, str):
        yield part
        return
    names = range(min(part.right))

    def table(numbers: list[int]) -> str:
        columns = [*names, *numbers]
        header, *rows = ([str(row[k]) for k in columns] for row in (part.header, *part.rows))
        return text_table(header, rows, range(len(names), len(columns)))

    taken: list[int] = []
    for column in part.right:
        if taken and width(table([*taken, column]).split("\n")[1]) > WIDTH:
            yield table(taken)
            taken = []
        taken.append(column)
    yield table(taken)


def _exact_lines(rows: list[Summary]) -> Iterator[str]:
    keys = shared_by(rows, lambda summary: summary.truth)
    present = {score for row in rows for score in row.scores}
    alike = bunched((row for row in rows if row.truth), lambda row: label(row, keys))
    for where, (first, *_) in list(alike.items())[:MOST_TRUTHS]:
        for metric, lines in bunched(first.truth, lambda line: line[0]).items():
            if not (is_repeat(metric, [first]) or _is_covered(metric, present)):
                title = quantity(metric).exact or f"Exact {metric}"
                values = ", ".join(f"{name} {number(value)}" for _, name, value in lines)
                yield f"{title}{f' at {where}' if where else ''}: {values}"
    if len(alike) > MOST_TRUTHS:
        yield "truth.csv has the other exact values."


def _values(group: list[Summary], keys: list[str]) -> Iterator[str | Table]:
    """A small table's values, where they are the result: for one setting, or with no truth."""
    if (first := group[0].values) is None or all(each.failed for each in group):
        return
    entries, has_no_score = first.entries, main_metric(group) is None
    is_wanted = len(group) == 1 or np.isnan(entries.exact).all()
    is_shown = has_no_score or (is_wanted and len(first.mean) <= MOST_VALUES)
    if not (is_shown and len(first.mean)):
        return
    # A large table with no score is shown by its largest values, as most may never have been seen.
    rows = np.sort(np.argsort(-np.abs(first.mean), kind="stable")[:MOST_VALUES])
    names = {"state": list(entries.states[rows])}
    if entries.actions is not None:
        names["action"] = list(entries.actions[rows])
    cells: Columns = {}
    for summary in group[:MOST_VALUE_COLUMNS]:
        if (values := summary.values) and np.array_equal(values.entries.states, entries.states):
            cells[label(summary, keys) or "learned"] = [
                _value(values.mean[row], values.ci_low[row], values.ci_high[row]) for row in rows
            ]
    if len(group) == 1 and not np.isnan(entries.exact).all():
        noise = 1e-12 * np.abs(entries.exact[np.isfinite(entries.exact)]).max(initial=0)
        exact = np.where(np.abs(entries.exact) < noise, 0, entries.exact)[rows]
        cells["exact"] = ["-" if np.isnan(value) else number(value, 6) for value in exact]
    yield _table(names, cells)
    if len(rows) < len(first.mean):
        yield f"Shown are the {len(rows)} largest of {len(first.mean):,} values in values.csv."
    elif len(cells) < len(group):
        yield f"Shown are {len(cells)} of {len(group):,} settings. values.csv has all."


def _value(mean: float, low: float, high: float) -> str:
    """Seeds that agree, as on a log, give a number to check by hand."""
    return estimate(mean, low, high) if high - low > 1e-6 * abs(mean) else number(mean, 6)


def _failures(group: list[Summary], keys: list[str]) -> Iterator[str]:
    found = [(error, seed, summary) for summary in group for error, seed in summary.errors.items()]
    by_error = bunched(found, lambda failure: failure[0])
    for (error, seed, summary), *others in list(by_error.values())[:MOST_ERRORS]:
        more = f" (and in {len(others):,} more of the settings)" if others else ""
        yield f"Failed: {label(summary, keys or ['algo'])}, seed {seed}{more}: {error}"
    if len(by_error) > MOST_ERRORS:
        yield f"manifest.json has {len(by_error) - MOST_ERRORS:,} more errors."
