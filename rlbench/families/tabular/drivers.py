"""The loops over seeds and episodes that call an algorithm and measure it.

Like the algorithms, these are plain functions that run either compiled or as they are.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined, inlined_methods
from rlbench.engine.meter import LATEST, LENGTH, Meter
from rlbench.families.tabular.borrowing import borrowed, local_record
from rlbench.families.tabular.simulator import Simulator

if TYPE_CHECKING:
    from rlbench.families.tabular.workspace import Tables

Driver = Callable[..., None]
FIRST_ACTION = LENGTH + 1  # the place of its metric


class Runs(NamedTuple):
    """What is done for each seed."""

    seeds: Ints
    memory: Floats
    fresh: Floats  # what the memory holds as a run begins
    tables: Tables
    finals: Floats  # [run, entry]: the flat table that it ends with
    halt: Floats  # another thread sets its one number to stop the runs


@inlined_methods
class Errors(NamedTuple):
    """Measures V against the truth, at a cost that follows the episode and not the table."""

    truth: Floats  # NaN for the states that do not count
    counted: int
    squares: Floats  # each state's squared error when last looked at
    watched: int  # a state whose estimate is a metric, or -1
    is_local: bool  # whether the method changes only the states of the episode
    running: Floats  # the sum of the squares, and the work since it was last counted in full

    def measure(
        self,
        tables: Any,
        now: int,
        states: Ints,
        sign: float,
        is_stale: bool,
        meter: Meter,
        run: Any,
    ) -> None:
        """After the episode that visited these states."""
        V, total = tables.scored(), self.running[0]
        if self.counted > 0:
            # A full count now and then keeps rounding from building up in the running one.
            self.running[1] += 4 * len(states) + 12
            is_stale = is_stale or self.running[1] >= len(V) or not self.is_local
            change = 0.0 if is_stale else self.change(V, states, sign)
            if is_stale or change < -total / 2:
                total, self.running[1] = self.total(V, sign), 0
            else:
                total += change
        self.running[0] = total
        self.read(V, total, sign, meter.tallies[run.index])

    def catch_up(self, tables: Any, until: int, sign: float, meter: Meter, run: Any) -> None:
        """V is about to change, and has stood since the last measurement, up to `until`."""

    def square(self, V: Floats, s: int, sign: float) -> float:
        error: float = 0.0 if math.isnan(self.truth[s]) else V[s] - sign * self.truth[s]
        return error * error

    def total(self, V: Floats, sign: float) -> float:
        total = 0.0
        for s in range(len(V)):
            self.squares[s] = self.square(V, s, sign)
            total += self.squares[s]
        return total

    def change(self, V: Floats, states: Ints, sign: float) -> float:
        change = 0.0
        for s in states:
            square = self.square(V, s, sign)
            change += square - self.squares[s]
            self.squares[s] = square
        return change

    def read(self, V: Floats, total: float, sign: float, tallies: Floats) -> None:
        m = 0
        if self.counted > 0:
            tallies[0, LATEST] = math.inf if math.isnan(total) else math.sqrt(total / self.counted)
            m = 1
        if self.watched >= 0:
            tallies[m, LATEST] = V[self.watched]
            if not math.isnan(self.truth[self.watched]):
                tallies[m + 1, LATEST] = self.square(V, self.watched, sign)


class Tape(NamedTuple):
    """Room for an episode or a piece of a stream, and how to produce it."""

    states: Ints
    actions: Ints
    rewards: Floats
    behavior: Floats
    flip_at: int  # rewards change sign after this much of the budget


@inlined
def _copy(target: Floats, source: Floats) -> None:
    for i in range(len(source)):  # a slice assignment compiles slowly
        target[i] = source[i]


@inlined
def _record(env: Simulator, tape: Tape) -> tuple[int, bool]:
    """Play on, until the episode ends or the tape is full. Gives the length, and `terminated`."""
    s, T = env.run.state, 0
    tape.states[0] = s
    while True:
        a = env.world.scripted_action(env.run)
        if a < 0:
            a = env.sample(tape.behavior, s)
        s, r, terminated, truncated = env.step(a)
        tape.actions[T], tape.rewards[T], tape.states[T + 1] = a, r, s
        T += 1
        if terminated or truncated or len(tape.rewards) == T:
            return T, terminated


def prediction_driver(learn: Callable[..., None]) -> Driver:
    def predict(
        runs: Runs,
        env: Simulator,
        V: Floats,
        arguments: tuple[Any, ...],
        meter: Meter,
        tape: Tape,
        errors: Errors,
    ) -> None:
        runs, env, V, arguments, meter = borrowed((runs, env, V, arguments, meter))
        tape, errors = borrowed((tape, errors))
        run = env.run
        for i in range(len(runs.seeds)):
            _copy(runs.memory, runs.fresh)
            meter.begin_run(run, i)
            run.legal_actions = 0
            T, now, sign, is_stale = 0, 0, 1.0, True
            while True:
                errors.measure(runs.tables, now, tape.states[: T + 1], sign, is_stale, meter, run)
                meter.hold(run, now)

                if runs.halt[0]:
                    raise InterruptedError
                if not run.legal_actions:
                    if T > 0:
                        meter.end_episode(run)
                    if now == meter.budget:
                        break
                    env.prepare(runs.seeds[i], run.episode, meter.room(run))
                    env.reset()
                T, terminated = _record(env, tape)
                before, now = now, now + (T if meter.by_steps else 1)
                if meter.by_steps:
                    errors.catch_up(runs.tables, now - 1, sign, meter, run)
                is_stale = before <= tape.flip_at < now
                if now > tape.flip_at:
                    sign, kept = -1.0, (tape.flip_at - before) * meter.by_steps
                    for t in range(kept if kept > 0 else 0, T):
                        tape.rewards[t] = -tape.rewards[t]

                states, actions, rewards = tape.states[: T + 1], tape.actions[:T], tape.rewards[:T]
                learn(V, states, actions, rewards, terminated, *arguments)
                run.is_new = False
                if meter.by_steps:  # until its last step, V was as before
                    meter.hold(run, now - 1)
            _copy(runs.finals[i], runs.tables.scored())

    return predict


def control_driver(learn: Callable[..., None]) -> Driver:
    def control(
        runs: Runs,
        env: Simulator,
        Q: Floats,
        arguments: tuple[Any, ...],
        meter: Meter,
        watched: Floats,  # [s, a]: 1 for the action whose share of first moves is a metric
    ) -> None:
        runs, env, Q, arguments, meter = borrowed((runs, env, Q, arguments, meter))
        run = local_record(env.run)
        env = Simulator(env.world, run, *env[2:])
        for i in range(len(runs.seeds)):
            _copy(runs.memory, runs.fresh)
            meter.begin_run(run, i)
            env.gauges.between_episodes(run)
            while run.measured < meter.budget:
                if runs.halt[0]:
                    raise InterruptedError
                env.prepare(runs.seeds[i], run.episode, meter.room(run))

                learn(Q, env, *arguments)
                run.is_new = False

                if run.steps == 0 or run.legal_actions > 0:
                    raise ValueError("the function returned before its episode ended")
                meter.score_episode(run)
                if len(watched):
                    share = watched[run.first_state, run.first_action]
                    meter.tallies[i, FIRST_ACTION, LATEST] = share
                meter.hold(run, meter.spent(run))
                env.gauges.between_episodes(run)
            _copy(runs.finals[i], runs.tables.scored())

    return control
