"""What a family of learners declares. All that lies above the engine reads only this."""

import pkgutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rlbench.engine.keys import Key, checked
from rlbench.engine.quantities import Quantity
from rlbench.errors import InputError

if TYPE_CHECKING:
    from rlbench.arrays import Ints
    from rlbench.engine.block import Keys, Runner
    from rlbench.envs.model import Problem


@dataclass(frozen=True)
class Family:
    """Code is named as "module:name", so that `--help` need not import it."""

    kinds: tuple[str, ...]  # the values of `algo.kind` that it serves
    method: str  # a Method class, which gets the family and the `algo` node
    keys: Mapping[str, Key]  # in the order of their columns
    quantities: Mapping[str, Quantity] = field(default_factory=dict)  # besides the shared ones
    axes: Mapping[str, str] = field(default_factory=dict)  # labels, besides episode's and step's
    configs: Path | None = None  # a folder like conf/, for a family outside rlbench
    own_method: str = ""  # a Method class for a user's function, which gets the family and that
    claims: str = ""  # says whether a user's function is for it; by default, any that is left
    # If it adapts other families' methods: the config group that chooses it. Its `method` then
    # has `can_adapt(method)`, and gets the family, the group's node and that method.
    group: str = ""
    packages: tuple[str, ...] = ()  # optional ones that it needs
    check_seeds: str = ""  # if its runs are slow, a key of `check` that limits their seeds

    def method_of(self, node: Mapping[str, Any]) -> Method:
        method: Method = pkgutil.resolve_name(self.method)(self, node)
        return method


class Asked(NamedTuple):
    """What one setting is made from."""

    config: Mapping[str, Any]
    given: Collection[str]  # the keys that were overridden
    taken: Collection[str]  # the names of the arguments of users' functions in the same arm
    is_rerun: bool  # the keys are stored ones, which all stay


class Method:
    """What `algo=` names. A family's subclass needs only `runner`."""

    template = ""  # for a user's function, the built-in method whose config it starts from
    is_from_python = False

    def __init__(self, family: Family, node: Mapping[str, Any]) -> None:
        self.family, self.node = family, node
        self.name: str = node["name"]
        self.defaults: Mapping[str, Any] = {}  # these win over the config's
        self.own_keys: Collection[str] = ()  # a user's, which no declaration describes
        self.meanings: Mapping[str, str] = {}  # a user's other names for keys, as lr for alpha

    def keys(self, problem: Problem, asked: Asked) -> dict[str, Any]:
        """The checked values of the keys that it uses."""
        return self.values(self.family.keys, asked)

    def values(self, names: Collection[str], asked: Asked) -> dict[str, Any]:
        return {name: checked(name, asked.config.get(name), self.family.keys) for name in names}

    def runner(self, problem: Problem, keys: Keys) -> Runner:
        """Raises InputError if it cannot run on the problem."""
        raise NotImplementedError

    def inputs(self, problem: Problem, keys: Keys) -> str:
        """Changes with the files that it reads, and with code that is not rlbench's."""
        return ""

    def prepare(self, runs: Sequence[tuple[Runner, Ints]]) -> None:
        """Sees all its runners in a sweep, with their seeds, before any of them runs."""

    @property
    def aim(self) -> str:
        """Only methods with the same aim can be compared."""
        return str(self.node["kind"])

    @property
    def is_users(self) -> bool:
        """If its code is not rlbench's, its stored runs are tested before they are reused."""
        return not type(self).__module__.startswith("rlbench.")


def refuse_varying(problem: Problem, algo: str, asked: Asked) -> None:
    """For a method that is measured against one table."""
    from rlbench.envs.varying import Varying

    if isinstance(problem, Varying):
        raise InputError(
            f"algo={algo} cannot run on env={asked.config['env']['name']}, whose table varies with "
            "the seed or the step. Tabular control can, and a training function that controls."
        )
