"""A table as a greedy policy, and its return in an environment that can only be played."""

import random
from collections.abc import Callable, Mapping
from contextlib import closing
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.measures import Measures
from rlbench.engine.seeding import seeding
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.errors import InputError

if TYPE_CHECKING:
    from rlbench.policy import Env


class TablePolicy:
    """Call it on an observation for the greedy action, and with `info` to honour its action mask.

    Ties are broken at random. On a finite MDP, an observation is a state's number, and a state's
    name gives the action's name. `table` is Q[s, a].
    """

    def __init__(self, problem: Problem, table: Floats, seed: int) -> None:
        self.table, self._problem, self._random = table, problem, random.Random(seed)
        self._first_action = int(problem.actions[0]) if isinstance(problem, Stepped) else 0
        self._best: dict[tuple[int, bytes], list[int]] = {}

    def playing_in(self, env: Env | None, training: Env | None = None) -> TablePolicy:
        """Gives `env` the statistics that the wrappers of the training environment gathered."""
        if env is not None and training is not None:
            from rlbench.envs.wrappers import copy_statistics

            copy_statistics(env, training)
        return self

    def __call__(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        s, mask, problem = self._state(observation), self._mask(info), self._problem
        key = s, b"" if mask is None else mask.tobytes()
        if key not in self._best:
            legal = np.flatnonzero(problem.legal[s] if mask is None else mask)
            q = np.nan_to_num(self.table[s, legal], nan=-np.inf)
            self._best[key] = legal[q == q.max(initial=-np.inf)].tolist() or [0]
        best = self._best[key]
        a = self._random.choice(best) if len(best) > 1 else best[0]
        if isinstance(observation, str) and not isinstance(problem, Stepped):
            if not problem.legal[s, a]:
                raise InputError(f"State {observation!r} has no actions, as episodes end there.")
            return problem.actions[problem.action_ids[s, a]]
        if isinstance(problem, Mdp):
            return int(np.argmax(problem.columns[s] == a))
        return self._first_action + a

    def values(self, observation: Any, info: Mapping[str, Any] | None = None) -> Floats:
        """Q(s, a) for every action; minus infinity for one that is not legal."""
        s, mask = self._state(observation), self._mask(info)
        if isinstance(self._problem, Mdp):
            return np.asarray(np.append(self.table[s], -np.inf)[self._problem.columns[s]])
        return np.where(True if mask is None else mask, self.table[s], -np.inf)

    def _mask(self, info: Mapping[str, Any] | None) -> Any:
        is_masked = info and isinstance(self._problem, Stepped) and self._problem.is_masked
        mask = info.get("action_mask") if info and is_masked else None
        return None if mask is None else np.asarray(mask, bool)

    def _state(self, observation: Any) -> int:
        problem = self._problem
        if isinstance(problem, Stepped) and problem.encode:
            return problem.encode(observation)
        if isinstance(observation, Integral) and 0 <= int(observation) < len(self.table):
            return int(observation)
        if isinstance(observation, str) and observation in problem.states:
            return problem.states.index(observation)
        raise InputError(
            f"There is no state {observation!r}. Give its name, or its number from 0 to "
            f"{len(self.table) - 1}."
        )


def sampled_return(
    measures: Measures,
    learned: Floats | Callable[[Any], Any],
    training: Env,
    seed: int,
    spent: int,
) -> tuple[float, int]:
    """The mean return of greedy episodes apart from training, and how many were cut short.

    `learned` is Q[s, a], its policy, or a function from an observation to an action from 0 up.
    """
    from rlbench.envs.wrappers import copy_statistics

    problem, stream = measures.problem, random.Random(f"evaluate {seed} {spent}")
    assert isinstance(problem, Stepped)
    returns, cut, first_action = list[float](), 0, int(problem.actions[0])
    with seeding(problem) as seeder, closing(seeder.make(seed)) as env:
        copy_statistics(env, training)
        act: Callable[[Any, Any], Any] = (
            learned
            if isinstance(learned, TablePolicy)
            else (lambda observation, _: learned(observation) + first_action)
            if callable(learned)
            else TablePolicy(problem, learned, stream.getrandbits(63))
        )
        # Where the cap is only our guess, one policy that loops up to it has cost enough.
        while len(returns) < measures.eval_episodes and not (cut and measures.is_open_ended):
            observation, info = (
                env.reset() if returns else seeder.start(env, stream.getrandbits(63))
            )
            returns.append(0.0)
            for _ in range(measures.eval_steps):
                action = act(observation, info) - first_action
                observation, r, terminated, truncated, info = env.step(action)
                returns[-1] += float(r)
                if terminated or truncated:
                    break
            else:
                cut += 1
    return sum(returns) / len(returns), cut
