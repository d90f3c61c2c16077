"""A family declares itself, and everything above the engine follows the declaration."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from rlbench.families import FAMILIES, KEYS, QUANTITIES

ROOT = Path(__file__).parent.parent


@pytest.fixture
def toy(tmp_path):
    """Runs Python in a folder of its own, with the toy family installed."""
    shutil.copytree(ROOT / "tests/data/toy_family", tmp_path / "site")
    path = os.pathsep.join([str(ROOT), str(tmp_path / "site")])

    def run(*words, status=0):
        variables = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_an_outside_family_gets_sweeps_tables_figures_and_check(toy, tmp_path):
    shown = toy("-m", "rlbench", "-m", "algo=guess", "boldness=0,1,4,16", "out=toy")
    assert "final best value" in shown and "guesses=6" in shown
    curves = pd.read_csv(tmp_path / "toy/curves.csv")
    assert list(curves.columns[:6]) == ["algo", "env", "boldness", "guesses", "guess", "metric"]
    assert curves.groupby("boldness")["mean"].is_monotonic_increasing.all()
    assert {"curves.png", "sensitivity.png"} <= {file.name for file in (tmp_path / "toy").iterdir()}
    labels = "a = rlbench.load('toy').plot().axes[0]; print(a.get_xlabel(), a.get_ylabel())"
    assert "Policies tried Best value found" in toy("-c", f"import rlbench; {labels}")

    assert "identical" in toy("-m", "rlbench", "check", "toy", "exact=true")
    source = tmp_path / "site/toy_search.py"
    source.write_text(source.read_text().replace("policy, 0.9", "policy, 0.5"))
    assert "CHANGED" in toy("-m", "rlbench", "check", "toy", status=1)
    assert "made again" in toy("-m", "rlbench", "-m", "algo=guess", "boldness=0,1,4,16", "out=toy")


def test_an_outside_family_gets_help_errors_and_compare(toy, tmp_path):
    shown = toy("-m", "rlbench", "--help")
    assert re.search(r"boldness +how nearly", shown) and re.search(r"best_value +of the", shown)
    assert "Random search" in toy("-m", "rlbench", "list", "algo")
    assert "from 0 to 100" in toy("-m", "rlbench", "algo=guess", "boldness=-1", status=2)
    assert "not used by guess" in toy("-m", "rlbench", "algo=guess", "alpha=0.1", status=2)

    toy("-m", "rlbench", "compare", "algo=guess", "boldness=0,16", "by=boldness", "out=duel")
    (duel,) = pd.read_csv(tmp_path / "duel/differences.csv").to_dict("records")
    assert (duel["score"], duel["winner"]) == ("mean_best_value", "guess boldness=16")


def test_no_code_above_the_engine_tests_for_a_family():
    names = {"dqn", "deep", "tabular", "torch", *(kind for f in FAMILIES for kind in f.kinds)}
    for part in ("configure", "run", "store", "analysis", "report", "workflows", "cli", "engine"):
        for file in (ROOT / "rlbench" / part).rglob("*.py"):
            texts = [
                n.value for n in ast.walk(ast.parse(file.read_text())) if type(n) is ast.Constant
            ]
            # Anybody's code may draw from torch, so its generator is seeded.
            assert not names.intersection(texts) - {"torch" * (file.stem == "generators")}, file


def test_every_declaration_is_in_the_help_and_the_docs():
    command = [sys.executable, "-m", "rlbench", "--help"]
    shown = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    for declared, pages in ((KEYS, "sweeps clusters"), (QUANTITIES, "outputs")):
        pages += " dqn dynamic_programming linear"
        text = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in pages.split())
        first_cells = " ".join(re.findall(r"^\|([^|]*)\|", text, re.M))
        for name, declaration in declared.items():
            assert f"  {name:<21} {declaration.meaning}" in shown
            assert f"`{name}`" in first_cells, name
