"""The environment that a training function gets: it keeps the budget, and notes each step."""

import dataclasses
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.wrappers import TimeLimit

from rlbench.engine.measures import Measures
from rlbench.envs.gym_env import VaryingEnv
from rlbench.envs.model import DEFAULT_TIME_LIMIT, Mdp
from rlbench.envs.varying import outline
from rlbench.families.training_function.ledger import KEPT_STEPS, Ledger

# A function may go on for as long again as its budget, or for so long if that is more: it may
# test its policy, or finish a rollout.
SPARE_EPISODES, SPARE_STEPS = 100, 5_000

Step = tuple[Any, Any, bool, bool, dict[str, Any]]


class Stopped(BaseException):
    """Ends a function that runs far past its budget. No Exception, which it might catch."""


class MeasuredEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """`seed_learner` is called at each reset and step, until the first step has been taken.

    `episodes` is how many a function was told to play within a budget of steps. Later ones are
    extra, and it is stopped at once if the steps run out before.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        measures: Measures,
        first_reset: Callable[[], tuple[Any, dict[str, Any]]],
        seed_learner: Callable[[MeasuredEnv], None],
        episodes: int | None,
    ) -> None:
        super().__init__(env)
        self.action_space = deepcopy(env.action_space)  # its draws are the learner's
        self.ledger = Ledger(measures)
        self._rewards, self._max_episode_steps = self.ledger.rewards, measures.limit
        self._first_reset: Callable[[], tuple[Any, dict[str, Any]]] | None = first_reset
        self._seed_learner, self._episodes = seed_learner, episodes
        self._varying = env.unwrapped if isinstance(env.unwrapped, VaryingEnv) else None
        self._gaps = measures.gaps(self._varying.timeline if self._varying else None)
        self._outline = outline(measures.problem)
        self.extra_episodes = self._steps_past = 0  # since the budget ended
        self._quick = self._room = 0  # steps until the next careful one, and from there to a limit
        self._is_measured, self._is_open = False, False
        self._observation: Any = None  # kept up only where regret is measured

    @property
    def spec(self) -> EnvSpec:  # type: ignore[override]
        spec = self.env.spec or EnvSpec("rlbench/Problem-v0")
        return dataclasses.replace(spec, max_episode_steps=self._max_episode_steps)

    @property
    def _left(self) -> int:
        return 0 if self.ledger.episodes == self._episodes else self.ledger.left

    def table_in_force(self) -> list[Mdp] | None:
        """If the problem's varies: that of the latest step, as `Measures.judge` takes it."""
        return [self._varying.mdp] if self._varying else None

    def __deepcopy__(self, memo: dict[int, Any]) -> gymnasium.Env[Any, Any]:
        """For the function to test its policy in: nothing that happens there is measured."""
        return TimeLimit(deepcopy(self.env, memo), self._max_episode_steps)

    def render(self) -> None:
        """Shows nothing."""

    def close(self) -> None:
        """Leaves it open, as evaluation needs its wrappers' statistics."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Ignores `seed`, as a constant one would give every run the same episodes."""
        ledger, first_reset = self.ledger, self._first_reset
        if ledger.is_in_episode:
            ledger.end_episode(False)
        if not ledger.steps:
            self._seed_learner(self)
        self._first_reset = None
        start = first_reset() if first_reset else None
        if start is None or options:
            start = self.env.reset(options=options) if options else self.env.reset()

        left, limit = self._left, self._max_episode_steps
        self._observation, self._is_measured, self._is_open = start[0], left > 0, True
        self._room, self._quick = min(limit, left) if left and ledger.budget.by_steps else limit, 0
        if ledger.steps:
            self._skip_checks()
        return start

    def step(self, action: Any) -> Step:
        if not self._quick:
            return self._careful_step(action)
        self._quick -= 1
        step: Step = self.env.step(action)
        self._rewards.append(step[1])
        if step[2] or step[3]:
            self._end_episode(step[2])
        return step

    def _skip_checks(self) -> None:
        """For as many steps as can meet no limit."""
        if self._is_measured and self._gaps is None:
            self._quick = max(min(self._room - 1, KEPT_STEPS - len(self._rewards)), 0)
            self._room -= self._quick

    def _end_episode(self, terminated: bool) -> None:
        """After a time limit, Gymnasium lets an episode go on. Such steps are extra."""
        if self._is_measured:
            self.ledger.end_episode(bool(terminated))
        self._quick, self._is_measured, self._is_open = 0, False, not terminated
        self._room = min(self._room, 0)

    def _careful_step(self, action: Any) -> Step:
        ledger = self.ledger
        if not self._is_open:
            raise ResetNeeded("call env.reset() first, and again once an episode has terminated")
        if not self._is_measured:
            self._count_extra_step()
        elif not ledger.steps:
            self._seed_learner(self)
        elif len(self._rewards) >= KEPT_STEPS:
            ledger.measure()
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self._is_measured:
            self._rewards.append(float(reward))
            if self._gaps is not None and (mdp := self._outline):
                s, self._observation, env = self._observation, observation, self._varying
                row = env.timeline.place(0, env.steps) * len(mdp.states) if env else 0
                ledger.gaps.append(self._gaps[row + s, mdp.played_as[s, int(action)]])
        self._room -= 1
        truncated = truncated or self._room <= 0
        if terminated or truncated:
            self._end_episode(terminated)
        self._skip_checks()
        return observation, reward, terminated, truncated, info

    def _count_extra_step(self) -> None:
        ledger, is_first = self.ledger, self._room == self._max_episode_steps
        if not self._left:
            self.extra_episodes += is_first
            self._steps_past += 1
            if self._is_far_past_budget():
                raise Stopped
        if self._room < -DEFAULT_TIME_LIMIT:
            raise ResetNeeded(
                f"the episode went on for {DEFAULT_TIME_LIMIT:,} steps after `truncated` was "
                "true. Leave the loop when `terminated or truncated`"
            )
        ledger.extra_steps += 1

    def _is_far_past_budget(self) -> bool:
        """In the unit that the function counts."""
        ledger = self.ledger
        if ledger.budget.by_steps and self._episodes is None:
            return self._steps_past > max(ledger.budget.size, SPARE_STEPS)
        has_too_many = ledger.episodes < (self._episodes or 0)
        return self.extra_episodes > (0 if has_too_many else max(ledger.episodes, SPARE_EPISODES))
