"""The second half of a report: an experiment's claims and figures, from its stored tables alone."""

import inspect
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlbench.analysis.experiment import Experiment
from rlbench.analysis.stored import CLAIMS, write_claims
from rlbench.configure.compose import Composer, opening_comment
from rlbench.errors import InputError
from rlbench.report.exhibits import FORMATS, save_exhibits
from rlbench.report.style import styled
from rlbench.sources import digest, fingerprint
from rlbench.store.tables import Tables, open_tables
from rlbench.workflows.results_folder import contents, publish
from rlbench.workflows.tables import table_files

ABOUT = "about.json"
LAST = 1000  # among a user's experiments, for a module without an ORDER


def drawing_inputs(experiment: Experiment, folder: Path, style: str | None) -> str:
    """A hash of all that decides the claims and figures."""
    own = [experiment.file, *filter(None, [experiment.module_file])]
    styles = [Path(style)] if style else []
    code = fingerprint("report/**/*.py", "analysis/*.py", "workflows/drawing.py")
    rules = str(_rules(experiment, open_tables(folder)))
    return digest(code, rules, str(style), contents([*own, *styles, *table_files(folder)]))


def read_about(folder: Path) -> dict[str, Any] | None:
    """What the page says of the experiment in a folder; None if that cannot be read."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        about: dict[str, Any] = json.loads((folder / ABOUT).read_bytes())
        if all(Path(name).name == name for name in about["figures"]):
            return about
    return None


def drawn_files(folder: Path) -> list[Path]:
    figures = (read_about(folder) or {}).get("figures", {})
    return [folder / name for name in (ABOUT, CLAIMS, *(f + s for f in figures for s in FORMATS))]


def draw(experiment: Experiment, folder: Path, staged: Path, style: str | None) -> None:
    tables = open_tables(folder)
    write_claims(experiment.claims(tables), staged)
    with styled(style):
        captions = save_exhibits(experiment, tables, staged)
    title, _, text = inspect.cleandoc(experiment.module.get("__doc__") or "").partition("\n")
    departures = experiment.module.get("DEPARTURES", [])
    if isinstance(departures, str) or not all(isinstance(line, str) for line in departures):
        raise InputError(f"{experiment.module_file}: DEPARTURES must be a list of sentences.")
    with experiment.blamed():
        order = int(experiment.module.get("ORDER", LAST))
    about = {
        "order": order,
        "title": title or experiment.name,
        "text": " ".join(text.split()) or opening_comment(experiment.file),
        "rules": _rules(experiment, tables),
        "departures": list(departures),
        "figures": captions,
    }
    text = json.dumps(about, indent=1, ensure_ascii=False)
    (staged / ABOUT).write_text(text + "\n", encoding="utf-8", newline="\n")
    publish(staged, folder, ABOUT, [file.name for file in drawn_files(folder)])


def _rules(experiment: Experiment, tables: Tables) -> dict[str, str]:
    composer = Composer(experiment.config_dirs)
    names = [name for name in tables.settings["algo"].unique() if name in composer.choices("algo")]
    nodes = {name: composer.compose(("algo", name))["algo"] for name in names}
    return {name: node["rule"] for name, node in nodes.items() if "rule" in node}
