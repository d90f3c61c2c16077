"""`experiment=NAME`: a sweep that also has its claims judged and its own figures drawn."""

from dataclasses import replace
from pathlib import Path

from rlbench.analysis.experiment import Experiment, find_experiment
from rlbench.analysis.stored import write_claims
from rlbench.configure.plan import Plan
from rlbench.report.exhibits import Exhibit, save_exhibits
from rlbench.report.style import styled
from rlbench.run.sweep import Announce, run_sweep
from rlbench.store.tables import Tables


def run_experiment(plan: Plan, announce: Announce | None = None) -> tuple[Experiment, Tables]:
    experiment = find_experiment(plan.request.values["experiment"][0], plan.request.config_dirs)
    with styled(plan.options["style"]):  # a broken module or style is refused before any work
        experiment.members(Exhibit)

    def add_files(tables: Tables, folder: Path) -> None:
        write_claims(experiment.claims(tables), folder)
        if plan.options["plot"]:
            with styled(plan.options["style"]):
                save_exhibits(experiment, tables, folder)

    always_adding = replace(plan, options=plan.options | {"plot": True})
    return experiment, run_sweep(always_adding, announce, add_files)
