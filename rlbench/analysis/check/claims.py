"""Compares an experiment's stored claims with what its stored and its rerun tables give."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlbench.analysis.check.verdicts import Finding
from rlbench.analysis.claims import CONTRADICTED, NOT_EVALUATED, NUMBER_COLUMNS, SUPPORTED
from rlbench.analysis.experiment import Experiment
from rlbench.analysis.stored import CLAIMS, read_claims
from rlbench.store.tables import Tables, open_tables


def compare_claims(
    experiment: Experiment, folder: Path, rerun: Tables | None
) -> tuple[list[Finding], list[Finding]]:
    """What fails the check, and what is only worth a note: a move to or from inconclusive."""
    try:
        stored = read_claims(folder).set_index("claim")
        tables = open_tables(folder)
        unfaithful = list(_unfaithful(stored, experiment.claims(tables).set_index("claim")))
        new = stored if rerun is None else experiment.claims(rerun).set_index("claim")
    except (ValueError, LookupError) as error:
        return [Finding("claims", f"cannot be compared: {error}")], []
    flips, notes = list[Finding](), list[Finding]()
    for name in stored.index.intersection(new.index):
        before, after = stored.loc[name], new.loc[name]
        verdicts = (str(before["verdict"]), str(after["verdict"]))
        if verdicts[0] != verdicts[1]:
            fails = verdicts[1] == NOT_EVALUATED or set(verdicts) == {SUPPORTED, CONTRADICTED}
            change = f"was {_shown(before)}, now {_shown(after)}"
            (flips if fails else notes).append(Finding(f'claim "{after["sentence"]}"', change))
    if tables.manifest["format"] == 1:  # its claims were judged with no allowance for skew
        return flips, notes + unfaithful
    return flips + unfaithful, notes


def _unfaithful(stored: pd.DataFrame, expected: pd.DataFrame) -> Iterator[Finding]:
    """claims.csv is rewritten without the manifest, so it has no checksum, and is recomputed."""
    for name in stored.index.union(expected.index, sort=False):
        if list(stored.index).count(name) == 1 and name in expected.index:
            old, new = (table.loc[[name]] for table in (stored, expected))
            before, after = (table[list(NUMBER_COLUMNS)].to_numpy(float) for table in (old, new))
            is_close = np.allclose(before, after, rtol=1e-3, atol=1e-9, equal_nan=True)
            if is_close and list(old["verdict"]) == list(new["verdict"]):
                continue
        yield Finding(
            CLAIMS,
            f"{name} is not what the stored tables give: the file was edited, or the claim has "
            "changed since `report` wrote it",
        )


def _shown(claim: Any) -> str:
    estimate = (
        "" if pd.isna(claim["estimate"]) else f" ({claim['estimate']:.4g}: {claim['measure']})"
    )
    return f"{claim['verdict']}{estimate}"
