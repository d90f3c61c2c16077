"""Sweeps run as a user runs them, and an environment whose runs can be watched and spoiled."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from rlbench.sources import ROOT

# Notes each run in runs.log, and obeys the files hang-SEED, die-SEED, die-once-SEED and fail-SEED.
CORRIDOR = """
import os, pathlib, time
import gymnasium

HOME = pathlib.Path({home!r})
PRIZE = {prize}

class Corridor(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(4)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, pause=0.0, fragile=True):
        self.pause, self.fragile = pause, fragile

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            with open(HOME / "runs.log", "a") as log:
                log.write(f"{{seed}} {{os.getpid()}}\\n")
            time.sleep(self.pause)
            if self.fragile:
                self.obey(seed)
        self.state = 0
        return 0, {{}}

    def obey(self, seed):
        while (HOME / f"hang-{{seed}}").exists():
            time.sleep(0.01)
        if (HOME / f"die-once-{{seed}}").exists():
            (HOME / f"die-once-{{seed}}").unlink()
            os.kill(os.getpid(), 9)
        if (HOME / f"die-{{seed}}").exists():
            os.kill(os.getpid(), 9)
        if (HOME / f"fail-{{seed}}").exists():
            raise RuntimeError(f"seed {{seed}} broke")

    def step(self, action):
        self.state += int(action)
        ended = self.state == 3
        return self.state, PRIZE * ended + self.np_random.normal(), ended, False, {{}}

gymnasium.registry.pop("Corridor-v0", None)
gymnasium.register("Corridor-v0", "corridor:Corridor")
"""
ON_CORRIDOR = ("algo=q_learning", "env=corridor:Corridor-v0", "episodes=5")


def write_corridor(folder, prize=1):
    (folder / "corridor.py").write_text(CORRIDOR.format(home=str(folder), prize=prize))


def runs_begun(folder):
    """The seed and process of each run of the corridor since the last look."""
    log = folder / "runs.log"
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return [tuple(map(int, line.split())) for line in lines]


def has_begun(folder, seed):
    log = folder / "runs.log"
    return log.exists() and f"\n{seed} " in "\n" + log.read_text()


def tables(folder):
    found = {file.name: file.read_bytes() for file in Path(folder).glob("*.csv")}
    assert "runs.csv" in found
    return found


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@contextmanager
def started(command, cwd, root=ROOT, variables=None):
    """A process in a group of its own, as a terminal starts it. The group ends with the block."""
    process = subprocess.Popen(
        command,
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(root)} | (variables or {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell ignores Ctrl-C in its background jobs, which the tests may be.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def rlbench_command(*arguments):
    return [sys.executable, "-m", "rlbench", "-m", "plot=false", "progress=false", *arguments]


def run(cwd, *arguments, prefix=(), **options):
    """The exit status and the messages."""
    with started([*prefix, *rlbench_command(*arguments)], cwd, **options) as process:
        return ended(process)


def ended(process):
    messages = process.communicate(timeout=240)[1]
    assert "Traceback" not in messages, messages
    return process.returncode, messages


def group_of(process):
    """The living processes that it started, even orphans."""
    members = []
    for other in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getpgid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE:
                members.append(other)
    return members
