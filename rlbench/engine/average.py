"""The measurements of a learner that has no discount, and aims at the highest average reward."""

from contextlib import closing
from functools import lru_cache
from typing import Any

import numpy as np

from rlbench import exact
from rlbench.arrays import Floats
from rlbench.engine import truth
from rlbench.engine.block import Entries, Keys, Layout
from rlbench.engine.measures import Measures
from rlbench.engine.quantities import EPISODIC
from rlbench.engine.seeding import seeding
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.errors import InputError

PATIENCE = 10_000  # random steps, after which an environment is taken never to end


def refuse_ending(name: str, problem: Problem, keys: Keys) -> None:
    if isinstance(problem, Stepped) and problem.time_limit:
        cause = f"this one has a time limit of {problem.time_limit:,} steps"
    elif not _goes_on(problem):
        cause = "this one has episodes that end"
    elif "steps" not in keys:
        raise InputError(f"algo={name} learns from one endless stream. Give its length as steps=N.")
    else:
        return
    raise InputError(
        f"algo={name} needs a task that never ends, such as access_control, and {cause}. "
        "Use algo=sarsa."
    )


@lru_cache(maxsize=16)
def _goes_on(problem: Problem) -> bool:
    if not isinstance(problem, Stepped):
        return isinstance(problem, Mdp) and not truth.can_end(problem)
    rng = np.random.default_rng(0)
    with seeding(problem) as seeder, closing(seeder.make(0)) as env:
        info = seeder.start(env, 0)[1]
        for u in rng.random(PATIENCE):
            mask = info.get("action_mask") if problem.is_masked else None
            legal = np.arange(len(problem.actions)) if mask is None else np.flatnonzero(mask)
            *_, terminated, truncated, info = env.step(int(legal[int(u * len(legal))]))
            if terminated or truncated:
                return False
    return True


class AverageMeasures(Measures):
    """On a finite MDP, whose discounted values play no part. Q is judged by its policy's gain."""

    problem: Mdp
    verdict_names = ("greedy_gain", "gain_regret")

    def __init__(self, problem: Problem, keys: Keys, *rest: Any, **named: Any) -> None:
        unknown = {*(keys.get("measure") or ())} - {"cumulative_reward"}
        for name in (
            *(f"measure={name}" for name in sorted(unknown)),
            *keys.keys() & {"eval_steps"},
        ):
            raise InputError(f"{name} does not apply to average reward. See greedy_gain instead.")
        # No episode is evaluated, so none needs its cap worked out.
        super().__init__(problem, {**keys, "eval_steps": 1}, *rest, **named)

    @property
    def entries(self) -> Entries:
        """Differential values are fixed only up to a constant, so none is the exact one."""
        return truth.unknown_action_entries(self.problem)

    def layout(
        self,
        more_scores: tuple[str, ...],
        epsilon: float = 0.0,
        temperature: float = 0.0,
        **rest: Any,
    ) -> Layout:
        gains = truth.best_gains(self.problem, epsilon).items()
        metrics = ("reward_rate", "reward_estimate") if self.is_stream else ("reward_estimate",)
        return Layout(
            axis=self.budget.axis,
            points=self.points,
            metrics=(*EPISODIC, *self._per_episode, *self.gauges),
            more_scores=(*more_scores, "truncated_episodes", "total_steps", "total_episodes"),
            entries=self.entries,
            truth=tuple((metric, *line) for metric in metrics for line in gains),
            limits={"reward_rate": truth.reward_range(self.problem)},
            burn_in=self.budget.burn_in,
            **rest,
        )

    def judge(self, Q: Floats, names: tuple[str, ...], mdps: Any = None) -> dict[str, Floats]:
        return super().judge(Q, ("estimate",) * ("estimate" in names))

    def verdicts(self, Q: Floats, mdps: Any = None) -> dict[str, Floats]:
        mdp, gains = self.problem, np.full(len(Q), np.nan)
        for run in np.flatnonzero(np.isfinite(Q[:, mdp.legal]).all(axis=1)):
            gains[run] = exact.policy_gain(mdp, exact.greedy_policy(mdp, Q[run]))
        best = truth.best_gain(mdp, 0.0)
        is_best = np.isclose(gains, best, rtol=1e-12, atol=0)
        return {"greedy_gain": gains, "gain_regret": np.where(is_best, 0.0, best - gains)}
