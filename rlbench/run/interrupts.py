"""Makes Ctrl-C prompt and quiet, whatever is running, and leaves no worker behind."""

import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def interruptible(at_once: bool = True) -> Iterator[None]:
    """Ends in KeyboardInterrupt if Ctrl-C was pressed, even where that was swallowed.

    Python prints and drops an exception in a callback from machine code, which is where the
    compiler and a stepped environment spend their time. Without `at_once`, it lets the block end.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    usual_hook, is_pressed = sys.unraisablehook, False

    def on_signal(*_: Any) -> None:
        nonlocal is_pressed
        is_pressed = True
        if at_once:
            raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGINT, on_signal)
        sys.unraisablehook = lambda dropped: None if is_pressed else usual_hook(dropped)
        yield
    finally:
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if is_pressed:
            raise KeyboardInterrupt from None


def in_thread[T](call: Callable[[], T]) -> T:
    """Machine code never looks for Ctrl-C, so it runs in a thread while this one waits."""
    outcome: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()

    def run() -> None:
        try:
            outcome.put((call(), None))
        except BaseException as error:
            outcome.put((None, error))

    threading.Thread(target=run, daemon=True).start()
    while True:
        try:
            result, error = outcome.get(timeout=0.1)  # on Windows, only this lets Ctrl-C in
        except queue.Empty:
            continue
        if error:
            raise error
        return result  # type: ignore[no-any-return]


@contextmanager
def deaf_children() -> Iterator[None]:
    """Processes started in here never see the terminal's Ctrl-C. It is for their parent."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    resource_tracker.ensure_running()  # starting these can unblock the signal
    loky_tracker.ensure_running()
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def follow_parent(parent: int) -> None:
    """Run in a worker, so that it ends when its parent does, even if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # which keeps giving the id of a dead parent
        threading.Thread(target=watch, daemon=True).start()
