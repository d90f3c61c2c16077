"""The loops over seeds and episodes that call an algorithm and measure it.

Like the algorithms, these are plain functions that run either compiled or as they are.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined, inlined_methods
from rlbench.engine import sums
from rlbench.engine.borrowing import borrowed
from rlbench.engine.episode import Simulator
from rlbench.engine.widths import Width, with_width

Driver = Callable[..., None]


@inlined_methods
class Recorder(NamedTuple):
    """Collects each run's curves, scores and final table."""

    episodes: int
    burn_in: int
    early: int  # episodes before the last tenth
    settled: int  # episodes before those that show how far a late one can fall
    points: Ints
    latest: Floats  # [metric]
    finals: Floats  # [run, metric]
    totals: Floats  # [run, metric], over the episodes after the burn-in
    late_totals: Floats  # the same, over the last tenth
    late_extremes: Floats  # [metric, 2]: the least and the most in any run, after `settled`
    truncations: Floats  # [run]
    steps: Floats  # [run]
    history: Floats  # [run, metric * point], or one row that every run reuses
    curve_sums: Floats
    entries: Ints  # the positions in the flat table that are reported
    values: Floats  # [run, entry]
    value_sums: Floats
    halt: Floats  # another thread sets its one number to stop the runs

    def note(self, i: int, episode: int, point: int) -> int:
        """Take in `latest` as run i's metrics at an episode. Gives the next point to record."""
        if episode > self.burn_in:
            for m in range(self.totals.shape[1]):
                self.totals[i, m] += self.latest[m]
        if episode > self.early:
            for m in range(self.totals.shape[1]):
                self.late_totals[i, m] += self.latest[m]
        if episode > self.settled:
            for m in range(self.totals.shape[1]):
                self.late_extremes[m, 0] = min(self.late_extremes[m, 0], self.latest[m])
                self.late_extremes[m, 1] = max(self.late_extremes[m, 1], self.latest[m])
        if episode != self.points[point]:
            return point
        if self.halt[0]:
            raise InterruptedError
        row = min(i, len(self.history) - 1)
        for m in range(self.totals.shape[1]):
            self.history[row, m * len(self.points) + point] = self.latest[m]
        return point + 1

    def finish(self, i: int, memory: Floats) -> None:
        for m in range(self.finals.shape[1]):
            self.finals[i, m] = self.latest[m]
        for e in range(len(self.entries)):
            self.values[i, e] = memory[self.entries[e]]
        sums.add(self.curve_sums, self.history[min(i, len(self.history) - 1)])
        sums.add(self.value_sums, self.values[i])


@inlined_methods
class ErrorMeter(NamedTuple):
    """Measures V against the truth, at a cost that follows the episode and not the table."""

    truth: Floats  # NaN for the states that do not count
    counted: int
    squares: Floats  # each state's squared error when last looked at
    watched: int  # a state whose estimate is a metric, or -1
    is_local: bool  # whether the method changes only the states of the episode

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

    def read(self, V: Floats, total: float, sign: float, latest: Floats) -> None:
        m = 0
        if self.counted > 0:
            latest[0] = math.inf if math.isnan(total) else math.sqrt(total / self.counted)
            m = 1
        if self.watched >= 0:
            latest[m] = V[self.watched]
            latest[m + 1] = self.square(V, self.watched, sign)


class Tape(NamedTuple):
    """Room for one episode, and how to produce it."""

    states: Ints
    actions: Ints
    rewards: Floats
    behavior: Floats
    flip_at: int  # rewards change sign after this many episodes


@inlined
def _restore(memory: Floats, fresh: Floats) -> None:
    for i in range(len(memory)):  # a slice assignment compiles slowly
        memory[i] = fresh[i]


@inlined
def _record(env: Simulator, tape: Tape, sign: float) -> tuple[int, bool]:
    """Play one episode onto the tape. Gives its length, and whether it terminated."""
    s, T = env.reset(), 0
    tape.states[0] = s
    while True:
        a = env.world.scripted_action(env.run)
        if a < 0:
            a = env.sample(tape.behavior, s)
        s, r, terminated, truncated = env.step(a)
        tape.actions[T], tape.rewards[T], tape.states[T + 1] = a, sign * r, s
        T += 1
        if terminated or truncated:
            return T, terminated


def prediction_driver(learn: Callable[..., None]) -> Driver:
    def predict(
        seeds: Ints,
        env: Simulator,
        V: Floats,
        arguments: tuple[Any, ...],
        memory: Floats,
        fresh: Floats,
        recorder: Recorder,
        tape: Tape,
        meter: ErrorMeter,
    ) -> None:
        env, V, arguments, recorder = borrowed((env, V, arguments, recorder))
        tape, meter = borrowed((tape, meter))
        for i in range(len(seeds)):
            _restore(memory, fresh)
            total, unchecked = meter.total(V, 1.0), 0
            meter.read(V, total, 1.0, recorder.latest)
            point = recorder.note(i, 0, 0)
            for episode in range(recorder.episodes):
                sign = 1.0 if episode < tape.flip_at else -1.0
                env.prepare(seeds[i], episode)
                T, terminated = _record(env, tape, sign)
                states = tape.states[: T + 1]
                learn(V, states, tape.actions[:T], tape.rewards[:T], terminated, *arguments)
                recorder.truncations[i] += not terminated
                recorder.steps[i] += T

                # A full count now and then keeps rounding from building up in the running one.
                unchecked += 4 * T + 16
                if meter.counted > 0:
                    is_due = unchecked >= len(V) or episode == tape.flip_at or not meter.is_local
                    change = 0.0 if is_due else meter.change(V, states, sign)
                    if is_due or change < -total / 2:
                        total, unchecked = meter.total(V, sign), 0
                    else:
                        total += change
                meter.read(V, total, sign, recorder.latest)
                point = recorder.note(i, episode + 1, point)
            recorder.finish(i, memory)

    return predict


def control_driver(learn: Callable[..., None]) -> Driver:
    def control(
        seeds: Ints,
        env: Simulator,
        Q: Floats,
        arguments: tuple[Any, ...],
        memory: Floats,
        fresh: Floats,
        recorder: Recorder,
        watched: Floats,  # [s, a]: 1 for the action whose share of first moves is a metric
        width: Width,
    ) -> None:
        Q, arguments = with_width((Q, arguments), width)
        env, Q, arguments, recorder = borrowed((env, Q, arguments, recorder))
        run, latest = env.run, recorder.latest
        for i in range(len(seeds)):
            _restore(memory, fresh)
            point = 0
            for episode in range(recorder.episodes):
                env.prepare(seeds[i], episode)
                learn(Q, env, *arguments)
                if run.steps == 0 or run.legal_actions > 0:
                    raise ValueError("the function returned before its episode ended")
                latest[0], latest[1], latest[2] = run.total, run.discounted, np.float64(run.steps)
                latest[3] = watched[run.first_state, run.first_action]
                recorder.truncations[i] += run.truncated
                recorder.steps[i] += run.steps
                point = recorder.note(i, episode + 1, point)
            recorder.finish(i, memory)

    return control
