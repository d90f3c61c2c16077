"""From saved weights to a policy, and to the Gymnasium environment that it plays in."""

from numbers import Integral
from typing import Any

import gymnasium

from rlbench.configure.compose import composer_for
from rlbench.errors import InputError
from rlbench.policy import Env, Policy, policy_of
from rlbench.store.tables import Tables

_NOT_GYMNASIUMS = ("env.bins", "env.low", "env.high", "env.start", "env.mask", "env.table")


def trained_policy(tables: Tables, seed: int | None, setting: int, env: Env | None) -> Policy:
    config = config_of(tables, setting)
    networks = tables.networks(setting)
    if not networks:
        raise InputError(
            f"Setting {setting} (algo={config['algo']}) has no saved networks. "
            "Only a method that trains a network saves one."
        )
    if env is None and tables.manifest["format"] == 1 and config["env"] in gymnasium.registry:
        with gymnasium_env(config) as env:  # for the spaces, which format 1 did not save
            pass
    return policy_of(networks, seed, env)


def config_of(tables: Tables, setting: int) -> dict[str, Any]:
    settings = tables.manifest["settings"]
    if not isinstance(setting, Integral) or setting not in range(len(settings)):
        raise InputError(f"There is no setting {setting}. Choose from 0 to {len(settings) - 1}.")
    config: dict[str, Any] = settings[setting]["config"]
    return config


def gymnasium_env(config: dict[str, Any], **keywords: Any) -> Env:
    """The environment of a setting's configuration, with its options."""
    name, composer = config["env"], composer_for((), "config")
    if name in composer.choices("env"):
        name = composer.compose(("env", name))["env"].get("source") or name
    options = {
        key.removeprefix("env."): value
        for key, value in config.items()
        if key.startswith("env.") and key not in _NOT_GYMNASIUMS
    }
    try:
        return gymnasium.make(name, **options | keywords)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        if "horizon" in options and "'horizon'" in str(error).partition(" was raised")[0]:
            if options.pop("horizon") is None:
                return gymnasium.make(name, **options | keywords)
            raise InputError(
                "env.horizon puts the step in the state, and Gymnasium can make and draw "
                f"{config['env']} only without it."
            ) from None
        cause = f"env={config['env']} is no environment that Gymnasium can make and draw"
        raise InputError(f"{cause}: {error}") from None
