"""The wrappers around a Gymnasium environment."""

from typing import Any

import gymnasium


def layers_of(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Outermost first."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else []
