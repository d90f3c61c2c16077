"""Runs a method of dynamic programming, and measures it against the exact values."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rlbench.algorithms.dynamic_programming import After, Task
from rlbench.arrays import Floats, Ints
from rlbench.engine import truth
from rlbench.engine.block import Block, Keys, Layout, Runner, Update
from rlbench.engine.budget import recorded_points
from rlbench.engine.measures import watched_state
from rlbench.engine.quantities import GREEDY
from rlbench.engine.table_policy import TablePolicy
from rlbench.envs.model import Mdp
from rlbench.envs.policies import uniform
from rlbench.exact.chains import chain_values
from rlbench.exact.evaluation import refuse_unbounded
from rlbench.exact.table import chain_of, table_of
from rlbench.families.tabular.initial import initial_table, is_initial_table
from rlbench.families.tabular.updates import MAX_UPDATES

ROUNDING = 1e-14  # of the largest value: a smaller change cannot be told from none
MANY_STATES = 5000  # judging a greedy policy then costs as much as a hundred sweeps

log = logging.getLogger(__name__)


class Estimates(NamedTuple):
    V: Floats
    Q: Floats
    pi: Floats


class SweepingRunner(Runner):
    """A state whose exact value is not finite is left out. No episode can reach it."""

    lists_updates = True

    def __init__(
        self,
        function: Callable[..., Iterator[After]],
        arguments: Sequence[str],
        mdp: Mdp,
        keys: Keys,
    ) -> None:
        self.function, self.arguments, self.keys = function, arguments, keys
        self.problem = self.mdp = mdp
        self.optimises, gamma = "Q" in arguments, keys["gamma"]
        policy = truth.policies_of(mdp, keys)["policy"]
        self.pi = truth.policy_table(mdp, policy, gamma) if policy else uniform(mdp)
        if self.optimises:
            entries = truth.action_entries(mdp, None, gamma)
            self.exact = truth.optimal_q(mdp, gamma).max(axis=1)
        else:
            truth.visited_states(mdp, policy, policy, gamma)
            entries = truth.state_entries(mdp, policy, gamma)
            self.exact = truth.state_values(mdp, policy, gamma)
        is_swept = (mdp.action_counts > 0) & np.isfinite(self.exact)
        self.states = np.flatnonzero(is_swept)
        if self.optimises and policy:
            self.pi = np.where(self.pi.any(axis=1, keepdims=True), self.pi, uniform(mdp))
            if gamma == 1:  # its evaluation would never end
                chain, who = chain_of(table_of(mdp), self.pi), "the starting policy loops"
                refuse_unbounded(mdp, chain, chain_values(chain, gamma), is_swept, gamma, who)
        init = keys["init"]
        init = initial_table(init, mdp, False)[1] if is_initial_table(init) else init
        self.first_values = np.where(is_swept, init, 0.0)

        self.watched, self.has_regret = watched_state(mdp, keys), keys.get("regret", False)
        is_watching, cap, every = self.watched >= 0, keys["iterations"], keys["record_every"]
        metrics = ["max_error", "max_change", *["greedy_regret"] * self.has_regret]
        digits = 1 if len(self.states) > MANY_STATES else 2
        line = ("estimate", "exact", float(self.exact[self.watched]))
        self.layout = Layout(
            axis="iteration",
            points=recorded_points(1, cap, every) if every else _thinning_points(cap, digits),
            metrics=(*metrics, *["estimate"] * is_watching),
            more_scores=(
                "total_iterations",
                "total_sweeps",
                "unconverged",
                *GREEDY * self.has_regret,
            ),
            entries=entries,
            truth=(line,) * (is_watching and bool(is_swept[self.watched])),
            has_variance=False,
            ends_at="total_iterations",
        )
        self._is_halted = False
        self._may_warn = keys["tolerance"] > 0  # 0 asks for just so many iterations

    @property
    def releases_gil(self) -> bool:
        return True

    def halt(self) -> None:
        self._is_halted = True

    def warm_up(self) -> None:
        list(self._sweeps(self._first_estimates(), self.states[:0]))

    def run(self, seeds: Ints, raw: bool) -> Block:
        estimates, points = self._first_estimates(), self.layout.points
        judge, before = _Judge(self.mdp, self.keys["gamma"]), self.first_values.copy()
        rows, sweeps = list[list[float]](), 0
        for iteration, after in self._sweeps(estimates, self.states):
            sweeps += 1
            if after is After.SWEEP:
                continue
            V, Q, _ = estimates
            if iteration == points[len(rows)] or after is After.CONVERGENCE:
                row = [np.abs(V - self.exact)[self.states].max(), np.abs(V - before).max()]
                row += [judge(Q)["greedy_regret"]] if self.has_regret else []
                rows.append(row + [V[self.watched]] * (self.watched >= 0))
            before[:] = V
        is_cut = after is not After.CONVERGENCE
        if is_cut and self._may_warn:
            self._may_warn = False
            message = "Warning: %s has not converged after iterations=%d, at gamma=%g."
            log.warning(message, self.function.__name__, iteration, self.keys["gamma"])

        curves = np.transpose(rows)
        scores = {"total_iterations": iteration, "total_sweeps": sweeps, "unconverged": is_cut}
        found = scores | judge.verdicts | self._means(curves, iteration)
        held = np.pad(curves, ((0, 0), (0, len(points) - len(rows))), "edge")
        return self.layout.block(
            seeds,
            np.tile(held, (len(seeds), 1, 1)),
            raw,
            {name: np.full(len(seeds), value, float) for name, value in found.items()},
            np.tile(self._values(estimates), (len(seeds), 1)),
        )

    def updates(self, seed: int) -> list[Update]:
        updates = list(islice(self._updates(), MAX_UPDATES))
        if len(updates) == MAX_UPDATES:
            log.warning("updates.csv holds only a run's first %s updates.", f"{MAX_UPDATES:,}")
        return updates

    def policy(self, seed: int, env: Any) -> TablePolicy | None:
        if not self.optimises:
            return None
        estimates = self._first_estimates()
        for _ in self._sweeps(estimates, self.states):
            pass
        return TablePolicy(self.mdp, estimates.Q, seed)

    def _first_estimates(self) -> Estimates:
        Q = np.where(self.mdp.legal, 0.0, -np.inf)
        return Estimates(self.first_values.copy(), Q, self.pi.copy())

    def _sweeps(self, estimates: Estimates, states: Ints) -> Iterator[tuple[int, After]]:
        """After each sweep: its iteration, and what has ended."""
        keys, iteration = self.keys, 1
        offered = estimates._asdict() | {
            "task": Task(table_of(self.mdp), states, keys["gamma"], keys["in_place"]),
            "tolerance": max(keys["tolerance"], ROUNDING * np.abs(self.exact[self.states]).max()),
            "eval_sweeps": keys.get("eval_sweeps"),
        }
        for after in self.function(*(offered[name] for name in self.arguments)):
            if self._is_halted:
                raise KeyboardInterrupt
            yield iteration, after
            iteration += after is not After.SWEEP
            if iteration > keys["iterations"]:
                return

    def _means(self, curves: Floats, last: int) -> dict[str, float]:
        """Over the iterations that were made. A point stands for all since the one before."""
        ends, means = np.append(self.layout.points[: curves.shape[1] - 1], last), {}
        for span, start in (("mean", 0), ("late", last * 9 // 10)):
            counts = np.diff(ends[ends > start], prepend=start)
            for metric, curve in zip(self.layout.metrics, curves, strict=True):
                means[f"{span}_{metric}"] = float(np.average(curve[ends > start], weights=counts))
        return means

    def _values(self, estimates: Estimates) -> Floats:
        is_swept = np.isin(np.arange(len(self.exact)), self.states)
        if self.optimises:
            return np.where(is_swept[:, None], estimates.Q, np.nan)[self.mdp.legal]
        return np.where(is_swept, estimates.V, np.nan)[self.mdp.action_counts > 0]

    def _updates(self) -> Iterator[Update]:
        """A sweep sets each state once, in order, so its updates show in the tables after it."""
        mdp, (V, _, pi) = self.mdp, (estimates := self._first_estimates())
        V_old, pi_old, step = V.copy(), pi.copy(), 0
        for iteration, after in self._sweeps(estimates, self.states):
            if after is After.SWEEP or not step:  # else it was an improvement
                for s in self.states.tolist():
                    old, new = V_old.item(s), V.item(s)
                    yield Update(
                        iteration, step, "V", mdp.states[s], None, new, new - old, old, new
                    )
            for s, a in np.argwhere(pi != pi_old).tolist():
                old, new, action = pi_old.item(s, a), pi.item(s, a), mdp.action_ids[s, a]
                where = (iteration, step, "policy", mdp.states[s], mdp.actions[action])
                yield Update(*where, new, new - old, old, new)
            V_old[:], pi_old[:], step = V, pi, (step + 1) * (after is After.SWEEP)


class _Judge:
    """The greedy policy settles long before the values, and is judged only when it changes."""

    def __init__(self, mdp: Mdp, gamma: float) -> None:
        self._mdp, self._gamma, self._greedy = mdp, gamma, np.zeros(0, np.bool_)
        self.verdicts: dict[str, float] = {}

    def __call__(self, Q: Floats) -> dict[str, float]:
        greedy = Q.max(axis=1, keepdims=True) == Q
        if not np.array_equal(greedy, self._greedy):
            found = truth.greedy_judge(self._mdp, self._gamma)(Q[None])
            self._greedy = greedy
            self.verdicts = {name: each.item() for name, each in zip(GREEDY, found, strict=True)}
        return self.verdicts


@lru_cache(maxsize=16)
def _thinning_points(cap: int, digits: int) -> Ints:
    """The numbers of so many significant digits, as nobody knows how soon a run will stop."""
    points = np.unique(np.outer(10 ** np.arange(9), np.arange(1, 10**digits)))
    return np.append(points[points < cap], cap)
