"""The policy of a run that saved no weights. It depends on its seed alone, so it is run again."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rlbench.analysis.check.targets import stored_sweep
from rlbench.configure.setting import Setting
from rlbench.errors import InputError
from rlbench.store.manifest import seeds_of
from rlbench.store.tables import Tables, column_of


def relearned_policy(
    tables: Tables, setting: Setting | None, index: int, seed: int | None, env: Any
) -> Callable[..., Any]:
    """`setting` is None if the tables came from a folder."""
    entries, directory = tables.manifest["settings"], Path()
    seeds = seeds_of(entries[index]).tolist()
    if seed is not None and seed not in seeds:
        raise InputError(
            f"No run has seed {seed}. The {len(seeds)} run from {seeds[0]} to {seeds[-1]}."
        )
    if setting is None:
        if tables.folder is None or tables.manifest.get("report"):
            raise InputError("These tables cannot give a policy. Run the sweep itself.")
        manifest = tables.manifest | {"settings": [entries[index]], "files": []}
        target = stored_sweep(str(tables.folder), tables.folder, manifest, ())
        (setting,), directory = target.plan.settings, target.directory

    place = seeds.index(seed) if seed is not None else 0
    stored = tables.runs.iloc[sum(len(seeds_of(entry)) for entry in entries[:index]) + place]
    if stored["status"] == "failed":
        raise InputError(f"Seed {seeds[place]} of {setting} failed, so it has no policy.")
    with contextlib.chdir(directory):
        runner, one = setting.runner(), np.array([seeds[place]])
        setting.method.prepare([(runner, one)])
        if (policy := runner.policy(seeds[place], env)) is None:
            raise InputError(f"Setting {index} (algo={setting.method.name}) learns no policy.")
        scores = runner.run(one, False).scores[0]
    for name, score in zip(runner.layout.scores, scores, strict=True):
        if not np.isclose(stored.get(column_of(name, tables.keys), score), score, equal_nan=True):
            raise InputError(
                f"{setting} now gives another {name} than it did, so its code or its files have "
                "changed. Run the sweep again."
            )
    return policy
