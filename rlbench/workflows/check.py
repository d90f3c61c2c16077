"""Checks several targets, and writes the outcome where it was asked for."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rlbench.analysis.check.keys import SLOW_SEEDS
from rlbench.analysis.check.rerun import Scope, check_target
from rlbench.analysis.check.targets import find_targets
from rlbench.analysis.check.verdicts import Verdict
from rlbench.errors import InputError
from rlbench.report.check import Check
from rlbench.workflows.outcomes import write_outcome

File = str | os.PathLike[str]


def run_check(
    names: Iterable[File],
    keys: dict[str, Any],
    config_dirs: tuple[str, ...],
    announce: Callable[[Verdict], None] = lambda verdict: None,
) -> Check:
    """`keys` has a valid value for each of rlbench.analysis.check.keys.KEYS."""
    targets = find_targets(names, Path(keys["results"]).expanduser(), config_dirs)
    options = {key: keys[key] for key in ("n_jobs", "backend", "progress") if keys[key] is not None}
    scope = Scope(
        keys["algo"], keys["seeds"], {key: keys[key] for key in SLOW_SEEDS}, keys["exact"], options
    )
    scope.refuse_impossible(targets)
    files = {kind: Path(keys[kind]).expanduser() for kind in ("junit", "markdown") if keys[kind]}
    for kind, path in files.items():
        if any(path.resolve().is_relative_to(target.folder.resolve()) for target in targets):
            raise InputError(
                f"{kind}={path} is among the stored results, where nothing is written."
            )
    for kind, path in files.items():
        write_outcome(kind, path)
    check = Check([])
    for target in targets:
        check.verdicts.append(check_target(target, scope, len(targets)))
        announce(check.verdicts[-1])
    for kind, path in files.items():
        write_outcome(kind, path, getattr(check, kind)())
    return check
