"""The compile cache, on a copy of the sources in processes of their own."""

import os
import shutil
import subprocess
import sys

import pytest

from rlbench.sources import CONF, PACKAGE

SCRIPT = """
import logging, sys, rlbench
logging.basicConfig(level=logging.INFO)
result = rlbench.sweep(env="driving_home", alpha=0.5, seeds=int(sys.argv[1]), raw=False)
print(result.values.value[0], "torch" in sys.modules)
"""


@pytest.fixture
def run(tmp_path):
    for folder in (PACKAGE, CONF):
        shutil.copytree(folder, tmp_path / folder.name)

    def first_value(cache, seeds=5000):
        environment = os.environ | {"RLBENCH_CACHE": str(tmp_path / cache)}
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT, str(seeds)],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        value, has_torch = done.stdout.split()
        assert has_torch == "False"
        return float(value), "Compiling td0" in done.stderr

    return first_value


def test_an_edit_to_a_helper_in_another_file_is_compiled_anew(tmp_path, run):
    assert run("cache") == (35, True)
    assert run("cache") == (35, False)
    helper = tmp_path / "rlbench" / "algorithms" / "schedules.py"
    helper.write_text(helper.read_text().replace("=0: alpha,\n", "=0: alpha / 5,\n"))
    assert run("cache") == (31, True)


def test_it_runs_where_no_cache_can_be_written(tmp_path, run):
    (tmp_path / "file").touch()
    assert run("file/cache") == (35, True)
    assert not list(tmp_path.rglob("*.nbi"))


def test_an_exercise_on_a_small_log_compiles_nothing(tmp_path, run):
    assert run("cache", seeds=1) == (35, False)
    assert not list(tmp_path.rglob("*.nbi"))
