"""Which of a folder's stored runs still stand.

Nothing can list all that a user's code reads, so its runs are reused only if a rerun repeats them.
"""

import logging
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from rlbench.configure.setting import Setting
from rlbench.run.execute import execute
from rlbench.run.schedule import Job
from rlbench.store.gathered import Gathered
from rlbench.store.journal import Journal, Stored

log = logging.getLogger(__name__)


def reuse(
    journal: Journal,
    settings: list[Setting],
    versions: list[str],
    jobs: list[Job],
    outcomes: list[Gathered],
    options: dict[str, Any],
) -> None:
    """Adds the runs that stand to `outcomes`, and takes the others out of the journal."""
    indices = {setting.name: index for index, setting in enumerate(settings)}
    stored, fitting = list(journal.index()), []
    for block in stored:
        index = indices.get(block.setting)
        is_current = index is not None and block.version == versions[index]
        if index is not None and is_current and block.has_history >= options["raw"]:
            fitting.append((index, block))
    # The oldest block of each, as a file may have changed while the others were made.
    tested = {index: block for index, block in fitting[::-1] if settings[index].has_users_code}
    if tested and not _repeats(journal, tested, jobs, options):
        log.info("Your code now gives other results than those stored, so they are made again.")
        fitting = [(index, block) for index, block in fitting if index not in tested]
    kept, runs = set(), 0
    for index, block in fitting:
        if outcomes[index].wants(block.seeds):
            outcomes[index].add(journal.read(block.row), partial(journal.read, block.row))
            kept.add(block.row)
            runs += len(block.seeds)
    journal.remove([block.row for block in stored if block.row not in kept])
    if runs:
        log.info("Reusing %s finished runs from %s.", f"{runs:,}", options["out"])


def _repeats(
    journal: Journal, blocks: dict[int, Stored], jobs: list[Job], options: dict[str, Any]
) -> bool:
    """One run of each setting. A change that shows in any may be hiding in the others."""
    reruns = [replace(jobs[index], seeds=block.seeds[:1]) for index, block in blocks.items()]
    with closing(execute(reruns, options | {"raw": False})) as finished:
        found = {index: block.witness for index, block in finished}
    return all(found[index] == journal.read(block.row).witness for index, block in blocks.items())
