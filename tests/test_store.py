"""The output folder: what is reused, what is refused, and what is never touched."""

import importlib
import json
import os
import shutil
import sys
import threading
import tracemalloc
from collections import Counter

import gymnasium
import pytest
from sweeping import tables

import rlbench
from rlbench import InputError
from rlbench.cli.main import main
from rlbench.configure.plan import make_plan
from rlbench.configure.request import python_request
from rlbench.families.tabular.runner import TabularRunner
from rlbench.run import limits, pools
from rlbench.run import sweep as sweep_module

MDP = """state,action,next_state,probability,reward,terminated
a,go,b,1,{reward},false
a,quit,end,1,0,true
b,go,end,1,1,true
"""
POLICY = "state,action,probability\na,go,{go}\na,quit,{quit}\nb,go,1\n"


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "out"


@pytest.fixture
def computed(monkeypatch):
    """Counts the runs made in this process, by alpha."""
    counts, run = Counter(), TabularRunner.run

    def counting(runner, seeds, raw):
        counts.update([runner.keys["alpha"]] * len(seeds))
        return run(runner, seeds, raw)

    monkeypatch.setattr(TabularRunner, "run", counting)
    return counts


def sweep(out, **keys):
    return rlbench.sweep(**{"seeds": 5, "episodes": 10, "plot": False, "out": str(out)} | keys)


def sweep_drawing(out, draw):
    request = python_request("sweep", (), (), None, {"seeds": 2, "out": str(out)})
    return sweep_module.run_sweep(make_plan(request), draw=draw)


def edit_code(monkeypatch, version):
    monkeypatch.setattr(sweep_module, "code_version", lambda: version)


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("raw", [True, False])
def test_adding_seeds_or_values_computes_only_what_is_new(out, computed, raw):
    sweep(out, alpha=0.1, raw=raw)
    computed.clear()
    sweep(out, alpha=0.1, raw=raw)
    assert not computed
    sweep(out, alpha=[0.2, 0.1], seeds=8, raw=raw)
    assert computed == {0.1: 3, 0.2: 8}
    sweep("fresh", alpha=[0.2, 0.1], seeds=8, raw=raw)
    assert tables(out) == tables("fresh")
    assert not (out / ".rlbench/previous").exists()


def test_history_is_made_when_asked_for_and_kept_when_dropped(out, computed):
    sweep(out, raw=False)
    assert len(sweep(out).history) == 5 * 11
    history = (out / "history.csv").read_bytes()
    computed.clear()
    sweep(out, raw=False)
    assert not computed
    assert not (out / "history.csv").exists()
    assert (out / ".rlbench/previous/history.csv").read_bytes() == history


@pytest.mark.parametrize("other", [{"alpha": 0.2}, {"seeds": 4}, {"episodes": 11}, {"algo": "mc"}])
def test_a_sweep_that_would_drop_runs_needs_overwrite(out, computed, other):
    sweep(out)
    before = tables(out)
    computed.clear()
    with pytest.raises(InputError, match=r"would drop.*overwrite=true"):
        sweep(out, **other)
    assert tables(out) == before
    assert not computed
    sweep(out, **other, overwrite=True)
    sweep("fresh", **other)
    assert tables(out) == tables("fresh")
    assert tables(out / ".rlbench/previous") == before
    sweep(out, **other)  # the replaced runs no longer stand in the way


def test_a_copy_without_its_journal_is_still_protected(out):
    sweep("original")
    shutil.copytree("original", out, ignore=shutil.ignore_patterns(".rlbench"))
    with pytest.raises(InputError, match="would drop"):
        sweep(out, seeds=2)
    sweep(out)
    assert tables(out) == tables("original")


def test_edited_code_reruns_and_keeps_one_previous_copy(out, computed, monkeypatch):
    for seeds, version in enumerate("abc", start=2):
        edit_code(monkeypatch, version)
        computed.clear()
        sweep(out, seeds=seeds)
        assert computed.total() == seeds
    sweep(out, seeds=4)  # nothing changes, so the previous copy stays
    [previous] = out.glob(".rlbench/previous*")
    assert len(rlbench.load(previous).runs) == 3


def test_edited_problems_and_policies_are_not_reused(out, computed):
    def exact_start(reward, go):
        (out.parent / "mdp.csv").write_text(MDP.format(reward=reward))
        (out.parent / "policy.csv").write_text(POLICY.format(go=go, quit=1 - go))
        computed.clear()
        return sweep(out, env="mdp.csv", policy="policy.csv", gamma=1).values.exact[0]

    assert (exact_start(1, 0.5), computed.total()) == (1, 5)
    assert (exact_start(1, 0.5), computed.total()) == (1, 0)
    assert (exact_start(3, 0.5), computed.total()) == (2, 5)
    assert (exact_start(3, 0.25), computed.total()) == (1, 5)


PAYING = """
import gymnasium
class Paying(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, scale=1):
        self.scale = scale
    def reset(self, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 1, self.scale * (PRIZE + 1), True, False, {}
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "pay"),
    [("paying", "+ 1", "+ 10", 12), ("prizes", "2", "20", 21), ("making", "=1", "=10", 30)],
)
def test_an_edited_environment_is_not_reused(out, computed, monkeypatch, file, old, new, pay):
    monkeypatch.syspath_prepend(out.parent)
    texts = {
        "prizes": "PRIZE = 2",
        "paying": f"from prizes import PRIZE\n{PAYING}",
        "making": "from paying import Paying\ndef make():\n    return Paying(scale=1)",
    }

    def earned():
        for name, text in texts.items():
            (out.parent / f"{name}.py").write_text(text)
            os.utime(f"{name}.py", (1e9, 1e9))
        importlib.invalidate_caches()
        computed.clear()
        try:
            result = sweep(out, algo="q_learning", env=importlib.import_module("making").make)
        finally:
            for name in texts:
                del sys.modules[name]
        return result.runs.final_episode_return[0], computed.total()

    assert earned() == (3, 5)
    assert earned() == (3, 1)  # the rerun that tests the stored ones
    texts[file] = texts[file].replace(old, new)
    assert earned() == (pay, 5)


def test_a_class_redefined_in_a_notebook_is_not_reused(out, monkeypatch):
    def make():
        return gymnasium.make("Cell-v0")

    for prize in (1, 2):
        cell = {"__name__": "__main__", "PRIZE": prize}
        exec(PAYING, cell)
        spec = gymnasium.envs.registration.EnvSpec("Cell-v0", cell["Paying"])
        monkeypatch.setitem(gymnasium.registry, "Cell-v0", spec)
        assert sweep(out, algo="q_learning", env=make).runs.final_episode_return[0] == prize + 1


def test_failures_are_recorded_cost_nothing_else_and_are_tried_again(out, computed, capsys):
    run = TabularRunner.run

    def breaking(runner, seeds, raw):
        if runner.keys["alpha"] == 0.2 and 3 in seeds:
            raise ValueError("three")
        if runner.keys["alpha"] == 0.3 and len(seeds):
            sys.exit("all")
        return run(runner, seeds, raw)

    command = ["-m", "alpha=0.1,0.2,0.3,0.4", "seeds=6", "episodes=10", "plot=false"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TabularRunner, "run", breaking)
        assert main([*command, "out=out"]) == 1
    result = rlbench.load(out)
    failed = result.runs[result.runs.status == "failed"]
    assert failed.groupby("alpha").seed.agg(list).to_dict() == {0.2: [3], 0.3: list(range(6))}
    errors = [entry.get("errors") for entry in result.manifest["settings"]]
    assert errors == [None, {"ValueError: three": 3}, {"SystemExit: all": 0}, None]
    assert "three" in "".join(capsys.readouterr())

    computed.clear()
    assert main([*command, "out=out"]) == 0
    assert computed == {0.2: 1, 0.3: 6}
    assert main([*command, "out=fresh"]) == 0
    assert tables(out) == tables("fresh")


@pytest.mark.parametrize("name", ["manifest.json", "curves.csv", "history.csv"])
@pytest.mark.parametrize("kind", ["file", "folder", "link", "broken link"])
def test_a_foreign_file_in_the_way_is_refused(out, computed, name, kind):
    out.mkdir()
    (out.parent / "mine").write_text('{"format": 1}')
    if kind == "file":
        shutil.copy("mine", out / name)
    elif kind == "folder":
        (out / name).mkdir()
    else:
        (out / name).symlink_to(out.parent / ("mine" if kind == "link" else "nowhere"))
    before = everything(out.parent)
    with pytest.raises(InputError, match=f"{name} .*not written by rlbench"):
        sweep(out, overwrite=True)
    assert everything(out.parent) == before
    assert not computed


def test_a_link_put_in_place_of_a_table_is_refused(out):
    sweep(out)
    (out / "runs.csv").rename("elsewhere.csv")
    (out / "runs.csv").symlink_to("../elsewhere.csv")
    with pytest.raises(InputError, match="not written by rlbench"):
        sweep(out)
    assert (out / "runs.csv").is_symlink()


def test_an_edited_table_is_kept_beside_the_new_one(out):
    sweep(out)
    clean = tables(out)
    (out / "runs.csv").write_text("my notes")
    sweep(out)
    assert tables(out) == clean | {"runs-edited.csv": b"my notes"}


def test_foreign_and_edited_figures_stay(out):
    def draw(_, folder):
        for name in ("taken.png", "restyled.png", "plain.png"):
            (folder / name).write_text("drawn")

    out.mkdir()
    (out / "taken.png").write_text("mine")
    sweep_drawing(out, draw)
    (out / "restyled.png").write_text("restyled")
    sweep_drawing(out, draw)
    assert {file.name: file.read_text() for file in out.glob("*.png")} == {
        "taken.png": "mine",
        "restyled.png": "restyled",
        **dict.fromkeys(["taken-2.png", "restyled-2.png", "plain.png"], "drawn"),
    }


def test_a_figure_that_fails_costs_no_table_and_is_not_kept(out):
    def draw(_, folder):
        (folder / "half.png").write_text("ha")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep_drawing(out, draw)
    assert len(rlbench.load(out).runs) == 2
    assert not (out / "half.png").exists()


@pytest.mark.parametrize("mine", ["previous", "previous/notes.txt", "previous/runs.csv", "link"])
def test_files_in_the_previous_copys_place_stay(out, monkeypatch, mine):
    for version in "ab":
        edit_code(monkeypatch, version)
        sweep(out)
    previous, file = out / ".rlbench/previous", out / ".rlbench" / mine
    if "/" not in mine:
        previous.rename("moved")
    if mine == "link":
        previous.symlink_to(out.parent / "moved")
        file = previous / "runs.csv"
    if mine != "link":
        file.write_text("mine")
    contents = file.read_bytes()
    for seeds, version in ((6, "c"), (7, "d")):
        edit_code(monkeypatch, version)
        sweep(out, seeds=seeds)
    assert file.read_bytes() == contents
    assert len(rlbench.load(out / ".rlbench/previous-2").runs) == 6
    assert not (out / ".rlbench/previous-3").exists()


def test_a_manifest_cannot_claim_files_outside_its_folder(out):
    sweep(out)
    (out.parent / "mine.csv").write_text("mine")
    manifest = json.loads((out / "manifest.json").read_text())
    (out / "manifest.json").write_text(json.dumps(manifest | {"files": ["../mine.csv"]}))
    with pytest.raises(InputError, match="damaged"):
        sweep(out, overwrite=True)
    assert (out.parent / "mine.csv").exists()


@pytest.mark.parametrize("kept", [0.0, 0.3, 0.9])
def test_a_damaged_journal_costs_only_time(out, kept):
    sweep(out, seeds=200, episodes=100)
    clean, journal = tables(out), out / ".rlbench/journal.sqlite"
    data = journal.read_bytes()
    journal.write_bytes(data[: int(kept * len(data))] + b"damage" * 100)
    sweep(out, seeds=200, episodes=100)
    assert tables(out) == clean


@pytest.mark.parametrize("place", ["file", "file/inside", "x" * 300])
def test_an_impossible_out_is_refused(out, computed, capsys, place):
    (out.parent / "file").write_text("mine")
    assert main([f"out={place}"]) == 2
    assert "Cannot write to out=" in capsys.readouterr().err
    assert not computed


def test_a_sweep_too_big_for_the_disk_is_refused(out, computed, monkeypatch):
    keys = {"seeds": 100, "episodes": 500}
    sweep("fits", **keys)
    size = sum(len(contents or b"") for contents in everything(out.parent).values())
    usage = shutil.disk_usage(out.parent)
    computed.clear()
    monkeypatch.setattr(limits.shutil, "disk_usage", lambda _: usage._replace(free=size * 0.9))
    with pytest.raises(InputError, match=r"needs about .* MB free\. Add raw=false"):
        sweep(out, **keys)
    assert not computed
    assert not out.exists()
    sweep(out, **keys, raw=False)
    monkeypatch.setattr(limits.shutil, "disk_usage", lambda _: usage._replace(free=size * 2))
    sweep(out, **keys)


def test_tables_have_the_same_bytes_for_any_workers(out):
    keys = {"algo": ["td0", "q_learning"], "alpha": [0.1, 0.5], "seeds": 150, "episodes": 30}
    sweep(out, **keys, n_jobs=1)
    for backend, n_jobs in (("auto", -1), ("threading", 3), ("loky", 2)):
        sweep(backend, **keys, backend=backend, n_jobs=n_jobs)
        assert tables(backend) == tables(out)


def test_a_large_sweep_uses_every_core_and_a_small_one_starts_no_workers(monkeypatch):
    threads, run = set(), TabularRunner.run
    everyone = threading.Event()

    def meeting(runner, seeds, raw):
        if "worker" in threading.current_thread().name:
            threads.add(threading.get_ident())
            if len(threads) == 3:
                everyone.set()
            assert everyone.wait(60)
        return run(runner, seeds, raw)

    monkeypatch.setattr(TabularRunner, "run", meeting)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 3)
    rlbench.sweep(seeds=3, episodes=10)
    assert not threads
    result = rlbench.sweep(seeds=100, episodes=100_000, raw=False)
    assert len(threads) == 3
    assert set(result.runs.status) == {"ok"}


def test_an_environment_that_cannot_be_pickled_runs_here(out, monkeypatch):
    cell, lock = {"__name__": "__main__", "PRIZE": 1}, threading.Lock()
    exec(PAYING, cell)

    def make():
        with lock:
            return cell["Paying"]()

    with pytest.raises(InputError, match="cannot be sent to other processes"):
        sweep(out, algo="q_learning", env=make, backend="loky", n_jobs=2)
    monkeypatch.setattr("rlbench.run.execute._WORTH_PROCESSES", 0)
    result = sweep(out, algo="q_learning", env=make, n_jobs=2)
    assert list(result.runs.final_episode_return) == [2] * 5


def test_workers_wait_for_results_to_be_stored(monkeypatch):
    waiting, start = [], pools.Pool._start

    def slowly(pool, calls):
        results = list(start(pool, calls))  # as if none could be stored until all had finished
        waiting.append(len(results))
        yield from results

    monkeypatch.setattr(pools.Pool, "_start", slowly)
    for module in ("schedule", "execute"):
        monkeypatch.setattr(f"rlbench.run.{module}.BLOCK_NUMBERS", 100)
    result = rlbench.sweep(seeds=200, episodes=20, backend="threading", n_jobs=2)
    assert len(result.history) == 200 * 21
    assert sum(waiting) > 50
    assert max(waiting) < 12


def test_without_history_memory_grows_only_by_the_rows_of_runs(out):
    def peak(seeds):
        tracemalloc.start()
        try:
            sweep(f"out{seeds}", seeds=seeds, episodes=300, raw=False)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    # A row of runs.csv has 12 cells. One run's curve alone would be 2,400 bytes.
    assert (peak(40_000) - peak(10_000)) / 30_000 < 400
