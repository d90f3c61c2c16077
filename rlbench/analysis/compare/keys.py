"""The keys that only `compare` takes."""

import dataclasses
from dataclasses import dataclass

from rlbench.configure.request import Request
from rlbench.engine.keys import MAX_RUNS, Key, checked, one_of, text, whole
from rlbench.engine.quantities import COSTLY, split
from rlbench.errors import InputError

COMPARE_KEYS = {
    "score": Key(text, "a column of runs.csv; by default the mean error or return of a run"),
    "better": Key(one_of("higher", "lower"), "higher or lower, for a score that could be either"),
    "by": Key(text, "keys whose values are compared like algorithms, rather than tuned"),
    "tuning_seeds": Key(whole(2, MAX_RUNS), "seeds for each setting tried; by default as `seeds`"),
}


@dataclass(frozen=True)
class Rules:
    score: str | None
    better: str | None
    tuning_seeds: int | None
    by: list[str]


def split_rules(request: Request) -> tuple[Rules, Request]:
    """The rest of the request is a sweep's."""
    given = {}
    for name in COMPARE_KEYS:
        values = [value for value in request.values.get(name, []) if value is not None]
        if name != "by" and len(values) > 1:
            raise InputError(f"{name} takes one value; it cannot be swept.")
        given[name] = [checked(name, value, COMPARE_KEYS) for value in values]
    by = given.pop("by")
    rest = {key: values for key, values in request.values.items() if key not in COMPARE_KEYS}
    rules = Rules(by=by, **{name: (*values, None)[0] for name, values in given.items()})
    span, metric = split(rules.score or "")
    if span and metric in COSTLY and rules.score != "final_eval_return":
        rest.setdefault("measure", [[metric]])
    return rules, dataclasses.replace(
        request, values=rest, command_keys=tuple(COMPARE_KEYS), is_contest=True
    )
