"""A setting's runner, for tests that run it uncompiled or on an MDP of their own."""

import dataclasses

from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request, from_overrides


def runner(overrides, mdp=None, **keys):
    [setting] = make_plan(Request(from_overrides(f"algo={overrides}".split()))).settings
    keys = {**setting.keys, "regret": False, **keys}
    return dataclasses.replace(setting, problem=mdp or setting.problem, keys=keys).runner()
