"""The book's mountain car, and which Gymnasium environments have compiled equations."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs import classic_control
from gymnasium.spaces import Box, Discrete

from rlbench.arrays import Floats
from rlbench.envs.dynamics import Acrobot, CartPole, Dynamics, MountainCar


class MountainCarEnv(gymnasium.Env[Floats, Any]):
    """Observations are position and velocity. The actions push left, not at all, and right."""

    def __init__(self) -> None:
        bounds = np.array([[-1.2, -0.07], [0.5, 0.07]])
        self.observation_space = Box(bounds[0], bounds[1], dtype=np.float64)
        self.action_space = Discrete(3)
        self.car, self.state = MountainCar(), np.zeros(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.np_random.uniform(self.car.low, self.car.high)
        return self.state.copy(), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if action not in (0, 1, 2):
            raise gymnasium.error.InvalidAction(f"Action {action} is not in {self.action_space}.")
        r, terminated = self.car.advance(self.state, action)
        return self.state.copy(), r, bool(terminated), False, {}


_EQUATIONS: dict[type, Dynamics] = {
    MountainCarEnv: MountainCar(),
    classic_control.MountainCarEnv: MountainCar(road_end=0.6),
    classic_control.CartPoleEnv: CartPole(),
    classic_control.AcrobotEnv: Acrobot(),
}


def dynamics_of(env: Any) -> Dynamics | None:
    """Only if no subclass, wrapper, option or edited attribute changes what it does."""
    if type(env) not in _EQUATIONS:
        return None
    usual = type(env)()
    is_plain = all(
        np.array_equal(getattr(env, name, ""), value)
        for name, value in (vars(type(env)) | vars(usual)).items()
        if isinstance(value, int | float | str | list) and not name.startswith("__")
    )
    is_patched = any(map(callable, vars(env).values()))
    return _EQUATIONS[type(env)] if is_plain and not is_patched else None
