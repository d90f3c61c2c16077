"""A learner's first table, from a CSV of `state[,action],value` or from a dict."""

import dataclasses
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Bools, Floats, Ints
from rlbench.envs.entries import flat_entries, no_such_action, positions, repeats, without_steps
from rlbench.envs.horizon import at_every_step
from rlbench.envs.model import Log, Mdp, Problem
from rlbench.envs.options import as_name
from rlbench.envs.tables import check_size, every_action
from rlbench.errors import InputError, suggest

LARGEST = 1e12

log = logging.getLogger(__name__)


class _Rows(NamedTuple):
    """`state` and `action` are indices into the names. The action -1 stands for all of them."""

    states: Sequence[str]
    state: Ints
    actions: Sequence[str]
    action: Ints
    value: Floats
    place: Callable[[int], str]

    def first(self, among: Bools, cause: Callable[[int], str]) -> str:
        row = int(among.argmax())
        return f"{self.place(row)}: {cause(row)}" if among[row] else ""

    def refuse(self, wrong: Bools, cause: Callable[[int], str]) -> None:
        if fault := self.first(wrong, cause):
            raise InputError(fault)

    def warn(self, doubtful: Bools, cause: Callable[[int], str]) -> None:
        if doubt := self.first(doubtful, cause):
            log.warning("Warning: %s", doubt)


def initial_values(source: Any, problem: Problem, by_action: bool) -> tuple[Problem, Floats]:
    """Q[s, a] or V[s], with 0 for what is left out, and the problem that the table is for.

    That is the one given, except that a log gains the actions which only the table names.
    """
    rows = _dict_rows(source, problem) if isinstance(source, Mapping) else _file_rows(source)
    if not by_action:
        cause = "a prediction method learns V, so it needs values of states, not of actions."
        rows.refuse(rows.action >= 0, lambda _: cause)
    rows.refuse(
        repeats(rows.state * (len(rows.actions) + 1) + rows.action),
        lambda row: f"state {rows.states[rows.state[row]]!r} already has this value.",
    )
    if isinstance(problem, Log):
        problem = _with_actions(problem, rows)
    if unrolled := without_steps(problem, rows.states):
        plain, horizon = unrolled
        table = at_every_step(plain, _table(rows, plain), horizon)
    else:
        table = _table(rows, problem)
    return problem, table if by_action else table[:, 0]


def _table(rows: _Rows, problem: Problem) -> Floats:
    state = positions(rows.states, problem.states)[rows.state]

    def unknown_state(row: int) -> str:
        name = rows.states[rows.state[row]]
        return f"there is no state {name!r}. {suggest(name, problem.states)}"

    # An exercise's table may list states that its few episodes never visit.
    if not isinstance(problem, Log) or (state < 0).all():
        rows.refuse(state < 0, unknown_state)
    used = (state >= 0) & (problem.action_counts[state] > 0)
    rows.warn(
        ~used & (rows.value != 0),
        lambda row: (
            f"no episode goes on from {rows.states[rows.state[row]]!r}, so its value is not used."
        ),
    )
    table, is_pair = np.zeros(problem.legal.shape), rows.action >= 0
    table[state[used & ~is_pair]] = rows.value[used & ~is_pair, None]
    action = np.append(positions(rows.actions, problem.actions), -1)[rows.action]
    entries = flat_entries(problem, state, action)
    rows.refuse(
        used & is_pair & (entries < 0),
        lambda row: no_such_action(problem, state[row], rows.actions[rows.action[row]]),
    )
    table.flat[entries[used & is_pair]] = rows.value[used & is_pair]
    return table


def _with_actions(problem: Log, rows: _Rows) -> Log:
    """An action that was never taken still counts in a maximum over Q."""
    actions = tuple(dict.fromkeys([*problem.actions, *rows.actions]))
    if not (added := actions[len(problem.actions) :]):
        return problem
    check_size(len(problem.states), len(actions), "With the actions of init, the log")
    rows.warn(
        rows.action == rows.actions.index(added[0]),
        lambda _: f"the log never takes {added[0]!r}, so it counts as a further action.",
    )
    action_ids = every_action(problem.action_counts > 0, len(actions))
    return dataclasses.replace(problem, actions=actions, action_ids=action_ids)


def _file_rows(path: str) -> _Rows:
    from rlbench.envs.sheet import Sheet  # pyarrow is slow to import

    sheet = Sheet(path, ("state", "value"), optional=("action",))
    states, (state,) = sheet.names("state")
    actions, action = sheet.actions() if sheet.has("action") else ((), np.full(sheet.rows, -1))
    value = sheet.numbers("value", -LARGEST, LARGEST)
    return _Rows(states, state, actions, action, value, sheet.place)


def _dict_rows(given: Mapping[str, Any], problem: Problem) -> _Rows:
    if isinstance(problem, Mdp):
        given = _by_name(given, problem)
    if not (rows := list(_flattened(given, problem))):
        raise InputError("init is an empty table.")
    for name, _, value in rows:
        if not (isinstance(value, Real) and abs(float(value)) <= LARGEST):
            raise InputError(
                f"init: the value of {name!r} must be a number from {-LARGEST:g} to "
                f"{LARGEST:g}, not {value!r}."
            )
    state_names, action_names, values = zip(*rows, strict=True)
    states = list(dict.fromkeys(state_names))
    actions = [name for name in dict.fromkeys(action_names) if name is not None]
    state, action = positions(state_names, states), positions(action_names, actions)
    return _Rows(states, state, actions, action, np.array(values, float), lambda _: "init")


def _by_name(given: Mapping[str, Any], mdp: Mdp) -> Mapping[str, Any]:
    """Where states have names, numbers are those that a training function sees."""
    is_number = re.compile(r"[0-9]+(_[0-9]+)?").fullmatch
    if not all(map(is_number, given)) or any(name[:1].isdigit() for name in mdp.states):
        return given
    named: dict[str, Any] = {}
    for key, value in given.items():
        s, *a = map(int, key.split("_"))
        if s >= len(mdp.states):
            raise InputError(
                f"init: there is no state {s}. They run from 0 to {len(mdp.states) - 1}."
            )
        value = {a[0]: value} if a else dict(enumerate(value)) if isinstance(value, list) else value
        if isinstance(value, Mapping):
            actions = {str(a): mdp.actions[i] for a, i in enumerate(mdp.action_ids[s]) if i >= 0}
            renamed = {actions.get(str(a), a): each for a, each in value.items()}
            value = named.get(mdp.states[s], {}) | renamed
        named[mdp.states[s]] = value
    return named


def _flattened(given: Mapping[str, Any], problem: Problem) -> Iterator[tuple[str, str | None, Any]]:
    """State, action and value. A key (s, a) has become the text `s_a` by now."""
    plain = (without_steps(problem, ()) or (problem,))[0]
    states, actions = {*problem.states, *plain.states}, set(problem.actions)
    for key, value in given.items():
        name = as_name(key)
        if isinstance(value, Mapping):
            yield from ((name, as_name(action), each) for action, each in value.items())
        elif isinstance(value, list):
            if len(value) != len(problem.actions):
                raise InputError(
                    f"init: {name!r} has {len(value)} values, and needs one for each action: "
                    f"{', '.join(problem.actions)}. A dict of actions may give fewer."
                )
            yield from zip([name] * len(value), problem.actions, value, strict=True)
        elif name in states:
            yield name, None, value
        else:
            cuts = [(name[:k], name[k + 1 :]) for k, mark in enumerate(name) if mark == "_"]
            likely = [cut for cut in cuts if cut[0] in states or cut[1] in actions]
            likely.sort(key=lambda cut: (cut[0] not in states, cut[1] not in actions))
            yield *(likely[0] if likely else (name, None)), value
