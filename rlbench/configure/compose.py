"""Hydra's composition, once for each combination of config groups.

Hydra's public `compose` also builds the `hydra` node, which is most of its cost and is of no use
here, and it needs global state that a caller's own Hydra application may hold. So this calls the
two steps beneath it, which is why hydra-core is held to 1.3.
"""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.core_plugins.structured_config_source import StructuredConfigSource
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Override, OverrideType, ValueType
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from rlbench.errors import InputError, suggest
from rlbench.families import FAMILIES
from rlbench.sources import CONF

Config = dict[str, Any]
_FOLDERS = [CONF, *(family.configs for family in FAMILIES if family.configs)]
_CONFIG_ERRORS = (HydraException, OmegaConfBaseException, YAMLError, ValueError, OSError)


class Composer:
    """Finds configs in the user's folders first, then in conf/."""

    def __init__(self, config_dirs: tuple[str, ...] = (), config_name: str = "config") -> None:
        self.folders = [*(Path(folder).resolve() for folder in config_dirs), *_FOLDERS]
        search_path = ConfigSearchPathImpl()
        for folder in self.folders:
            if not folder.is_dir():
                raise InputError(f"--config-dir: there is no folder {folder}.")
            search_path.append("main", f"file://{folder}")
        search_path.append("schema", "structured://")
        for source in (FileConfigSource, StructuredConfigSource):
            SourcesRegistry.instance().register(source)
        self._loader = ConfigLoaderImpl(search_path)
        self._repository = CachingConfigRepository(self._loader.repository)
        self._config_name = config_name
        self.choices = cache(self._choices)
        self.compose = cache(self._compose)

    def _choices(self, group: str) -> list[str]:
        """The configs of a group; none if it is no group."""
        if not any((folder / group).is_dir() for folder in self.folders):
            return []
        return self._repository.get_group_options(group, ObjectType.CONFIG)

    def _compose(self, *choices: tuple[str, str]) -> Config:
        """The config for (group, choice) pairs, with interpolations left open. Do not change it."""
        overrides = [
            Override(
                OverrideType.CHANGE if group in ("algo", "env") else OverrideType.ADD,
                group,
                ValueType.ELEMENT,
                choice,
                input_line=f"{group}={choice}",
            )
            for group, choice in choices
        ]
        try:
            defaults = create_defaults_list(
                self._repository, self._config_name, overrides, False, skip_missing=False
            ).defaults
            config = self._loader._compose_config_from_defaults_list(defaults, self._repository)
        except _CONFIG_ERRORS as error:
            raise _unreadable("the configuration", error) from None
        return cast(Config, OmegaConf.to_container(config))

    def experiment_file(self, name: str) -> Path:
        """The YAML file of a named experiment, or `name` itself if it is a path."""
        if name.endswith((".yaml", ".yml")):
            if not Path(name).is_file():
                raise InputError(f"experiment={name}: there is no such file.")
            return Path(name)
        known = self.choices("experiment")
        if name not in known:
            raise InputError(f"experiment={name} is not known. {suggest(name, known)}")
        paths = (folder / "experiment" / f"{name}.yaml" for folder in self.folders)
        return next(path for path in paths if path.is_file())


def opening_comment(path: Path) -> str:
    first_line = path.read_text(encoding="utf-8", errors="replace").partition("\n")[0]
    return first_line.removeprefix("#").strip() if first_line.startswith("#") else ""


def composer_for(config_dirs: tuple[str, ...], config_name: str) -> Composer:
    """Composing takes longer than a small sweep, so conf/ is composed anew only if it changes."""
    if config_dirs:
        return Composer(config_dirs, config_name)
    stats = ((file, file.stat()) for folder in _FOLDERS for file in folder.rglob("*.yaml"))
    return _composer(config_name, tuple((file, s.st_mtime_ns, s.st_size) for file, s in stats))


@lru_cache(maxsize=1)
def _composer(config_name: str, state_of_files: object) -> Composer:
    return Composer((), config_name)


def read_yaml(path: Path) -> Config:
    try:
        config = OmegaConf.to_container(OmegaConf.load(path))
    except _CONFIG_ERRORS as error:
        raise _unreadable(str(path), error) from None
    if not isinstance(config, dict):
        raise InputError(f"{path} must hold keys and their values, not a list.")
    return cast(Config, config)


class Resolver:
    """Fills in interpolations. `${now:...}` is the same moment in every config that it is given."""

    def __init__(self) -> None:
        self._cache: dict[str, Any] | None = None

    def __call__(self, config: Config) -> Config:
        setup_globals()
        try:
            node = OmegaConf.create(config)
            if self._cache is not None:
                OmegaConf.set_cache(node, self._cache)
            resolved = cast(Config, OmegaConf.to_container(node, resolve=True))
        except _CONFIG_ERRORS as error:
            raise _unreadable("an interpolation", error) from None
        self._cache = OmegaConf.get_cache(node)
        return resolved


def _unreadable(what: str, error: Exception) -> InputError:
    reason = " ".join(str(error).split("\n\n")[0].split("full_key")[0].split())
    return InputError(f"Cannot read {what}: {reason}")
