"""Folders as each released format wrote them. Never regenerate these: add one for a new format."""

import json
import shutil
from pathlib import Path

import pytest

import rlbench

FORMAT_1 = Path(__file__).parent / "data" / "format1"


def test_format_1_opens_whole():
    result = rlbench.load(FORMAT_1)
    assert result.settings.alpha.tolist() == [0.5, "1/N"] * 2
    for table in ("history", "curves", "runs", "summary", "values", "truth", "updates"):
        header, *rows = (FORMAT_1 / f"{table}.csv").read_text(encoding="utf-8").splitlines()
        assert list(getattr(result, table)) == header.split(",")
        assert len(getattr(result, table)) == len(rows) > 0
    assert result.values.iloc[0][["state", "value", "exact"]].tolist() == ["A", 0.28125, 1 / 6]
    assert result.plot().axes


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    manifest = shutil.copytree(FORMAT_1, tmp_path / "later") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(rlbench.InputError, match="Upgrade rlbench"):
        rlbench.load(manifest.parent)
