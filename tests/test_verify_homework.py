"""Model-written and model-labelled solutions, nearly all made without sight of `verify`."""

import csv
from pathlib import Path

import pytest

import rlbench

FOLDER = Path(__file__).parent / "data" / "homework"
LABELS = list(csv.DictReader((FOLDER / "labels.csv").read_text(encoding="utf-8").splitlines()))
CAUSES = {
    "s04.py": "uneven exploration",
    "s07.py": "a table of whole numbers",
    "s13.py": "one table in place of two",
    "s17.py": "which that episode did not visit",
    "s19.py": "(the rewards so far)",
    "s20.py": "it stepped 0.5 times as far",
    "s29.py": "All its rows are equal",
    "s31.py": "first action chosen differently",
    "s32.py": "only checked to lie between",
}


@pytest.mark.parametrize("row", LABELS, ids=lambda row: row["file"])
def test_the_verdict_is_the_label(row):
    keys = dict(word.split("=") for word in row["keys"].split())
    result = rlbench.verify(FOLDER / row["file"], row["against"], **keys)
    assert result.row["verdict"] == {"right": "passed", "wrong": "failed"}[row["label"]], result
    assert not result.error, result
    if cause := CAUSES.get(row["file"]):
        assert cause in " ".join(str(result).split()), result
