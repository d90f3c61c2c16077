"""One run of a training function, within its budget."""

import inspect
import random
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rlbench.engine import truth
from rlbench.engine.block import Keys
from rlbench.engine.generators import seed_globals
from rlbench.engine.keys import POLICIES
from rlbench.engine.locations import AlgorithmError
from rlbench.engine.measures import Measures
from rlbench.engine.seeding import Source, seeding
from rlbench.engine.user.running import running
from rlbench.envs.gym_env import MdpEnv, VaryingEnv
from rlbench.envs.model import Mdp, Stepped
from rlbench.envs.varying import Timeline, Varying
from rlbench.errors import InputError
from rlbench.families.training_function.function import TrainingFunction
from rlbench.families.training_function.given_policy import GivenPolicy
from rlbench.families.training_function.measured_env import MeasuredEnv, Stopped
from rlbench.families.training_function.returned import Reader
from rlbench.families.training_function.seeding import one_torch_thread, seed_learner
from rlbench.policy import Env

NEAR_ENOUGH = 0.98  # of a budget of steps, for a function that counts episodes


@dataclass(eq=False)
class Run:
    seed: int
    env: MeasuredEnv
    learned: Any = None  # what it returned, or else last yielded
    yields: bool = False
    was_stopped: bool = False


Watcher = Callable[[Run], None]


class _Finite(NamedTuple):
    make: Callable[[], Any]
    is_users: bool


def _source_of(problem: Mdp | Varying | Stepped, seed: int) -> Source:
    if isinstance(problem, Varying):
        return _Finite(partial(VaryingEnv, Timeline(problem, [seed])), is_users=False)
    if isinstance(problem, Stepped):
        return problem
    return _Finite(problem.make or partial(MdpEnv, problem), is_users=bool(problem.make))


class Training:
    """A function with its keys, on a problem. `keys` holds policies as PolicyNames."""

    def __init__(
        self, function: TrainingFunction, problem: Mdp | Varying | Stepped, keys: Keys
    ) -> None:
        self.function, self.problem, self.keys = function, problem, keys
        self.measures = Measures(problem, keys, target=keys.get("policy"))
        with closing(_source_of(problem, 0).make()) as env:
            self.reader = Reader(env.observation_space, int(env.action_space.n))  # type: ignore[attr-defined]
        self._encode = problem.encode if isinstance(problem, Stepped) else self.reader.encode
        self._policies = {}  # read now, as a worker may not have the files
        for key in filter(function.takes, POLICIES):
            if isinstance(problem, Stepped) and problem.encode is None:
                raise InputError(f"Its {key} needs states. {problem.why_no_states}")
            table = truth.policy_table(problem, keys[key], keys["gamma"])
            if isinstance(problem, Mdp):  # by the environment's own numbers
                table = np.take_along_axis(table, problem.columns, 1) * (problem.columns >= 0)
            self._policies[key] = table

    def wrapped(self, env: Env) -> Env:
        return env

    @contextmanager
    def run(self, seed: int, watcher: Watcher | None = None) -> Iterator[Run]:
        """A watcher sees each yield. The block may call what the function has returned."""
        function, budget = self.function, self.measures.budget
        with (
            explaining_old_gym(),
            running(function.snapshot, function.name),
            one_torch_thread(),
            np.errstate(all="ignore"),
            ExitStack() as opened,
        ):
            play = partial(self._play, seed, watcher, opened)
            if budget.by_steps and list(function.budgets) == ["episodes"]:
                yield _with_most_episodes(partial(play, "episodes"), budget.size)
            else:
                yield play(f"{budget.axis}s", budget.size)

    def _play(
        self, seed: int, watcher: Watcher | None, opened: ExitStack, unit: str, count: int
    ) -> Run:
        """Tells the function to play so many episodes or steps."""
        # Not `seed` itself: a generator that the function made from it would draw the same numbers.
        seeds, function = random.Random(f"training {seed}"), self.function
        is_search = unit not in self.keys
        seeder = opened.enter_context(seeding(_source_of(self.problem, seed)))
        bare = self.wrapped(opened.enter_context(closing(seeder.make(seed))))
        env = MeasuredEnv(
            bare,
            self.measures,
            partial(seeder.start, bare, seeds.getrandbits(31)),
            partial(seed_learner, seeds, function.snapshot.sources, inspect.currentframe()),
            episodes=count if is_search else None,
        )
        env.action_space.seed(seeds.getrandbits(32))
        seed_globals(seed)
        values = {**self.keys, unit: count}
        for key, table in self._policies.items():
            assert self._encode
            values[key] = GivenPolicy(table, self._encode, f"{key} {seed}")
        run = Run(seed, env)
        try:
            returned = function.call(env, seed, values)
            if isinstance(returned, Generator):
                run.yields = True
                follow(returned, run, watcher, stops_at_budget=not is_search)
            else:
                run.learned = returned
        except Stopped:
            run.was_stopped = True
        if not env.ledger.steps:
            raise ValueError(
                "it never stepped the `env` that it was given. Steps in `env.unwrapped`, or in an "
                "environment of its own, cannot be measured"
            )
        env.ledger.close()
        return run


@contextmanager
def explaining_old_gym() -> Iterator[None]:
    try:
        yield
    except AlgorithmError as error:
        if re.search(
            r"\.(reset|step)\(.*unpack|IndexError: only integers|type: 'dict'", str(error)
        ):
            raise AlgorithmError(
                f"{error}. Gymnasium gives `s, info = env.reset()`, and "
                "`s_next, r, terminated, truncated, info = env.step(a)`"
            ) from error
        raise


def follow(
    generator: Generator[Any, None, Any], run: Run, watcher: Watcher | None, stops_at_budget: bool
) -> None:
    with closing(generator):
        while True:
            try:
                run.learned = next(generator)
            except StopIteration as end:
                run.learned = run.learned if end.value is None else end.value
                return
            if watcher:
                watcher(run)
            if stops_at_budget and not run.env.ledger.left:
                return


def _with_most_episodes(play: Callable[[int], Run], steps: int) -> Run:
    """For a function that counts episodes: the longest run that it ends within so many steps.

    The first run shows how many fit. The second repeats it, unless the function has a schedule
    that follows their number.
    """
    fitting, too_many, asked, best = 0, steps + 1, steps, None
    while too_many - fitting > 1:
        run = play(asked)
        if run.was_stopped and run.env.ledger.episodes < asked:
            too_many, guess = asked, run.env.ledger.episodes
        elif run.was_stopped or run.env.ledger.steps >= NEAR_ENOUGH * steps:
            return run
        else:
            best, fitting, guess = run, asked, asked * steps // run.env.ledger.steps
        asked = guess if fitting < guess < too_many else (fitting + too_many) // 2
    return best or run
