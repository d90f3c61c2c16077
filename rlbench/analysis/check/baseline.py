"""baseline.json: the numbers of an experiment's settings, small enough to commit."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from rlbench.analysis.check.numbers import (
    FIXED_DIGITS,
    RANDOM_DIGITS,
    SUBSETS,
    Estimates,
    Numbers,
    Sample,
    numbers_by_setting,
    rounded,
)
from rlbench.errors import InputError
from rlbench.sources import digest
from rlbench.store.manifest import seed_ranges, seeds_of
from rlbench.store.tables import Tables

BASELINE = "baseline.json"
KEPT_RUNS = 32
# Of each setting's final values and curves, the fewer are kept the more settings there are.
VALUES_IN_ALL, FEWEST_VALUES = 1500, 4
POINTS_IN_ALL, FEWEST_POINTS, MOST_POINTS = 400, 3, 24
_PARTS = ("scores", "curves", "values", "exact")


def write_baseline(tables: Tables, folder: Path) -> None:
    """The same numbers always give the same bytes."""
    shared: dict[str, int] = {}  # lists that many settings repeat, each written once

    values = max(FEWEST_VALUES, VALUES_IN_ALL // len(tables.settings))
    points = min(max(FEWEST_POINTS, POINTS_IN_ALL // len(tables.settings)), MOST_POINTS)

    def share(value: Any) -> int:
        return shared.setdefault(_json(value), len(shared))

    def encode(numbers: Numbers) -> dict[str, Any]:
        parts = (
            numbers.scores,
            _thin_curves(numbers.curves, points),
            _thin_values(numbers.values, values),
        )
        return {
            "seeds": seed_ranges(numbers.seeds),
            "digest": numbers.digest,
            "subsets": " ".join(numbers.subsets.values()),
            "failure": numbers.failure,
            "labels": share([part.labels for part in (*parts, numbers.exact)]),
            "estimates": [_encode_estimates(part) for part in parts],
            "exact": share(_encode_estimates(numbers.exact)),
            "samples": [share(_encode_sample(sample)) for sample in numbers.samples],
        }

    settings = [
        f"{_json(name)}:{_json(encode(s))}" for name, s in numbers_by_setting(tables).items()
    ]
    lines = ",\n".join
    body = f'"settings":{{\n{lines(settings)}\n}},\n"shared":[\n{lines(shared)}\n]}}\n'
    text = f'{{"checksum":"{digest(body)}",\n{body}'
    (folder / BASELINE).write_text(text, encoding="utf-8", newline="\n")


def read_baseline(folder: Path) -> dict[str, Numbers]:
    path = folder / BASELINE
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    head, _, body = text.partition("\n")
    if digest(body) not in head:
        raise InputError(f"{path} has been edited or cut short since it was written.")
    stored = json.loads(text)
    shared = stored["shared"]

    def decode(entry: dict[str, Any]) -> Numbers:
        numbers = [*entry["estimates"], shared[entry["exact"]]]
        parts = {
            part: Estimates(labels, _floats(mean), _floats(sd))
            for part, labels, (mean, sd) in zip(
                _PARTS, shared[entry["labels"]], numbers, strict=True
            )
        }
        return Numbers(
            seeds=seeds_of(entry),
            digest=entry["digest"],
            subsets=dict(zip(SUBSETS, entry["subsets"].split(), strict=False)),
            failure=entry["failure"],
            samples=[
                Sample(_floats(first), _floats(cuts), np.array(counts))
                for first, cuts, counts in (shared[index] for index in entry["samples"])
            ],
            **parts,
        )

    return {name: decode(entry) for name, entry in stored["settings"].items()}


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _floats(numbers: list[Any]) -> Any:
    return np.array([float(number) for number in numbers])


def _number(value: float, digits: int = RANDOM_DIGITS) -> float | str:
    if not math.isfinite(value := rounded(value, digits)):
        return str(value)  # JSON has no inf or nan
    return int(value) if value.is_integer() and abs(value) < 1e9 else value


def _encode_estimates(part: Estimates) -> list[Any]:
    means = [
        _number(mean, RANDOM_DIGITS if sd > 0 else FIXED_DIGITS)
        for mean, sd in zip(part.mean.tolist(), part.sd.tolist(), strict=True)
    ]
    return [means, [_number(sd, 3) for sd in part.sd.tolist()]]


def _encode_sample(sample: Sample) -> list[Any]:
    first, cuts = sample.first[:KEPT_RUNS].tolist(), sample.cuts.tolist()
    return [list(map(_number, first)), list(map(_number, cuts)), sample.counts.tolist()]


def _take(part: Estimates, rows: list[int]) -> Estimates:
    return Estimates([part.labels[row] for row in rows], part.mean[rows], part.sd[rows])


def _thin_curves(curves: Estimates, points: int) -> Estimates:
    """Closer together at the start, where learning is quickest."""
    by_metric = defaultdict(list)
    for row, label in enumerate(curves.labels):
        by_metric[label.partition(" ")[0]].append(row)
    shares = np.linspace(0, 1, points) ** 2
    kept = {rows[round(at * (len(rows) - 1))] for rows in by_metric.values() for at in shares}
    return _take(curves, sorted(kept))


def _thin_values(values: Estimates, kept: int) -> Estimates:
    # At the golden ratio's multiples: an even stride could pick one action in every state.
    count = len(values.labels)
    spread = (np.arange(count) * (math.sqrt(5) - 1) / 2 % 1).argsort()
    return _take(values, sorted(spread[:kept].tolist()))
