"""Folders as each released format wrote them. Never regenerate these: add one for a new format."""

import json
import shutil
from pathlib import Path

import pytest

import rlbench

DATA = Path(__file__).parent / "data"
FORMAT_1 = DATA / "format1"


@pytest.mark.parametrize("folder", [FORMAT_1, DATA / "format2"], ids=lambda path: path.name)
def test_each_format_opens_whole(folder):
    result = rlbench.load(folder)
    assert result.settings.alpha.tolist() == [0.5, "1/N"] * 2
    for table in ("history", "curves", "runs", "summary", "values", "truth", "updates"):
        header, *rows = (folder / f"{table}.csv").read_text(encoding="utf-8").splitlines()
        assert list(getattr(result, table)) == header.split(",")
        assert len(getattr(result, table)) == len(rows) > 0
    assert result.values.iloc[0][["state", "value", "exact"]].tolist() == ["A", 0.28125, 1 / 6]
    assert result.plot().axes


@pytest.mark.parametrize("name", ["format1", "format1_control", "format2"])
def test_each_format_passes_check(name):
    outcome = rlbench.check(DATA / name, n_jobs=1)
    assert outcome, outcome
    assert not outcome.verdicts[0].comparisons["beyond_rounding"].any()


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    manifest = shutil.copytree(FORMAT_1, tmp_path / "later") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(rlbench.InputError, match="Upgrade rlbench"):
        rlbench.load(manifest.parent)
