"""An MDP from arrays of transition probabilities and rewards, laid out as in pymdptoolbox."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse

from rlbench.arrays import Floats, Ints
from rlbench.envs import model
from rlbench.envs.options import MAX_REWARD, as_name
from rlbench.envs.starts import starting_at
from rlbench.envs.tables import SUM_TOLERANCE, absorbing, check_size, pack
from rlbench.errors import InputError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Mdp(model.Mdp):
    """A finite MDP to give as `env=`. Make one with `Mdp.from_arrays`."""

    name: str

    def __repr__(self) -> str:
        return self.name

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        *,
        start: Any = None,
        states: Iterable[Any] | None = None,
        actions: Iterable[Any] | None = None,
        name: str = "arrays",
    ) -> Mdp:
        """P is [action, state, next]: an array, or a list of dense or sparse matrices.

        R is [state, action], [state], or like P. Episodes end on entering a state that only leads
        to itself, without reward. They start in any other, unless `start` gives a state, a dict of
        probabilities, or a probability for each state. `states` and `actions` are names.
        """
        matrices = _matrices(P, "P")
        size, width = _shape_of(matrices)
        check_size(size, width, "P")
        parts = [sparse.coo_array(matrix) for matrix in matrices]
        action = np.repeat(np.arange(width), [part.nnz for part in parts])
        state, next_state = np.hstack([part.coords for part in parts]).astype(np.int64)
        chance = np.concatenate([part.data for part in parts])
        state, action, next_state, chance = (
            column[chance != 0] for column in (state, action, next_state, chance)
        )
        chance = _normalised(chance, state, action, size, width)
        reward = _rewards(R, state, action, next_state, size, width)
        ends = absorbing(size, state, next_state, reward != 0)
        starts = ends if ends.all() else ~ends
        plain = pack(
            states=_names(states, size, "states"),
            actions=_names(actions, width, "actions"),
            start=starts / starts.sum(),
            state=state,
            action=action,
            next_state=next_state,
            probability=chance,
            reward=reward,
            terminated=ends[next_state],
        )
        mdp = cls(name=str(name), **{f.name: getattr(plain, f.name) for f in fields(plain)})
        if not isinstance(start, Mapping) and np.ndim(start):
            if len(start) != size:
                raise InputError(f"start has {len(start)} probabilities, and P has {size} states.")
            start = dict(zip(mdp.states, start, strict=True))
        return mdp if start is None else starting_at(mdp, start, name)


def given_mdp(source: Mdp) -> model.Mdp:
    """The builder of `env=Mdp.from_arrays(...)`."""
    if not isinstance(source, Mdp):
        raise InputError("From Python, give env=rlbench.Mdp.from_arrays(P, R).")
    return source


def _matrices(given: Any, name: str) -> list[Any]:
    """One for each action, or a single array of fewer dimensions."""
    try:
        if isinstance(given, np.ndarray) and given.dtype == object:
            given = list(given)
        is_list = isinstance(given, Sequence) and len(given) > 0
        dimensions = 1 + np.ndim(given[0]) if is_list else np.ndim(given)
        return [_matrix(each) for each in (given if dimensions > 2 else [given])]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers, in rows of equal length: {error}") from None


def _matrix(given: Any) -> Any:
    make: Any = sparse.csr_array if sparse.issparse(given) else np.asarray
    return make(given, dtype=float)


def _shape_of(matrices: list[Any]) -> tuple[int, int]:
    """The numbers of states and of actions."""
    size = matrices[0].shape[-1] if matrices[0].ndim else 0
    for a, matrix in enumerate(matrices):
        if not size or matrix.shape != (size, size):
            is_swapped = matrix.ndim == 2 and len(matrices) == size
            raise InputError(
                "P must be [action, state, next], with a square matrix of one size for each "
                f"action, but P[{a}] has the shape {matrix.shape}."
                + " For [state, action, next], give np.swapaxes(P, 0, 1)."
                * is_swapped
            )
    return size, len(matrices)


def _normalised(chance: Floats, state: Ints, action: Ints, size: int, width: int) -> Floats:
    if len(wrong := np.flatnonzero(~(chance > 0))):
        k = wrong[0]
        raise InputError(
            f"P[{action[k]}][{state[k]}] holds {chance[k]:g}, which is no probability."
        )
    pair = action * size + state
    total = np.bincount(pair, chance, size * width)
    if len(wrong := np.flatnonzero(np.abs(total - 1) > SUM_TOLERANCE)):
        a, s = divmod(wrong[0], size)
        raise InputError(
            f"P[{a}][{s}], for action {a} in state {s}, sums to {total[wrong[0]]:.6g}, not 1."
            + " A state that ends episodes leads to itself, without reward." * (not total[wrong[0]])
        )
    return np.asarray(chance / total[pair])


def _rewards(R: Any, state: Ints, action: Ints, next_state: Ints, size: int, width: int) -> Floats:
    matrices = _matrices(R, "R")
    shapes, first = [matrix.shape for matrix in matrices], matrices[0]
    if shapes == [(size, size)] * width and shapes != [(size, width)]:
        edges = action.searchsorted(np.arange(1, width))
        places = zip(matrices, np.split(state, edges), np.split(next_state, edges), strict=True)
        reward = np.concatenate([matrix[s, s_next] for matrix, s, s_next in places])
    elif shapes == [(size, width)]:
        reward = first[state, action]
    elif shapes in ([(size,)], [(size, 1)]):
        reward = sparse.coo_array(first).toarray().ravel()[state]
    else:
        raise InputError(
            f"R must be [state, action], [state] or like P: of the shape ({size}, {width}), "
            f"({size},) or ({width}, {size}, {size}), not "
            f"{(len(shapes), *shapes[-1]) if len(shapes) > 1 else shapes[0]}."
        )
    if len(wrong := np.flatnonzero(~(np.abs(reward) <= MAX_REWARD))):
        k = wrong[0]
        raise InputError(
            f"R gives {reward[k]:g} for action {action[k]} in state {state[k]}. "
            f"A reward is a number of size {MAX_REWARD:g} at most."
        )
    return np.asarray(reward)


def _names(given: Iterable[Any] | None, count: int, kind: str) -> tuple[str, ...]:
    given = range(count) if given is None else given
    names = tuple(map(as_name, given)) if np.iterable(given) else ()
    if len(names) != count or len(set(names)) != count:
        raise InputError(f"{kind} must be {count:,} different names, as P has so many {kind}.")
    return names
