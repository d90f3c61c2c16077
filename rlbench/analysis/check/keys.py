"""The keys that a check takes."""

from collections.abc import Mapping
from typing import Any

from rlbench.engine.keys import MAX_RUNS, OPTION_KEYS, Key, checked, flag, optional, text, whole
from rlbench.errors import InputError, suggest
from rlbench.families import FAMILIES


def _names(value: Any) -> list[str]:
    return list(map(text, value if isinstance(value, list | tuple) else [value]))


SLOW_SEEDS = {each.check_seeds: ", ".join(each.kinds) for each in FAMILIES if each.check_seeds}
KEYS = {
    "exact": Key(flag, "true fails on anything but identical"),
    "seeds": Key(optional(whole(1, MAX_RUNS)), "rerun only so many of each setting's seeds"),
    **{
        key: Key(optional(whole(0, MAX_RUNS)), f"the same for {kinds} alone; 0 leaves it out")
        for key, kinds in SLOW_SEEDS.items()
    },
    "algo": Key(optional(_names), "rerun only the settings of these algorithms"),
    "results": Key(text, "the folder that `report` wrote; by default results"),
    "junit": Key(optional(text), "a file for the outcome as JUnit XML"),
    "markdown": Key(optional(text), "a file for a summary in Markdown"),
    **{
        key: Key(optional(OPTION_KEYS[key].check), OPTION_KEYS[key].meaning)
        for key in ("n_jobs", "backend", "progress")
    },
}
_DEFAULTS = dict.fromkeys(KEYS) | {"exact": False, "results": "results"}


def completed(given: Mapping[str, Any]) -> dict[str, Any]:
    for key in given.keys() - KEYS.keys():
        hint = suggest({"out": "results"}.get(key, key), KEYS)
        raise InputError(f"check reruns what is stored, and does not take {key}. {hint}")
    return {key: checked(key, value, KEYS) for key, value in {**_DEFAULTS, **given}.items()}
