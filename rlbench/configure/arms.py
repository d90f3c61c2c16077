"""The arms of a request: grids that are each swept by themselves."""

import math

from rlbench.configure.compose import Composer, Config, read_yaml
from rlbench.configure.request import Grid, Request, from_hydra_node, from_keywords
from rlbench.engine.keys import checked, spelled
from rlbench.errors import InputError
from rlbench.families import KEYS


def arms_of(request: Request, composer: Composer) -> list[Grid]:
    """At least one. Their keys win over those that a config's `hydra:` node sweeps."""
    arms = []
    for arm in _requested(request, composer):
        # As in Hydra, a config that is itself swept cannot configure the sweep.
        chosen = [(key, arm[key][0]) for key in arm if len(arm[key]) == 1]
        groups = [(key, name) for key, name in chosen if name in composer.choices(key)]
        node = composer.compose(*groups).get("hydra", {})
        arms.append(_with_shared(arm, from_hydra_node(node, request.multirun)))
    return arms


def _requested(request: Request, composer: Composer) -> list[Grid]:
    """A call's keys give way to its own arms, and override an experiment's."""
    values, arms = dict(request.values), request.arms
    if "seed" in values and "seeds" in values:
        raise InputError("Give seeds= (how many) or seed= (which ones), not both.")
    if arms and "experiment" in values:
        raise InputError("An experiment has its own arms. Give arms= or experiment=, not both.")
    if arms:
        return [_with_shared(arm, values) for arm in arms]
    if "experiment" in values:
        name, *others = values.pop("experiment")
        if others or not isinstance(name, str):
            raise InputError("Run one experiment at a time; `rlbench report` runs several.")
        experiment = read_yaml(composer.experiment_file(name))
        arms = _experiment_arms(experiment, name, "seeds" in values)
    if "algo" in values:  # keep the arms that were made for these algorithms, if any
        kept = [
            {**arm, "algo": chosen}
            for arm in arms
            if (chosen := [algo for algo in arm.get("algo", []) if algo in values["algo"]])
        ]
        if {algo for arm in kept for algo in arm["algo"]} == set(map(spelled, values["algo"])):
            arms = kept
            del values["algo"]
    return [_fitted(arm, values) | values for arm in arms or [{}]]


def _experiment_arms(experiment: Config, name: str, has_seeds: bool) -> list[Grid]:
    arms = experiment.pop("arms", [{}])
    if not isinstance(arms, list) or not arms or not all(isinstance(arm, dict) for arm in arms):
        raise InputError(f"experiment={name}: arms must be a list such as `- {{algo: td0}}`.")
    swept = from_hydra_node(experiment.pop("hydra", {}), multirun=True)
    shared = from_keywords(experiment) | swept
    if has_seeds:  # only an arm can pin its seeds
        shared.pop("seed", None)
    grids = [_with_shared(from_keywords(arm), shared) for arm in arms]
    return [{key: grid[key] for key in shared if key in grid} | grid for grid in grids]  # in order


def _with_shared(arm: Grid, shared: Grid) -> Grid:
    """An arm's own keys win, as they do in an experiment's file."""
    own = arm.keys() | ({"seed"} if "seeds" in arm else set())
    own |= {"episodes"} if "steps" in arm else set()
    return arm | {key: values for key, values in shared.items() if key not in own}


def _fitted(arm: Grid, overrides: Grid) -> Grid:
    """An arm's budget gives way to another, and its burn-in to one that is too short for it."""
    budget = "episodes" if "episodes" in overrides else "steps"
    if budget not in overrides:
        return arm
    if budget == "steps":
        arm = {key: values for key, values in arm.items() if key != "episodes"}
    if "burn_in" not in arm:
        return arm
    shortest = min(checked(budget, size, KEYS) or math.inf for size in overrides[budget])
    fitting = [n for n in arm["burn_in"] if (checked("burn_in", n, KEYS) or 0) < shortest]
    return arm | {"burn_in": fitting or [None]}
