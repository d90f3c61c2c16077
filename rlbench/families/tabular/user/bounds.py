"""The two places where numba's bounds checks miss an index, which would then crash Python."""

from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

from rlbench.engine.user.snapshot import Snapshot


def checking_bounds(snapshot: Snapshot) -> AbstractContextManager[Any]:
    """Compile the user's function inside this."""
    if "flat" in snapshot.attributes:
        raise TypeError("numba does not check the indices of .flat, so use .ravel()")

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, compiling: Any) -> None:
            # A lambda that is passed on is compiled apart, without its caller's options.
            dispatcher = compiling.data["dispatcher"]
            if dispatcher.py_func.__code__.co_filename in snapshot.sources:
                dispatcher.targetoptions["boundscheck"] = True

        def on_end(self, compiling: Any) -> None:
            pass

    return event.install_listener("numba:compile", Listener())  # type: ignore[no-any-return]
