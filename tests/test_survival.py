"""Ctrl-C, kills, full disks and rivals: the same command ends as an unbroken one does."""

import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from sweeping import (
    ON_CORRIDOR,
    ended,
    group_of,
    has_begun,
    rlbench_command,
    run,
    runs_begun,
    started,
    tables,
    wait_until,
    write_corridor,
)

import rlbench
from rlbench.cli.main import main
from rlbench.run import sweep as sweep_module
from rlbench.run.interrupts import interruptible
from rlbench.run.schedule import Job, Schedule
from rlbench.sources import CONF, PACKAGE

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

SWEEP = ["-m", "algo=td0,mc", "alpha=0.05,0.1", "plot=false", "progress=false"]
CORRIDOR = (*ON_CORRIDOR, "seeds=12")


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def unbroken_corridor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    write_corridor(folder)
    assert run(folder, *CORRIDOR, "out=out")[0] == 0
    return tables(folder / "out")


def forked(arguments, prepare=lambda: None):
    """The command in a copy of this process, which saves starting Python for every kill."""

    def command():
        prepare()
        os._exit(main(arguments))

    process = multiprocessing.get_context("fork").Process(target=command)
    process.start()
    return process


def status_of(process):
    process.join(120)
    process.kill()
    return process.exitcode


@pytest.mark.parametrize("raw", ["true", "false"])
def test_kills_at_random_moments(tmp_path, raw):
    command = [*SWEEP, "seeds=1000", "episodes=1000", "record_every=20", f"raw={raw}"]
    assert main([*SWEEP, "seeds=1", "out=warm"]) == 0
    began = time.monotonic()
    assert main([*command, "out=unbroken"]) == 0
    whole, moments, kills = time.monotonic() - began, random.Random(0), 0
    for attempt in range(2):
        out = tmp_path / f"out{attempt}"
        for _ in range(3):
            process = forked([*command, f"out={out}"])
            time.sleep(moments.uniform(0, 0.6) * whole)
            process.kill()
            kills += status_of(process) == -signal.SIGKILL
            for file in out.glob("*.csv"):
                assert file.read_bytes() == (tmp_path / "unbroken" / file.name).read_bytes()
        assert main([*command, f"out={out}"]) == 0
        assert tables(out) == tables("unbroken")
    assert kills


@pytest.mark.parametrize("is_edited", [True, False])
def test_a_kill_at_every_step_of_publishing(tmp_path, monkeypatch, is_edited):
    def command(seeds, out, version):
        monkeypatch.setattr(sweep_module, "code_version", lambda: version)
        return [f"seeds={seeds}", "episodes=3", "plot=false", f"out={out}"]

    def die_at(step):
        steps = iter(range(step))

        def hook(event, _):
            if event in ("os.rename", "os.remove", "os.rmdir") and next(steps, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)

        return lambda: sys.addaudithook(hook)

    main(command(1, "base", "a"))
    main(command(2, "base", "b"))
    version = "c" if is_edited else "b"
    main(command(3, "unbroken", version))
    old, new = tables("base"), tables("unbroken")
    previous = old if is_edited else tables("base/.rlbench/previous")

    for step in range(100):
        out = shutil.copytree(tmp_path / "base", tmp_path / f"out{step}")
        if status_of(forked(command(3, out, version), die_at(step))) == 0:
            break
        if (out / "manifest.json").exists():
            assert tables(out) in (old, new)
        assert main(command(3, out, version)) == 0
        assert tables(out) == new
        assert tables(out / ".rlbench/previous") == previous
        assert {path.name for path in out.glob(".rlbench/*") if path.is_dir()} == {"previous"}
    assert 15 < step < 99


@pytest.mark.parametrize(
    ("how", "backend"),
    [(signal.SIGINT, "auto"), (signal.SIGINT, "threading"), (signal.SIGINT, "loky"), (9, "loky")],
)
def test_a_stopped_sweep_keeps_its_blocks_and_no_workers(tmp_path, unbroken_corridor, how, backend):
    write_corridor(tmp_path)
    (tmp_path / "hang-11").touch()
    arguments = (*CORRIDOR, "env.pause=0.05", "out=out", "n_jobs=2")
    with started(rlbench_command(*arguments, f"backend={backend}"), tmp_path) as process:
        wait_until(lambda: has_begun(tmp_path, 11))
        wait_until(lambda: (tmp_path / "out/.rlbench/journal.sqlite-wal").stat().st_size > 100_000)
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
        status, messages = ended(process)
        wait_until(lambda: not group_of(process), 30)
    assert status == (130 if how == signal.SIGINT else -9)
    assert how == 9 or messages.strip().splitlines()[-1].startswith("Interrupted")
    (tmp_path / "hang-11").unlink()
    runs_begun(tmp_path)
    assert run(tmp_path, *arguments)[0] == 0
    assert 0 < len(runs_begun(tmp_path)) < 12
    assert without_options(tables(tmp_path / "out"), "0.05") == unbroken_corridor


def without_options(found, pause):
    """The tables less the column of env.pause, which changes no number."""
    cell = f",{pause},".encode()
    return {k: v.replace(b"env.pause,", b"").replace(cell, b",") for k, v in found.items()}


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_long_compiled_run(tmp_path, n_jobs):
    rlbench.sweep(seeds=1, episodes=1)
    hours = ("episodes=1000000000", "env.size=99", "seeds=2", f"n_jobs={n_jobs}", "out=out")
    with started(rlbench_command(*hours), tmp_path) as process:
        wait_until((tmp_path / "out/.rlbench/journal.sqlite").exists)
        busy = psutil.Process(process.pid)
        later = busy.cpu_times().user + 0.7
        wait_until(lambda: busy.cpu_times().user > later)
        os.killpg(process.pid, signal.SIGINT)
        assert ended(process)[0] == 130


def test_ctrl_c_in_python_leaves_nothing_running():
    rlbench.sweep(seeds=1, episodes=1)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    before = set(threading.enumerate())

    def press():
        wait_until(lambda: len(set(threading.enumerate()) - before) > 1)
        os.kill(os.getpid(), signal.SIGINT)

    try:
        threading.Thread(target=press).start()
        with pytest.raises(KeyboardInterrupt):
            rlbench.sweep(seeds=1000, episodes=10**9, record_every=10**5, raw=False, n_jobs=1,
                          progress=False)  # fmt: skip
    finally:
        signal.signal(signal.SIGINT, usual)
    wait_until(lambda: set(threading.enumerate()) <= before, 20)


def test_ctrl_c_is_not_lost_where_python_drops_exceptions(capsys):
    class Dropping:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), interruptible():
            Dropping()
    finally:
        signal.signal(signal.SIGINT, usual)
    assert not capsys.readouterr().err


def test_a_killed_workers_blocks_are_run_again(tmp_path, unbroken_corridor):
    write_corridor(tmp_path)
    (tmp_path / "die-once-7").touch()
    status, messages = run(tmp_path, *CORRIDOR, "out=out", "backend=loky", "n_jobs=2")
    assert (status, "was killed" in messages) == (0, True)
    assert tables(tmp_path / "out") == unbroken_corridor


def test_a_setting_that_kills_every_worker_costs_no_other(tmp_path):
    write_corridor(tmp_path)
    (tmp_path / "die-0").touch()
    arguments = (*CORRIDOR, "env.fragile=true,false", "out=out", "backend=loky", "n_jobs=2")
    assert run(tmp_path, *arguments)[0] == 1
    result = rlbench.load(tmp_path / "out")
    assert list(result.runs.status[12:]) == ["ok"] * 12
    assert result.runs.status[0] == "failed"
    assert "killed" in str(result.manifest["settings"][0]["errors"])


@pytest.mark.parametrize("room", [1_000, 400_000, 4_000_000])
def test_a_full_disk(tmp_path, capfd, room):
    """It fills before any work, in the journal, and in history.csv."""
    command = [*SWEEP, "episodes=300"]
    main([*command, "seeds=100", "out=unbroken"])
    main([*command, "seeds=2", "out=out"])
    before = tables("out")
    capfd.readouterr()

    def fill():
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115, PTH123
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert status_of(forked([*command, "seeds=100", "out=out"], fill)) == (1 if room > 1000 else 2)
    assert "Cannot write to out" in capfd.readouterr().err
    assert tables("out") == before
    assert not (tmp_path / "out/.rlbench/staging").exists()
    assert main([*command, "seeds=100", "out=out"]) == 0
    assert tables("out") == tables("unbroken")


def test_commands_on_one_folder_take_turns():
    command = [*SWEEP, "seeds=200", "episodes=100"]
    main([*command, "out=unbroken"])
    twins = [forked([*command, "out=same"]) for _ in range(3)]
    assert list(map(status_of, twins)) == [0, 0, 0]
    assert tables("same") == tables("unbroken")

    rivals = {gamma: forked([*command, f"gamma={gamma}", "out=fought"]) for gamma in (1, 0.5)}
    by_status = {status_of(process): gamma for gamma, process in rivals.items()}
    assert by_status.keys() == {0, 2}
    assert set(rlbench.load("fought").runs.gamma) == {by_status[0]}


def as_ordinary_user():
    """Root may write anywhere, so become someone who may only read everywhere."""
    if os.getuid() != 0:
        return ()
    if not shutil.which("setpriv"):
        pytest.skip("root ignores permissions")
    reading = ("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")
    return ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *reading)


def test_a_read_only_install_runs_and_edits_to_it_are_seen(tmp_path):
    install, locked, work = tmp_path / "install", tmp_path / "locked", tmp_path / "work"
    shutil.copytree(PACKAGE, install / "rlbench")
    shutil.copytree(CONF, install / "conf", dirs_exist_ok=True)
    locked.mkdir()
    (work / "out").mkdir(parents=True)
    main(["seeds=3", "plot=false", f"out={work / 'out'}"])
    before = tables(work / "out")
    with (install / "rlbench/algorithms/prediction.py").open("a") as file:
        file.write("# edited\n")
    for path in (work, *work.rglob("*")):
        path.chmod(0o777)
    for path in (locked, install, *install.rglob("*")):
        path.chmod(0o555)
    variables = {"HOME": str(locked), "RLBENCH_CACHE": str(locked / "cache")}
    options = {"prefix": as_ordinary_user(), "root": install, "variables": variables}

    status, messages = run(work, f"out={locked}", **options)
    assert (status, "Permission denied" in messages) == (2, True)
    status, messages = run(work, "seeds=3", "out=out", **options)
    assert (status, "Reusing" in messages) == (0, False)
    assert tables(work / "out") == tables(work / "out/.rlbench/previous") == before
    assert not list(locked.iterdir())


def test_dqn_goes_on_from_its_finished_stacks(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from rlbench.families.deep.runner import DqnRunner

    keys = {"algo": "dqn", "steps": 100, "learning_starts": 50, "record_every": 50, "seeds": 2}
    keys |= {"lr": [0.01, 0.02], "n_jobs": 1, "plot": False}
    rates, train = [], DqnRunner.run

    def interrupted(runner, seeds, raw):
        rates.append(runner._recipe.hp.lr)
        if len(rates) == 2:
            raise KeyboardInterrupt
        return train(runner, seeds, raw)

    rlbench.sweep(**keys, out="unbroken")
    monkeypatch.setattr(DqnRunner, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rlbench.sweep(**keys, out="out")
    rlbench.sweep(**keys, out="out")
    assert rates == [0.01, 0.02, 0.02]
    assert tables("out") == tables("unbroken")
    for name in ("networks/0.safetensors", "networks/1.safetensors"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()


@pytest.mark.parametrize(("seeds", "sizes"), [(32, [16, 16]), (96, [24] * 4), (128, [32] * 4)])
def test_stacks_are_shared_out_evenly(seeds, sizes):
    layout = SimpleNamespace(metrics=(), points=(), entries=None, scores=())
    runner = SimpleNamespace(stack=32, releases_gil=False, layout=layout)
    schedule = Schedule([Job(0, runner, np.arange(seeds), ("dqn", "env"), 1000)])
    assert [len(schedule.take(1.0, workers=2)[0][1]) for _ in sizes] == sizes
    assert not schedule
