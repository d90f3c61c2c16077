"""Where experience comes from: an outcome table, a log, or Python code.

Each world has `start(run)`, `move(run, a)`, `scripted_action(run)` and `allows(s, a)`, and is plain
data that compiled code can take. `run` is the record of the episode in progress.
"""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlbench.arrays import Bools, Floats, Ints
from rlbench.compiling import inlined, inlined_methods
from rlbench.engine.generators import seed_globals
from rlbench.engine.masks import Masks
from rlbench.engine.randomness import normal, uniform
from rlbench.engine.seeding import Seeder, seeding
from rlbench.envs.model import Log, Mdp, Problem, Stepped
from rlbench.envs.varying import Timeline

Move = tuple[int, float, bool, bool]  # s_next, r, terminated, truncated

FEW_OUTCOMES = 16
OUTCOME = np.dtype(
    [
        ("reward", "f8"),
        ("reward_sd", "f8"),
        ("next_state", "u4"),
        ("first", "u4"),
        ("count", "u4"),
        ("terminated", "?"),
        ("certain", "?"),
        ("even", "?"),  # many equally likely outcomes, which differ only in where they lead
    ],
    align=True,
)


@inlined
def _draw(thresholds: Floats, first: int, count: int, run: Any) -> int:
    """Bisect cumulative probabilities, without the branches that a processor would mispredict."""
    u = uniform(run)
    while count > 1:
        half = count // 2
        first += half * (u >= thresholds[first + half - 1])
        count -= half
    return first


@inlined_methods
class TableWorld(NamedTuple):
    """Samples an Mdp. A pair with one certain outcome holds it itself, which saves a look-up."""

    pairs: NDArray[np.void]  # [s, a]
    outcomes: NDArray[np.void]
    next_states: NDArray[np.uint32]  # of the outcomes again, which then fit the processor's cache
    thresholds: Floats
    starts: NDArray[np.uint32]  # unsigned, so that no index needs a test for being negative
    start_thresholds: Floats

    def start(self, run: Any) -> int:
        return int(self.starts[_draw(self.start_thresholds, 0, len(self.starts), run)] + 0)

    def move(self, run: Any, a: int) -> Move:
        return self.move_from(run, run.state, a)

    def move_from(self, run: Any, row: int, a: int) -> Move:
        pair = self.pairs[np.uint64(row), np.uint64(a)]
        if pair["certain"]:
            return int(pair["next_state"] + 0), pair["reward"], pair["terminated"], False
        if pair["even"]:
            s_next = self.next_states[pair["first"] + np.uint32(uniform(run) * pair["count"])]
            return int(s_next + 0), pair["reward"], pair["terminated"], False
        outcome = self.outcomes[_draw(self.thresholds, pair["first"] + 0, pair["count"] + 0, run)]
        r = outcome["reward"]
        if outcome["reward_sd"] > 0:
            r += outcome["reward_sd"] * normal(run)
        return int(outcome["next_state"] + 0), r, outcome["terminated"], False

    def scripted_action(self, run: Any) -> int:
        return -1

    def allows(self, s: int, a: int) -> bool:
        return True


@inlined_methods
class VaryingWorld(NamedTuple):
    """Samples the tables of a Timeline, which `stacked` holds one below the other."""

    stacked: TableWorld
    changes: Ints
    stride: int
    states: int

    def start(self, run: Any) -> int:
        self.turn_to(run, run.clock)
        return self.stacked.start(run)

    def move(self, run: Any, a: int) -> Move:
        move = self.stacked.move_from(run, run.row + run.state, a)
        self.turn_to(run, run.clock + run.steps + 1)
        return move

    def turn_to(self, run: Any, steps: int) -> None:
        """The table that is in force after so many steps."""
        place = run.index * self.stride
        for i in range(len(self.changes)):
            place += steps >= self.changes[i]
        run.row = place * self.states

    def scripted_action(self, run: Any) -> int:
        return -1

    def allows(self, s: int, a: int) -> bool:
        return True


@inlined_methods
class LogWorld(NamedTuple):
    """Replays a Log, actions included."""

    first_step: Ints
    state: Ints
    action: Ints
    reward: Floats
    last_state: Ints
    terminated: Bools

    def start(self, run: Any) -> int:
        s: int = self.state[self.first_step[run.episode]]
        return s

    def move(self, run: Any, a: int) -> Move:
        row = self.first_step[run.episode] + run.steps
        if a != self.action[row]:
            raise ValueError("a log can only replay its own actions: use env.epsilon_greedy")
        if row + 1 < self.first_step[run.episode + 1]:
            return self.state[row + 1], self.reward[row], False, False
        terminated = self.terminated[run.episode]
        return self.last_state[run.episode], self.reward[row], terminated, not terminated

    def scripted_action(self, run: Any) -> int:
        row = self.first_step[run.episode] + run.steps
        a: int = self.action[row] if row < self.first_step[run.episode + 1] else -1
        return a

    def allows(self, s: int, a: int) -> bool:
        return True


_REWARD, _CODE = 0, 1  # the code is 4 * state + 2 * truncated + terminated, or -1 for no reply


@inlined_methods
class PythonWorld(NamedTuple):
    """Calls back into Python for each step, so that only the environment runs uncompiled."""

    call_reset: Any
    call_step: Any
    reply: Floats
    legal: Bools

    def start(self, run: Any) -> int:
        self.call_reset(run.seed, run.episode)
        return self.take_reply()[0]

    def move(self, run: Any, a: int) -> Move:
        if not self.legal[run.state, a]:
            raise IndexError("env.step() was given an action that action_mask forbids")
        self.call_step(a)
        return self.take_reply()

    def take_reply(self) -> Move:
        code = int(self.reply[_CODE])
        if code < 0:
            raise InterruptedError
        self.reply[_CODE] = -1
        return code >> 2, self.reply[_REWARD], code & 1 != 0, code & 2 != 0

    def scripted_action(self, run: Any) -> int:
        return -1

    def allows(self, s: int, a: int) -> bool:
        allowed: bool = self.legal[s, a]
        return allowed


World = TableWorld | VaryingWorld | LogWorld | PythonWorld


@contextmanager
def open_world(
    problem: Problem, masks: Masks | None, made: list[Any], timeline: Timeline | None = None
) -> Iterator[World]:
    """`made` is kept holding the Gymnasium environment of the run in progress."""
    if isinstance(problem, Mdp):
        yield _table_world(problem)
    elif timeline:
        changes = np.array(timeline.problem.changes, np.int64)
        yield VaryingWorld(_stacked(timeline.tables), changes, timeline.stride, len(problem.states))
    elif isinstance(problem, Log):
        yield LogWorld(*(getattr(problem, name) for name in LogWorld._fields))
    else:
        assert isinstance(problem, Stepped) and masks
        with seeding(problem) as seeder, _python_world(problem, seeder, masks, made) as world:
            yield world


@lru_cache(maxsize=4)
def _table_world(mdp: Mdp) -> TableWorld:
    return _stacked([mdp])


def _stacked(mdps: Sequence[Mdp]) -> TableWorld:
    """Of tables that have the same states, actions and start."""
    outcomes = np.zeros(sum(len(mdp.reward) for mdp in mdps), OUTCOME)
    for name in ("reward", "reward_sd", "next_state", "terminated"):
        outcomes[name] = np.concatenate([getattr(mdp, name) for mdp in mdps])
    count = np.concatenate([np.diff(mdp.first_outcome) for mdp in mdps])
    first = count.cumsum() - count
    pairs = outcomes[np.minimum(first, len(outcomes) - 1)]
    pairs["first"], pairs["count"] = first, count
    pairs["certain"] = (count == 1) & (pairs["reward_sd"] == 0)
    if count.max() > FEW_OUTCOMES:
        chances = np.concatenate([mdp.probability for mdp in mdps])
        pair, is_odd = np.arange(len(count)).repeat(count), outcomes["reward_sd"] > 0
        for column in (chances, outcomes["reward"], outcomes["terminated"]):
            is_odd |= column != column[first[pair]]
        pairs["even"] = (count > FEW_OUTCOMES) & (np.bincount(pair, is_odd, len(count)) == 0)
    start = mdps[0].start
    starts = np.flatnonzero(start)
    return TableWorld(
        pairs.reshape(-1, mdps[0].action_ids.shape[1]),
        outcomes,
        outcomes["next_state"].copy(),
        np.concatenate([_thresholds(mdp) for mdp in mdps]),
        starts.astype(np.uint32),
        np.cumsum(start[starts]),
    )


def _thresholds(mdp: Mdp) -> Floats:
    """The cumulative probabilities of each pair's outcomes."""
    running, first = np.concatenate([[0], mdp.probability.cumsum()]), mdp.first_outcome
    return np.asarray(running[1:] - running[first[:-1]].repeat(first[1:] - first[:-1]))


@contextmanager
def _python_world(
    problem: Stepped, seeder: Seeder, masks: Masks, made: list[Any]
) -> Iterator[PythonWorld]:
    encode, is_masked, known = problem.encode, problem.is_masked, masks.hidden
    assert encode is not None
    reply = np.array([0.0, -1.0])
    slots: Any = reply.data  # quicker to assign to than the array
    env: Any = None
    # An exception cannot cross compiled code. The missing reply stops it, and we raise this.
    raised: BaseException = KeyboardInterrupt()

    def reset(seed: int, episode: int) -> None:
        nonlocal env, raised
        try:
            if episode == 0:  # a new environment, so that nothing carries over between seeds
                if env is not None:
                    env.close()
                seed_globals(seed)  # for a user's function, even if the environment has no use
                env = seeder.make(seed)
                made[:] = [env]
                masks.forget()
            observation, info = env.reset() if episode else seeder.start(env, seed)
            s = encode(observation)
            if is_masked and ("action_mask" in info or known):
                masks.see(s, info.get("action_mask"))
            slots[_CODE] = 4 * s
        except BaseException as error:
            raised = error

    def step(a: int) -> None:
        nonlocal raised
        try:
            observation, r, terminated, truncated, info = env.step(a)
            s = encode(observation)
            if is_masked and not terminated and ("action_mask" in info or known):
                mask = info.get("action_mask")
                if not truncated or np.any(mask):
                    masks.see(s, mask)
            slots[_REWARD] = float(r)
            slots[_CODE] = 4 * s + (1 if terminated else 2 if truncated else 0)
        except BaseException as error:
            raised = error

    whole = ctypes.c_int64
    try:
        calls = ctypes.CFUNCTYPE(None, whole, whole)(reset), ctypes.CFUNCTYPE(None, whole)(step)
        yield PythonWorld(*calls, reply, masks.legal)
    except InterruptedError:
        raise raised from None
    finally:
        if env is not None:
            env.close()
