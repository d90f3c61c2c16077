"""Arguments that the subcommands share."""

import argparse
import os
import re
import shlex
from collections.abc import Mapping
from typing import NoReturn

from rlbench.errors import InputError
from rlbench.sources import digest
lazy from rlbench.configure.request import Request, abridged, from_overrides
lazy from rlbench.engine.keys import OPTION_KEYS, spelled
lazy from rlbench.envs.files import unaccented


class Parser(argparse.ArgumentParser):
    """Takes `key=value` overrides among the options, and Hydra's options for finding configs."""

    def __init__(self, command: str, description: str, epilog: str = "", words: str = "key=value"):
        super().__init__(
            prog=f"python -m rlbench {command}".strip(),
            description=description,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.add_argument("overrides", nargs="*", metavar=words)
        self.add_argument(
            "--config-dir", "-cd", action="append", default=[], metavar="DIR",
            help="a folder of your own configs, laid out like conf/",
        )  # fmt: skip
        self.add_argument(
            "--config-name", "-cn", default="config", metavar="NAME",
            help="the primary config to start from",
        )  # fmt: skip

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. Keys are given as key=value; see --help.")

    def read(self, arguments: list[str]) -> argparse.Namespace:
        parsed = self.parse_intermixed_args(arguments)
        parsed.command = f"{self.prog} {shlex.join(arguments)}".strip()
        return parsed


def help_section(title: str, meanings: Mapping[str, str]) -> str:
    return "\n".join([f"{title}:", *(f"  {name:<21} {text}" for name, text in meanings.items())])


def request_from(parsed: argparse.Namespace, multirun: bool = True) -> Request:
    values = from_overrides(parsed.overrides, multirun)
    multirun |= "hydra.mode=MULTIRUN" in parsed.overrides
    folders = tuple(parsed.config_dir)
    return Request(values, [], folders, parsed.config_name, parsed.command, multirun=multirun)


def default_out(request: Request, prefix: str = "") -> str:
    """A readable folder name that depends only on what is computed."""
    keys = sorted(request.values.keys() - OPTION_KEYS.keys())
    words = [f"{key}-{abridged(request.values[key])}" for key in keys]
    name = unaccented("_".join([prefix, *words])).replace(",", "+")
    readable = re.sub(r"[^\w.+-]+", "-", name, flags=re.A)
    exact = [f"{key}={spelled(request.values[key])}" for key in keys]
    exact += [os.environ.get(name, "") for name in re.findall(r"oc\.env:\s*(\w+)", str(exact))]
    mark = digest(*exact, *request.config_dirs, request.config_name)[:6]
    return f"results/sweeps/{readable.strip('_-.')[:80] or 'default'}_{mark}"
