"""The error that bad input raises, and help with wording it."""

import difflib
import textwrap
from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage or input. The command line prints the message alone and exits with status 2."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows. The fault is in the input, so rlbench's own lines would not help."""
        return [f"InputError: {self}"]


class UnknownEnvironment(InputError):
    """An id that Gymnasium does not know. `known` holds the ids that it does."""

    def __init__(self, message: str, known: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.known = known


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest valid choice. If none is near: `otherwise`, or a list."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    with_zeros = word.lower().replace("o", "0")  # tdo is as near to tdc as to td0
    meant = with_zeros if with_zeros in by_lower_case else word.lower()
    nearest = difflib.get_close_matches(meant, by_lower_case, n=1)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]}?"
    names = list(by_lower_case.values())
    shown = textwrap.shorten(", ".join(names[:100]) + ".", 300, placeholder=" ...")
    return otherwise or f"Choose from: {shown}"


class RunError(RuntimeError):
    """Work stopped part-way, with no fault in the input. The command line exits with status 1."""
