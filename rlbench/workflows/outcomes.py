"""Writes an outcome to the file that a key such as `junit` names."""

from collections.abc import Callable
from pathlib import Path

from rlbench.errors import InputError


def write_outcome(key: str, path: Path, content: str | Callable[[Path], None] = "") -> None:
    """Called first with no content, it fails before any work and leaves no earlier outcome."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(path)
        else:
            path.write_text(content, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {key}={path}: {error.strerror}.") from None
