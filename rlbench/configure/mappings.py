"""Values that map names to numbers, such as `env.start={A:0.5,B:0.5}`."""

import re
from collections.abc import Mapping
from typing import Any

from rlbench.engine.keys import spelled
from rlbench.errors import InputError
from rlbench.sources import digest

MAPPING_KEYS = {"env.start", "env.cells", "init"}
_LONGEST = 48  # characters, as a value stands in every row of its tables


def parse_states(key: str, text: str) -> list[Any]:
    """The values of `{A:0.5,B:0.5}` and `[A,B]`. Hydra's grammar would read the state 007 as 7."""
    if not re.fullmatch(r"(\{[^{}]*\}|\[[^][]*\])(,\s*(\{[^{}]*\}|\[[^][]*\]))*", text):
        raise InputError(f"Cannot read {key}={text}. Write {{A:0.5,B:0.5}} or [A,B].")
    values: list[Any] = []
    for group in re.findall(r"\{[^{}]*\}|\[[^][]*\]", text):
        items = re.findall(r"""(?:"[^"]*"|'[^']*'|[^,])+""", group[1:-1])
        if group[0] == "[":
            values.append(list(map(_unquoted, items)))
            continue
        pairs = [item.rpartition(":") for item in items]
        values.append({_unquoted(name): number_or_text(number) for name, _, number in pairs})
        if len(values[-1]) < len(pairs) or "" in values[-1]:
            raise InputError(f"{key}={group} must give each state once, as in {{A:0.5,B:0.5}}.")
    return values


def _unquoted(name: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", name.strip())


def number_or_text(text: str) -> float | str:
    """A fraction stays text, as it does in Hydra."""
    try:
        return float(text)
    except ValueError:
        return text.strip()


def with_text_keys(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    """As a manifest gives it back. A tuple is named as Gymnasium's states are, like `14_10_0`."""

    def name(key: Any) -> str:
        if isinstance(key, tuple):
            return "_".join(map(name, key))
        return str(int(key) if isinstance(key, bool) else key)

    return {name(key): value for key, value in mapping.items()}


def abridged_mapping(mapping: Mapping[str, Any]) -> str:
    """As it is typed or, if that is long, its start and a hash of the whole."""
    text = _typed(mapping)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 12]}...}} {digest(text)[:8]}"


def _typed(value: Any) -> str:
    if not isinstance(value, Mapping):
        return spelled(value)
    return "{" + ",".join(f"{key}:{_typed(each)}" for key, each in value.items()) + "}"
