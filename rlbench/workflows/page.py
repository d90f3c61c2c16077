"""index.html: every experiment in the results folder, on one page that needs no other file."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from rlbench.analysis.claims import CONTRADICTED, INCONCLUSIVE, NOT_EVALUATED, SUPPORTED
from rlbench.analysis.experiment import experiment_names
from rlbench.analysis.stored import read_claims
from rlbench.report.style import DPI
from rlbench.report.verdicts import evidence_text
from rlbench.store.manifest import read_manifest
from rlbench.store.publishing import foreign_error
from rlbench.workflows.drawing import ABOUT, drawn_files, read_about
from rlbench.workflows.results_folder import ResultsFolder, publish
from rlbench.workflows.tables import table_files

PAGE = "index.html"
MARK = '<meta name="generator" content="rlbench">'
WIDE_INCHES = 8  # a wider figure gets a row to itself
# Each heading, by the lowest ORDER of the built-in experiments under it: 1000 + 100 × the chapter.
HEADINGS = {
    0: "The lecture slides",
    1200: "Chapter 2: Multi-armed bandits",
    1300: "Chapter 3: Finite Markov decision processes",
    1400: "Chapter 4: Dynamic programming",
    1800: "Chapter 8: Planning and learning",
    1900: "Chapter 9: Prediction with approximation",
    2000: "Chapter 10: Control with approximation",
    2100: "Chapter 11: Off-policy approximation",
    2200: "Chapter 12: Eligibility traces",
    3000: "Assignments",
}
USERS_HEADING = "Other experiments"


def refuse_foreign_page(folder: Path) -> None:
    path = folder / PAGE
    if path.is_dir() or (path.is_file() and MARK.encode() not in path.read_bytes()):
        raise foreign_error(path)


def write_page(results: ResultsFolder) -> Path:
    folders = [file.parent for file in sorted(results.path.glob(f"*/{ABOUT}"))]
    sections = [_section(folder) for folder in filter(_is_whole, folders)]
    built_in = experiment_names()
    sections.sort(key=lambda section: (section["experiment"] not in built_in, section["order"]))
    groups: dict[str, list[dict[str, Any]]] = {}
    for section in sections:
        is_ours = section["experiment"] in built_in
        heading = heading_of(section["order"]) if is_ours else USERS_HEADING
        groups.setdefault(heading, []).append(section)
    counts = Counter(claim["verdict"] for section in sections for claim in section["claims"])
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    verdicts = (SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_EVALUATED)
    html = environment.get_template("page.html").render(
        sections=sections, groups=groups, counts={verdict: counts[verdict] for verdict in verdicts}
    )
    staged = results.scratch(PAGE)
    (staged / PAGE).write_text(html, encoding="utf-8", newline="\n")
    publish(staged, results.path, PAGE, [])
    return results.path / PAGE


def heading_of(order: int) -> str:
    return HEADINGS[max(lowest for lowest in HEADINGS if lowest <= order)]


def _is_whole(folder: Path) -> bool:
    drawn = all(file.is_file() for file in drawn_files(folder))
    return bool(drawn and read_about(folder) and table_files(folder))


def _section(folder: Path) -> dict[str, Any]:
    about, claims = read_about(folder) or {}, read_claims(folder)
    manifest = read_manifest(folder)
    return about | {
        "name": folder.name,
        "experiment": manifest["experiment"],
        "command": manifest["command"],
        "figures": [
            {"caption": caption, "name": name, **_picture(folder / f"{name}.png")}
            for name, caption in about["figures"].items()
        ],
        "claims": [dict(row, evidence=evidence_text(row)) for _, row in claims.iterrows()],
    }


def _picture(path: Path) -> dict[str, Any]:
    with Image.open(path) as image:
        inches = image.width / image.info.get("dpi", [DPI])[0]
    data = base64.b64encode(path.read_bytes()).decode()
    return {"data": data, "size": image.size, "is_wide": inches > WIDE_INCHES}
