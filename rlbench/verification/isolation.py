"""Runs each call in a process of its own, so that one that hangs or crashes costs only itself.

A pool will not do: when one of its workers dies, the calls of all the others are lost.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import cloudpickle
import psutil
from joblib.externals.loky.backend import get_context

from rlbench.engine.locations import is_own_file, lines_of, own_modules, place
from rlbench.errors import InputError
from rlbench.run.interrupts import follow_parent

MAX_MEMORY = 2e9  # bytes, beyond those that a process starts with
_GRACE = 1.0  # seconds for a process to say where it hangs
# A fork starts in milliseconds with everything imported, but only Linux has a safe one.
CAN_FORK = sys.platform == "linux"
_START_SECONDS = 30  # for a process that must import everything


class Outcome(NamedTuple):
    value: Any = None
    error: str = ""  # why there is no value
    is_refused: bool = False  # it raised an InputError
    seconds: float = 0.0


def run_apart(calls: Sequence[Callable[[], Any]], timeout: float, workers: int) -> list[Outcome]:
    own_modules()  # fills a cache that each fork would otherwise fill again
    waiting, outcomes = list(enumerate(calls))[::-1], {}
    running: dict[int, _Child] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                number, call = waiting.pop()
                running[number] = _Child(call, timeout)
            wait([child.pipe for child in running.values()], 0.05)
            for number, child in list(running.items()):
                if outcome := child.outcome():
                    outcomes[number] = outcome._replace(seconds=child.seconds)
                    running.pop(number).end()
    finally:
        for child in running.values():
            child.end()
    return [outcomes[number] for number in range(len(calls))]


class _Child:
    def __init__(self, call: Callable[[], Any], timeout: float) -> None:
        context = multiprocessing.get_context("fork") if CAN_FORK else get_context("loky")
        self.pipe: Connection
        self.pipe, theirs = context.Pipe(duplex=False)
        self._timeout, self._started = timeout, time.monotonic()
        task = call if CAN_FORK else cloudpickle.dumps(call)
        self._process = context.Process(target=_serve, args=(task, theirs, timeout, os.getpid()))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of threads
            self._process.start()
        theirs.close()
        self._memory_at_start = self._memory()

    def _memory(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self._process.pid).memory_info().rss)
        return 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def outcome(self) -> Outcome | None:
        """None while it is at work."""
        is_alive = self._process.is_alive()
        if self.pipe.poll():
            with suppress(EOFError, OSError):
                return self.pipe.recv()  # type: ignore[no-any-return]
            self._process.join(0.05)
        if not is_alive:
            code = self._process.exitcode or 0
            how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            return Outcome(error=f"It crashed, or ended Python itself ({how}).")
        if self.seconds > self._timeout + _GRACE + _START_SECONDS * (not CAN_FORK):
            return _too_slow(self._timeout, "")
        if self._memory() > self._memory_at_start + MAX_MEMORY:
            return Outcome(error=f"It took over {MAX_MEMORY / 1e9:g} GB of memory.")
        return None

    def end(self) -> None:
        if self._process.is_alive():
            with suppress(psutil.Error):
                process = psutil.Process(self._process.pid)
                for each in (*process.children(recursive=True), process):
                    with suppress(psutil.Error):
                        each.kill()
        self._process.join()
        self.pipe.close()


def _too_slow(timeout: float, where: str) -> Outcome:
    return Outcome(
        error=f"It was still running after {timeout:g} s{where}. Look for a loop that never "
        "ends, or raise timeout=."
    )


def _serve(call: Any, pipe: Connection, timeout: float, parent: int) -> None:
    follow_parent(parent)
    gc.freeze()  # collecting the parent's objects would copy all their pages
    os.environ["MPLBACKEND"] = "agg"  # a window would wait to be closed
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nothing, stream)
    sys.stdin = sys.stdout = sys.stderr = os.fdopen(nothing, "r+", errors="ignore")
    sending, main = threading.Lock(), threading.get_ident()

    def finish(outcome: Outcome) -> None:
        with sending:
            pipe.send(outcome)
            time.sleep(_GRACE)  # so that the parent can find and end what this process started
            os._exit(0)

    def give_up() -> None:
        frames = traceback.walk_stack(sys._current_frames()[main])
        lines = ((frame.f_code.co_filename, line) for frame, line in frames if _is_theirs(frame))
        places = (f", at {place(file, line, {file: lines_of(file)})}" for file, line in lines)
        finish(_too_slow(timeout, next(places, "")))

    def _is_theirs(frame: Any) -> bool:
        return frame not in callers and is_own_file(frame.f_code.co_filename)

    callers = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    threading.Timer(timeout, give_up).start()
    try:
        finish(Outcome((pickle.loads(call) if isinstance(call, bytes) else call)()))
    except InputError as error:
        finish(Outcome(error=str(error), is_refused=True))
    except BaseException as error:
        finish(
            Outcome(error=f"It stopped with {traceback.format_exception_only(error)[-1].strip()}")
        )
