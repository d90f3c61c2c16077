"""From the `env:` node of a configuration to a problem."""

import os
import re
from collections.abc import Mapping
from typing import Any

from rlbench.envs.files import existing_file, file_format
from rlbench.envs.horizon import with_horizon
from rlbench.envs.model import Mdp, Problem
from rlbench.envs.options import Between, builder_named, checked, in_range
from rlbench.envs.starts import starting_at
from rlbench.envs.tables import MAX_STATES
from rlbench.errors import InputError
from rlbench.signatures import parameters_of


def load_problem(options: Mapping[str, Any]) -> Problem:
    """Call `builder`, a `module.function` of this package, with the other options."""
    given = {key: value for key, value in options.items() if key != "about"}
    name, start = str(given.pop("name", "The environment")), given.pop("start", None)
    builder = builder_named(str(given.pop("builder", None)))
    is_ours = "horizon" in given and not _takes_horizon(options)
    horizon = given.pop("horizon") if is_ours else None
    if horizon is not None:
        horizon = in_range("horizon", horizon, int, Between(1, MAX_STATES - 1))
    problem = builder(**checked(builder, given, name))
    if start is not None:
        if not isinstance(problem, Mdp):
            raise InputError(f"env.start needs a table of transitions, and {name} has none.")
        problem = starting_at(problem, start, name)
    if horizon is None:
        return problem
    if not isinstance(problem, Mdp):
        raise InputError(
            f"env.horizon needs a table of transitions, and {name} has none. "
            "To cut episodes short, use max_episode_steps."
        )
    return with_horizon(problem, horizon, name)


def _takes_horizon(options: Mapping[str, Any]) -> bool:
    """Whether this is a Gymnasium environment that takes the option itself."""
    source = options.get("source")
    if not (options["builder"].startswith("from_gymnasium") and source):
        return False
    from rlbench.envs.from_gymnasium import creator_of

    creator = creator_of(source) if callable(source) or isinstance(source, str) else None
    parameters = parameters_of(creator).values() if creator else ()
    return any(each.name == "horizon" or each.kind is each.VAR_KEYWORD for each in parameters)


def options_of(options: Mapping[str, Any]) -> list[str]:
    """The names that `env.KEY=` is known to take, for a node that `load_problem` has accepted."""
    makers: list[Any] = [builder_named(options["builder"])]
    if options["builder"].startswith("from_gymnasium"):
        from rlbench.envs.from_gymnasium import creator_of

        makers += [creator_of(options["source"])]
    found = [each for maker in makers for each in parameters_of(maker).values()]
    names = [each.name for each in found if each.kind != each.VAR_KEYWORD]
    names += ["start", "horizon", *["mask", "table"] * (len(makers) > 1)]
    return [name for name in names if name != "source"]


def gymnasium_entry(config: dict[str, Any], render_mode: str | None = None, **options: Any) -> Any:
    """The entry point of the ids that `gym_env` registers. Nothing renders, whatever the mode."""
    from rlbench.envs.gym_env import MdpEnv

    mdp = load_problem(config | options)
    assert isinstance(mdp, Mdp)
    return MdpEnv(mdp)


def is_object(source: Any) -> bool:
    """Whether it is a function or an MDP from Python, which no override can name again."""
    return callable(source) or isinstance(source, Mdp)


def config_for(source: Any) -> str:
    """The name of the config in conf/env that serves a file, a Gymnasium id or an object."""
    if isinstance(source, Mdp):
        return "arrays"
    if isinstance(source, str) and re.search(r"\.py(:[\w-]*)?$", source):
        raise InputError(
            f"env={source} is Python code. Have the module call gymnasium.register, and give "
            "env=MODULE:ID; or pass a function that makes the environment to rlbench.sweep."
        )
    if isinstance(source, os.PathLike) or (isinstance(source, str) and is_path(source)):
        return file_format(existing_file(source))
    if isinstance(source, str):
        from rlbench.envs.from_gymnasium import find_spec

        find_spec(source)
    elif not callable(source):
        raise InputError(
            "env must be a name, a file, rlbench.Mdp.from_arrays(P, R), or a function that returns "
            f"a Gymnasium environment, such as `lambda: gymnasium.make(ID)`, not {source!r}."
        )
    return "gymnasium"


def is_path(source: str) -> bool:
    """Ids may hold dots and slashes too, as in `my.package:Group/Task-v0`."""
    looks_like_one = re.search(r"^[.~/]|[/\\]$|\.[A-Za-z]\w*$", source)
    return bool(looks_like_one) or os.path.isfile(source)  # noqa: PTH113 (never raises)
