"""Finds a table or a policy in whatever a training function returns."""

import re
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Discrete

from rlbench.arrays import Floats
from rlbench.envs.observations import Encoder, discrete_states
from rlbench.errors import InputError
from rlbench.families.training_function.models import as_function

Act = Callable[[Any], int]

_ATTRIBUTE = re.compile(r"_?([qv]_?[\dab]?(_?(table|values|function))?|policy|pi)", re.I)


class Kind(Enum):
    Q = "action values"
    V = "state values"
    POLICY = "a policy"  # as a table of actions or of their probabilities
    FUNCTION = "a function from an observation to an action"


class Reader:
    """Tables come by state, in the order of `discrete_states`, and by the environment's action."""

    def __init__(self, observations: Space[Any], actions: int) -> None:
        self._states, self._actions = 0, actions
        self.encode: Encoder | None = None
        with suppress(InputError):  # a table of continuous observations means nothing to us
            names, self.encode = discrete_states(observations, "")
            self._states = names.size
        self._may_be_larger = isinstance(observations, Discrete) and observations.start == 0

    def kind_of(self, returned: Any, seems_to_predict: bool) -> Kind | None:
        """A vector of zeros could be values or actions, so only a hint can settle it."""
        tables = list(self.tables(returned))
        vectors = [table for table in tables if table.ndim == 1]
        if seems_to_predict and vectors:
            return Kind.V
        if any(table.ndim == 2 and not _holds_probabilities(table) for table in tables):
            return Kind.Q
        telling = [vector for vector in vectors if np.asarray(vector).any()]
        if len(tables) > len(vectors) or any(map(self._holds_actions, telling)):
            return Kind.POLICY
        if any(_functions(returned)):
            return Kind.FUNCTION
        return Kind.V if telling else None

    def places_of(self, returned: Any, kind: Kind, has_two_tables: bool) -> tuple[int, ...]:
        """Which of its parts hold that. In a longer run, a list of returns may look like V."""
        hint = kind == Kind.V
        parts = enumerate(_parts(returned))
        places = [place for place, part in parts if self._kind_of_part(part, hint) == kind]
        return tuple(places[: 1 + has_two_tables])

    def _kind_of_part(self, part: Any, seems_to_predict: bool) -> Kind | None:
        return self.kind_of(part, seems_to_predict) if len(_parts(part)) == 1 else None

    def read_at(self, returned: Any, kind: Kind, places: Sequence[int]) -> Floats | Act:
        """The mean of the tables in those places. What it yields may have another form."""
        parts = _parts(returned)
        if places and kind != Kind.FUNCTION:
            with suppress(ValueError, IndexError):
                return np.mean([np.asarray(self.read(parts[p], kind)) for p in places], axis=0)
        return self.read(returned, kind)

    def read(self, returned: Any, kind: Kind) -> Floats | Act:
        """V[s], or Q[s, a], or for a policy any table whose greedy policy it is."""
        if kind == Kind.FUNCTION:
            for function in _functions(returned):
                return partial(self._act, function)
        else:
            tables = list(self.tables(returned))
            vectors = [table for table in tables if table.ndim == 1]
            wide = sorted((table for table in tables if table.ndim == 2), key=_holds_probabilities)
            for vector in filter(self._holds_actions, vectors) if kind == Kind.POLICY else ():
                wide.append(np.ma.filled(vector[:, None] == range(self._actions), False))
            for table in vectors if kind == Kind.V else wide:
                return np.array(table, float)
        raise ValueError(f"it returned {described(returned)}, in place of {kind.value}")

    def _act(self, function: Callable[[Any], Any], observation: Any) -> int:
        """It may give an action, or a number for each action, such as its value."""
        answer = function(observation)
        choice = _numbers(answer[0] if isinstance(answer, tuple) else answer).ravel()
        if len(choice) == self._actions > 1:
            return int(choice.argmax())
        if len(choice) != 1 or choice[0] not in range(self._actions):
            raise ValueError(f"the policy that it returned gave {answer!r}, which is no action")
        return int(choice[0])

    def _holds_actions(self, vector: Floats) -> bool:
        return bool(np.isin(np.ma.compressed(vector), np.arange(self._actions)).all())

    def tables(self, returned: Any) -> Iterator[Floats]:
        """What a dict leaves out holds its default, and is masked."""
        for part in _parts(returned) if self.encode else ():
            with suppress(TypeError, ValueError, LookupError):
                yield self._from_dict(part) if isinstance(part, Mapping) else self._shaped(part)

    def _shaped(self, part: Any) -> Floats:
        """A grid or a tuple of observations may have an axis for each coordinate."""
        table, states, actions = _numbers(part), self._states, self._actions
        if table.ndim > 1 and table.shape[-1] == actions:
            if table.size == states * actions:
                return table.reshape(states, actions)
            if table.ndim == 2 and len(table) > states and self._may_be_larger:
                return table[:states]
        return table.reshape(states)

    def _from_dict(self, part: Mapping[Any, Any]) -> Floats:
        """By state, or by state and action. A key of None or text stands for the end."""
        assert self.encode
        items = [(key, value) for key, value in part.items() if not isinstance(key, str | None)]
        key, value = items[0]
        try:
            self.encode(key)
            by_pair = False
        except InputError:
            by_pair = True
        is_wide = by_pair or isinstance(value, Mapping) or np.ndim(value) > 0
        cells = np.zeros((self._states, self._actions)[: 1 + is_wide])
        unknown = np.ones(cells.shape, bool)

        def put(where: Any, value: Any) -> None:
            if isinstance(value, Mapping):
                cells[where] = _default(value)
                cells[where, list(value)] = list(value.values())
            else:
                cells[where] = value

        put(slice(None), _default(part))
        for key, value in items:
            where = (
                self.encode(key[0] if len(key) == 2 else key[:-1]) if by_pair else self.encode(key)
            )
            put((where, key[-1]) if by_pair else where, value)
            unknown[where] = False
        return np.ma.MaskedArray(cells, unknown)


def _default(table: Mapping[Any, Any]) -> Any:
    return (getattr(table, "default_factory", None) or float)()


def _numbers(value: Any) -> Floats:
    return np.array(value.detach().cpu().numpy() if hasattr(value, "detach") else value, float)


def _parts(returned: Any) -> list[Any]:
    """Itself, and what it holds: as in `Q, rewards`, in `{"Q": Q}`, or in an agent's `Q`."""
    if isinstance(returned, tuple):
        return [part for each in returned for part in _parts(each)]
    named = returned if isinstance(returned, Mapping) else getattr(returned, "__dict__", {})
    names = [name for name in named if isinstance(name, str) and _ATTRIBUTE.fullmatch(name)]
    return [returned, *(named[name] for name in names)]


def _functions(returned: Any) -> Iterator[Callable[[Any], Any]]:
    return filter(None, map(as_function, _parts(returned)))


def _holds_probabilities(table: Floats) -> bool:
    rows = np.asarray(table)[~np.ma.getmaskarray(table).all(axis=1)]
    return bool((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1))


def described(returned: Any) -> str:
    if returned is None:
        return "nothing"
    if isinstance(returned, tuple):
        return f"({', '.join(map(described, returned[:5]))})"
    if isinstance(returned, Mapping) and returned:
        key, value = next(iter(returned.items()))
        return f"a dict with keys such as {reprlib.repr(key)}, each holding {described(value)}"
    shape = f" of shape {returned.shape}" if isinstance(returned, np.ndarray) else ""
    return f"{'an array' if shape else 'a ' + type(returned).__name__}{shape}"
