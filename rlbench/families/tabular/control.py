"""Runs a tabular control method, and judges its Q."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench.algorithms.monte_carlo_control import Starts
from rlbench.arrays import Floats, padded
from rlbench.engine import truth
from rlbench.engine.average import AverageMeasures
from rlbench.engine.block import Block, Keys
from rlbench.engine.keys import schedule_terms
from rlbench.engine.measures import FROM_STEPS, Measures
from rlbench.engine.meter import STEPS, Meter
from rlbench.engine.table_policy import TablePolicy, sampled_return
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.errors import InputError, suggest
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.families.tabular.callbacks import callback
from rlbench.families.tabular.continuous import bins_of, greedy_return
from rlbench.families.tabular.exploration import ByEpisode, ByStep, ByVisit, Exploration
from rlbench.families.tabular.gauges import TOTALS, Gauges, NoGauges
from rlbench.families.tabular.preferences import Preferences
from rlbench.families.tabular.runner import Played, TabularRunner
from rlbench.families.tabular.workspace import Workspace

if TYPE_CHECKING:
    from rlbench.policy import Env

SAMPLED = ("eval_return", "truncated_evaluations")
JUDGED_AT_ONCE = 2**18  # numbers


class ControlRunner(TabularRunner):
    def __init__(
        self, algorithm: Algorithm, problem: Problem, keys: Keys, reported: Mapping[str, str]
    ) -> None:
        super().__init__(algorithm, problem, keys, reported)
        if self.target and not isinstance(problem, Stepped):
            truth.visited_states(problem, self.target, None, self.gamma)
        self.watched = np.zeros((0, 0))
        if (action := keys["watch_action"]) is not None:
            if action not in problem.actions:
                hint = suggest(action, problem.actions)
                raise InputError(f"watch_action: there is no action {action!r}. {hint}")
            self.watched = (problem.action_ids == problem.actions.index(action)).astype(float)
        per_episode = (*["first_action_share"] * (action is not None), *reported.values())

        is_average = "gamma" not in keys and isinstance(problem, Mdp)
        self.measures = (AverageMeasures if is_average else Measures)(
            problem,
            {**self.measuring, "gamma": self.gamma},
            per_episode,
            target=self.target,
            more_gauges=tuple(algorithm.gauges),
            starts_anywhere=Starts in algorithm.memories.values(),
        )
        self.has_regret = self.measures.is_finite and keys["regret"]
        epsilon = (
            keys.get("epsilon") if keys.get("epsilon_final") is None else keys["epsilon_final"]
        )
        in_the_end = epsilon if isinstance(epsilon, float) else 0.0
        temperature = keys["temperature"] if self.measuring.get("explore") == "softmax" else 0.0
        verdicts = self.measures.verdict_names * self.has_regret
        self.layout = self.measures.layout(verdicts, in_the_end, temperature)
        # The gauges that need a look at the table. Playing needs the run's live environment.
        self._probed = tuple(set(self.measures.gauges) - {*FROM_STEPS, *algorithm.gauges})
        self._probes = bool(self._probed) or isinstance(problem, Stepped)

    @property
    def releases_gil(self) -> bool:
        return super().releases_gil and not self._probed

    def policy(self, seed: int, env: Env | None) -> TablePolicy:
        played = self.play(np.array([seed]), self.is_worth_compiling)
        Q = played.finals[0].reshape(self.problem.legal.shape)
        return TablePolicy(self.problem, Q, seed).playing_in(env, *played.envs)

    def evaluate(self, played: Played, seed: int, spent: int) -> tuple[float, int]:
        """The greedy policy's mean return in a stepped problem, and how many episodes were cut."""
        assert isinstance(self.problem, Stepped)
        Q = _table_in(played, self.problem)
        if self.steps_in_python:
            return sampled_return(self.measures, Q, played.envs[0], seed, spent)
        return greedy_return(self.measures, bins_of(self.problem), Q, seed, spent)

    def _exploration(self, space: Workspace) -> Exploration:
        epsilon, final = self.keys.get("epsilon", 0.0), self.keys.get("epsilon_final")
        if isinstance(epsilon, str):
            power, scale = schedule_terms(epsilon)
            if "k" in epsilon:
                return ByEpisode(power=power, scale=scale)
            return ByVisit(power, space.visits, scale)
        if final is None:
            return ByEpisode(epsilon, epsilon)
        schedule = ByStep if self.budget.by_steps else ByEpisode
        return schedule(epsilon, final, self.keys["epsilon_decay"])

    def _preferences(self, space: Workspace) -> Preferences | None:
        explore, chances = self.measuring.get("explore"), padded(space.table.shape[1])[None]
        if explore == "ucb":
            return Preferences(0.0, self.keys["bonus"], space.tries, chances)
        if explore == "softmax":
            return Preferences(self.keys["temperature"], 0.0, np.zeros((0, 0)), chances)
        return None

    def _meter(self, runs: int) -> Meter:
        return self.measures.meter(runs)

    @contextmanager
    def _instruments(self, played: Played) -> Iterator[tuple[Any, ...]]:
        measures = self.measures
        if not (measures.gauges or self._probes):
            yield NoGauges(), self.watched
            return
        readings = np.zeros((len(played.seeds), len(TOTALS), len(measures.marks)))
        played.readings = dict(zip(TOTALS, readings.swapaxes(0, 1), strict=True))
        own = np.zeros(1)
        for metric, memory in self.algorithm.gauges.items():
            own = getattr(played.space.arguments[memory], metric)
            played.readings[metric] = played.readings["own"]
        marks, probe = np.append(measures.marks, -1), _Probe(self, self._probed, played)
        with ExitStack() as stack:
            look = stack.enter_context(callback(probe.look)) if self._probes else None
            by_steps, gaps = self.budget.by_steps, measures.gaps(played.timeline)
            yield Gauges(marks, by_steps, readings, gaps, look, own), self.watched
        probe.judge()

    def _block(self, played: Played, raw: bool) -> Block:
        problem, readings = self.problem, played.readings
        Q = played.finals.reshape(len(played.seeds), *problem.legal.shape)
        mdps = _in_force(played, range(len(Q)), played.meter.counts[:, STEPS])
        scores = self.measures.judge(Q, ("q_rms", "eval_return"), mdps)
        if isinstance(problem, Stepped):
            scores = {name: readings[name][:, -1] for name in SAMPLED}
        if "eval_return" in scores:
            scores["final_eval_return"] = scores["eval_return"]
        if self.has_regret:
            scores |= self.measures.verdicts(Q, mdps)
        values = played.finals.compress(problem.legal.ravel(), axis=1)
        return self.measures.block(
            self.layout,
            played.seeds,
            raw,
            played.meter,
            readings,
            scores,
            values=values if self.layout.entries else None,
            is_sound=self._is_sound(values),
        )


def _in_force(played: Played, runs: Sequence[int], steps: Floats) -> list[Mdp] | None:
    """If the problem's table varies: the one of each of these runs' latest step."""
    if (timeline := played.timeline) is None:
        return None
    return [timeline.at(run, int(step)) for run, step in zip(runs, steps, strict=True)]


def _table_in(played: Played, problem: Problem) -> Floats:
    """Of the run in progress."""
    return played.space.tables.scored()[: problem.legal.size].reshape(problem.legal.shape)


class _Probe:
    """Copies the table at each mark, and judges many copies at once."""

    def __init__(self, runner: ControlRunner, gauges: tuple[str, ...], played: Played) -> None:
        measures, self._evaluate = runner.measures, runner.evaluate
        self._measures, self._gauges, self._played = measures, gauges, played
        self._waiting: list[tuple[int, int, Floats]] = []
        self._plays_at = measures.points if "eval_return" in gauges else measures.points[-1:]
        for name in {*gauges, *SAMPLED}:
            played.readings[name] = np.zeros((len(played.seeds), len(measures.marks)))

    def look(self, run: int, mark: int) -> None:
        measures, played = self._measures, self._played
        if isinstance(measures.problem, Stepped) and measures.marks[mark] in self._plays_at:
            seed, spent = int(played.seeds[run]), int(measures.marks[mark])
            found = self._evaluate(played, seed, spent)
            for name, value in zip(SAMPLED, found, strict=True):
                played.readings[name][run, mark] = value
        if self._gauges:
            Q = _table_in(played, measures.problem).copy()
            self._waiting.append((run, mark, Q))
            if len(self._waiting) * Q.size >= JUDGED_AT_ONCE:
                self.judge()

    def judge(self) -> None:
        if self._waiting:
            runs, marks, tables = zip(*self._waiting, strict=True)
            mdps = _in_force(self._played, runs, self._played.readings["steps"][runs, marks])
            for name, values in self._measures.judge(np.array(tables), self._gauges, mdps).items():
                if name in self._gauges:
                    self._played.readings[name][runs, marks] = values
        self._waiting.clear()
