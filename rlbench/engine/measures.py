"""The measurements that every control method gets, whatever its family."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

import numpy as np

from rlbench import exact
from rlbench.arrays import Floats, Ints
from rlbench.engine import truth
from rlbench.engine.block import Block, Entries, Keys, Layout
from rlbench.engine.budget import (
    EVALUATIONS,
    POINTS,
    STEP_POINTS,
    STREAM_POINTS,
    budget_of,
    is_stream,
    recorded_points,
    step_spacing,
    time_limit,
)
from rlbench.engine.greedy_return import greedy_returns
from rlbench.engine.meter import Meter, late_extremes, new_meter, scores_from
from rlbench.engine.quantities import COSTLY, EPISODIC, GREEDY
from rlbench.envs.model import Log, Mdp, Problem, Stepped, default_time_limit
from rlbench.envs.varying import Timeline, Varying, outline
from rlbench.errors import InputError, suggest
from rlbench.exact.greedy import shortfalls

EVAL_EPISODES = 16
# Greedy policies often loop early on, so evaluation needs a limit where the problem sets none.
MDP_CAPS, STEPPED_CAP = (1000, 10_000), 10_000
# The gauges that follow from the steps taken, without a look at what was learnt.
FROM_STEPS = ("reward_rate", "cumulative_regret", "optimal_share", "cumulative_reward")


class Measures:
    """Which of them a setting has, and those that follow from a table of action values.

    `per_episode` are further metrics of each episode. A family that `evaluates` always has the
    curve of eval_return. With a `target` policy, Q estimates its values rather than q*.
    Episodes that may start anywhere have no exact returns.
    """

    verdict_names: tuple[str, ...] = GREEDY

    def __init__(
        self,
        problem: Problem,
        keys: Keys,
        per_episode: tuple[str, ...] = (),
        evaluates: bool = False,
        target: truth.PolicyName | None = None,
        more_gauges: tuple[str, ...] = (),
        starts_anywhere: bool = False,
    ) -> None:
        self._starts_anywhere = starts_anywhere
        self.problem, self.gamma, self._target = problem, keys["gamma"], target
        self.budget, self.limit = budget_of(keys), time_limit(keys)
        self.is_stream, self._per_episode = is_stream(problem, keys), per_episode
        self.longest: int = keys["max_episode_steps"]

        self.eval_episodes: int = keys.get("eval_episodes") or EVAL_EPISODES
        self.is_finite = isinstance(problem, Mdp | Varying)
        self.is_exact = self.is_finite and not keys.get("eval_episodes")
        usual = default_time_limit(problem)
        unset = (usual, max(usual, self.budget.size * self.budget.by_steps))
        has_no_limit = not problem.time_limit and self.longest in unset
        is_capped = has_no_limit and not keys.get("eval_steps")
        self.eval_steps: int = keys.get("eval_steps") or self.longest
        if is_capped:
            self.eval_steps = _cap(outline(problem) or problem, self.gamma, usual)
        # Nothing says how long episodes last, so eval_steps is only a floor.
        self.is_open_ended = is_capped and isinstance(problem, Stepped)

        wanted = {*(keys.get("measure") or ()), *["eval_return"] * evaluates}
        for metric in sorted(wanted - {"cumulative_reward"}):
            if not (self.is_finite or (metric == "eval_return" and isinstance(problem, Stepped))):
                raise InputError(f"measure={metric} needs a finite MDP with a transition table.")
        self.watched = watched_state(problem, keys)
        # The metrics that are read at each point, rather than held from each episode.
        self.gauges = (
            *["reward_rate"] * self.budget.by_steps,
            *filter(wanted.__contains__, COSTLY),
            *["estimate"] * (self.watched >= 0),
            *["squared_error"] * (self.watched >= 0 and math.isfinite(self._watched_truth())),
            *more_gauges,
        )
        is_sampled = evaluates or ("eval_return" in wanted and not self.is_exact)
        size = self.budget.size
        fewest = STREAM_POINTS if self.is_stream else STEP_POINTS
        usual = step_spacing(size, fewest) if self.budget.by_steps else -(-size // POINTS)
        every = keys["record_every"] or (-(-size // EVALUATIONS) if is_sampled else usual)
        self.points = recorded_points(min(every, size) if self.budget.by_steps else 1, size, every)
        # Mean rates begin at these, so they are read whatever record_every is.
        starts = [start for start in (self.budget.burn_in, self.budget.early) if start]
        self.marks: Ints = self.points if self.gauges else self.points[-1:]
        if starts and (self.budget.by_steps or "optimal_share" in wanted):
            self.marks = np.union1d(self.points, starts)

    @property
    def entries(self) -> Entries:
        return truth.action_entries(self.problem, self._target, self.gamma)

    def gaps(self, timeline: Timeline | None = None) -> Floats | None:
        """v*(s) - q*(s, a) if a metric needs them, with a timeline's tables one below the other."""
        if not {"cumulative_regret", "optimal_share"} & set(self.gauges):
            return None
        mdps = timeline.tables if timeline else [self.problem]
        return np.concatenate([_gaps(mdp, self.gamma) for mdp in mdps])

    def layout(
        self,
        more_scores: tuple[str, ...],
        epsilon: float = 0.0,
        temperature: float = 0.0,
        **rest: Any,
    ) -> Layout:
        """Under a budget of episodes, exact lines are also drawn for exploring with `epsilon`, or
        by softmax at a `temperature`.
        """
        problem, longest = self.problem, self.longest
        metrics = (*EPISODIC, *self._per_episode, *self.gauges)
        can_evaluate, lines = not isinstance(problem, Log), list[tuple[str, str, float]]()
        scores = [*["q_rms"] * self.is_finite, *more_scores, "truncated_episodes"]
        scores += ["final_eval_return"] * (can_evaluate and "eval_return" not in metrics)
        scores += ["truncated_evaluations"] * (can_evaluate and self.may_cut)
        if isinstance(problem, Mdp):
            if not self.budget.by_steps:
                lines += truth.return_lines(problem, self.gamma, epsilon, longest, temperature)
            elif self.is_stream:
                lines += truth.rate_lines(problem, self.gamma, epsilon)
            elif truth.is_deterministic(problem):
                # A long episode covers more steps, so only a return that never varies carries over.
                found = truth.return_lines(problem, self.gamma, 0.0, longest)
                lines += [line for line in found if line[1] == truth.OPTIMAL]
            lines = [] if self._starts_anywhere else lines
            lines += truth.evaluation_lines(problem, self.gamma, self.eval_steps)
        if isinstance(problem, Varying) and problem.lines:
            lines += [
                line for line in problem.lines(epsilon) if line[0] in (*metrics, "eval_return")
            ]
        if "squared_error" in metrics:
            lines.append(("estimate", "exact", self._watched_truth()))
        evaluated = longest if self.is_open_ended else self.eval_steps
        limits = {"eval_return": truth.return_range(problem, 1.0, evaluated)}
        for metric, discount in zip(EPISODIC, (1.0, self.gamma), strict=False):
            if not self._starts_anywhere:
                limits[metric] = truth.return_range(problem, discount, longest)
        limits |= {"episode_length": (1.0, longest), "reward_rate": truth.reward_range(problem)}
        # The mean of values that were learnt on different tables estimates nothing.
        is_drawn = isinstance(problem, Varying) and problem.redraw
        return Layout(
            axis=self.budget.axis,
            points=self.points,
            metrics=metrics,
            more_scores=(*scores, "total_steps", "total_episodes"),
            truth=tuple(lines),
            limits=limits,
            burn_in=self.budget.burn_in,
            **{"entries": None if is_drawn else self.entries, **rest},
        )

    @property
    def may_cut(self) -> bool:
        """Whether evaluation can stop an episode that would have ended in training."""
        can_end = not isinstance(self.problem, Mdp) or truth.can_end(self.problem)
        return bool(can_end and self.eval_steps < self.longest)

    def meter(self, runs: int) -> Meter:
        held = len(EPISODIC) + len(self._per_episode)
        metrics = held + len(self.gauges)
        return new_meter(self.budget, self.limit, self.points, runs, metrics, held, settled=5)

    def judge(
        self, Q: Floats, names: tuple[str, ...], mdps: Sequence[Mdp] | None = None
    ) -> dict[str, Floats]:
        """Those of the named metrics that follow from each Q[s, a] without playing.

        Where the table varies, `mdps` has the one in force for each.
        """
        return self._by_table(partial(self._judge, names), Q, mdps)

    def verdicts(self, Q: Floats, mdps: Sequence[Mdp] | None = None) -> dict[str, Floats]:
        """On each final greedy policy, in a finite MDP."""

        def judge(mdp: Problem, Q: Floats) -> dict[str, Floats]:
            return dict(zip(GREEDY, truth.greedy_judge(mdp, self.gamma)(Q), strict=True))

        return self._by_table(judge, Q, mdps)

    def _by_table(
        self,
        judge: Callable[[Problem, Floats], dict[str, Floats]],
        Q: Floats,
        mdps: Sequence[Mdp] | None,
    ) -> dict[str, Floats]:
        if not isinstance(self.problem, Varying):
            return judge(self.problem, Q)
        assert mdps is not None
        parts, first = [], 0
        for mdp, alike in groupby(mdps):
            last = first + len(list(alike))
            parts.append(judge(mdp, Q[first:last]))
            first = last
        parts = parts or [judge(self.problem.phases[0], Q)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _judge(self, names: tuple[str, ...], problem: Problem, Q: Floats) -> dict[str, Floats]:
        found = {}
        with np.errstate(all="ignore"):
            if "q_rms" in names and isinstance(problem, Mdp):
                pairs, values = _counted(problem, self._target, self.gamma)
                errors = Q.reshape(len(Q), problem.legal.size).take(pairs, axis=1) - values
                q_rms = np.sqrt(np.square(errors, out=errors).mean(axis=1))
                found["q_rms"] = np.where(np.isnan(q_rms), np.inf, q_rms)
            if "estimate" in names:
                found["estimate"] = self._value(Q[:, self.watched])
                found["squared_error"] = (found["estimate"] - self._watched_truth()) ** 2
        if "eval_return" in names and self.is_exact and isinstance(problem, Mdp):
            returns = greedy_returns(problem, Q, self.eval_steps)
            found["eval_return"], found["truncated_evaluations"] = returns
        return found

    def _value(self, rows: Floats) -> Floats:
        """Of the watched state, from its rows of Q."""
        rows = rows[:, : self.problem.action_counts[self.watched]]
        if self._target is None:
            return np.asarray(rows.max(axis=1))
        policy = truth.policy_table(self.problem, self._target, self.gamma)[self.watched]
        taken = np.flatnonzero(policy)
        return np.asarray((rows[:, taken] * policy[taken]).sum(axis=1))

    def _watched_truth(self) -> float:
        first = self.problem.action_counts[: self.watched].sum()
        return float(self._value(self.entries.exact[None, first:])[0])

    def block(
        self,
        layout: Layout,
        seeds: Ints,
        raw: bool,
        meter: Meter,
        readings: Mapping[str, Floats],
        scores: Mapping[str, Floats],
        **rest: Any,
    ) -> Block:
        """`readings` are by run and mark: each gauge, with the reward so far for reward_rate and
        the optimal steps so far for optimal_share. Under a budget of episodes, that needs `steps`.
        """
        held = meter.tallies.shape[1]
        found = scores_from(meter, (*EPISODIC, *self._per_episode)) | dict(scores)
        is_same = len(self.marks) == len(self.points)  # a slice copies nothing
        recorded = slice(None) if is_same else self.marks.searchsorted(self.points)
        for m, gauge in enumerate(self.gauges, held):
            curve = readings["reward_rate" if gauge == "cumulative_reward" else gauge][:, recorded]
            if gauge not in ("reward_rate", "optimal_share"):
                meter.curves[:, m] = curve
                continue
            steps = self.marks.astype(float) if self.budget.by_steps else readings["steps"]
            rate = meter.curves[:, m]
            rate[:, 0] = curve[:, 0]
            np.subtract(curve[:, 1:], curve[:, :-1], out=rate[:, 1:])
            rate /= np.diff(steps[..., recorded], prepend=0)
            for span, start in (("mean", self.budget.burn_in), ("late", self.budget.early)):
                mark = self.marks.searchsorted(start)
                gain, length = (
                    total[..., -1] - (total[..., mark] if start else 0)
                    for total in (readings[gauge], steps)
                )
                found[f"{span}_{gauge}"] = gain / length
        return layout.block(
            seeds, meter.curves, raw, found, late_extremes=late_extremes(meter), **rest
        )


def watched_state(problem: Problem, keys: Keys) -> int:
    """The number of `watch_state`, or -1."""
    if (state := keys.get("watch_state")) is None:
        return -1
    if state not in problem.states or not problem.action_counts[problem.states.index(state)]:
        acting = (problem.states[s] for s in np.flatnonzero(problem.action_counts).tolist())
        raise InputError(f"watch_state: there is no state {state!r}. {suggest(state, acting)}")
    return problem.states.index(state)


def _gaps(mdp: Problem, gamma: float) -> Floats:
    assert isinstance(mdp, Mdp)
    return shortfalls(mdp, truth.optimal_q(mdp, gamma))[1]


@lru_cache(maxsize=16)
def _counted(mdp: Mdp, target: truth.PolicyName | None, gamma: float) -> tuple[Ints, Floats]:
    """The pairs that episodes can reach and that have a finite value, and those values."""
    values = truth.action_entries(mdp, target, gamma).exact
    counts = np.repeat(truth.reachable(mdp), mdp.action_counts) & np.isfinite(values)
    return np.flatnonzero(mdp.legal)[counts], values[counts]


@lru_cache(maxsize=16)
def _cap(problem: Problem, gamma: float, limit: int) -> int:
    """On an MDP, one that costs the optimal policy nothing, unless that goes on for ever."""
    if not isinstance(problem, Mdp):
        return STEPPED_CAP
    policy = truth.optimal_within(problem, gamma, limit)
    whole = exact.start_return(problem, policy, 1.0, None)
    for cap in MDP_CAPS:
        capped = exact.start_return(problem, policy, 1.0, cap)
        if math.isnan(whole) or math.isclose(capped, whole, rel_tol=1e-4, abs_tol=1e-9):
            return min(cap, limit)
    return limit
