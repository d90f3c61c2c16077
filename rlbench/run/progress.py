"""A progress bar that appears only once work has gone on for a while."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from tqdm import tqdm

QUIET_SECONDS = 1.5


@contextmanager
def progress(total: int, enabled: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of runs finished."""
    finished, stop = [0], threading.Event()

    def show() -> None:
        if stop.wait(QUIET_SECONDS):
            return
        # A thread of its own keeps the clock going through a long block. Logs get fewer lines.
        pause = 0.2 if sys.stderr.isatty() else 10
        with tqdm(total=total, initial=finished[0], unit=" runs", leave=False, smoothing=0) as bar:
            while not stop.wait(pause):
                bar.n = finished[0]
                bar.refresh()

    def advance(runs: int) -> None:
        finished[0] += runs

    thread = threading.Thread(target=show, daemon=True)
    if enabled:
        thread.start()
    try:
        yield advance
    finally:
        stop.set()
        if enabled:
            thread.join()
