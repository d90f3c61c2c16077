"""Verifies one function or a whole class's, and writes the verdicts where they were asked for."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib

from rlbench.configure.request import Request
from rlbench.engine.keys import checked
from rlbench.errors import InputError
from rlbench.report.verify import Verifications
from rlbench.verification.isolation import run_apart
from rlbench.verification.keys import DEFAULTS, OPTIONS
from rlbench.verification.submissions import Source, find_sources, name_of, with_function
from rlbench.verification.trials import checked_against
from rlbench.verification.verdict import Verification
from rlbench.verification.verifier import run_verification
from rlbench.workflows.outcomes import write_outcome


def run_verify(algo: Source | Iterable[Source], request: Request) -> Verification | Verifications:
    for key in (key for key, values in request.values.items() if len(values) > 1):
        raise InputError(f"{key} takes one value here.")
    given = {key: values[0] for key, values in request.values.items()}
    options = {key: checked(key, given.get(key, DEFAULTS[key]), OPTIONS) for key in OPTIONS}
    request = replace(request, values={k: [v] for k, v in given.items() if k not in OPTIONS})
    sources, is_single = find_sources(algo)
    against = checked_against(request)
    files = {key: Path(options[key]).expanduser() for key in ("csv", "junit") if options[key]}
    for key, path in files.items():
        if path.suffix == ".py" or path.resolve() == Path(str(given.get("env"))).resolve():
            raise InputError(f"{key}={path} would overwrite code or episodes. Name another file.")
        write_outcome(key, path)

    calls = [partial(_verify, source, against, request, options["strict"]) for source in sources]
    outcomes = run_apart(calls, options["timeout"], joblib.effective_n_jobs(options["n_jobs"]))
    results = Verifications()
    for source, outcome in zip(sources, outcomes, strict=True):
        error = outcome.error.removeprefix(f"algo={name_of(source)}: ")
        unjudged = Verification(name_of(source), against or "", error=error)
        results.append(replace(outcome.value if not error else unjudged, seconds=outcome.seconds))
    for key, path in files.items():
        write_outcome(key, path, results.junit() if key == "junit" else results.write_csv)
    # What is wrong with all of them alike is wrong with the command.
    is_shared = all(each.is_refused and each.error == outcomes[0].error for each in outcomes)
    if is_shared and (is_single or len(outcomes) > 1):
        raise InputError(outcomes[0].error)
    return results[0] if is_single else results


def _verify(source: Any, against: str | None, request: Request, strict: bool) -> Verification:
    values = request.values | {"algo": [with_function(source, against)]}
    return run_verification(replace(request, values=values), strict)
