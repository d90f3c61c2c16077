"""index.html: every experiment in the results folder, on one page that needs no other file."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from rlbench.analysis.claims import CONTRADICTED, INCONCLUSIVE, NOT_EVALUATED, SUPPORTED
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


def refuse_foreign_page(folder: Path) -> None:
    path = folder / PAGE
    if path.is_dir() or (path.is_file() and MARK.encode() not in path.read_bytes()):
        raise foreign_error(path)


def write_page(results: ResultsFolder) -> Path:
    folders = [file.parent for file in sorted(results.path.glob(f"*/{ABOUT}"))]
    sections = [_section(folder) for folder in filter(_is_whole, folders)]
    sections.sort(key=lambda section: section["order"])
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
        sections=sections, counts={verdict: counts[verdict] for verdict in verdicts}
    )
    staged = results.scratch(PAGE)
    (staged / PAGE).write_text(html, encoding="utf-8", newline="\n")
    publish(staged, results.path, PAGE, [])
    return results.path / PAGE


def _is_whole(folder: Path) -> bool:
    drawn = all(file.is_file() for file in drawn_files(folder))
    return bool(drawn and read_about(folder) and table_files(folder))


def _section(folder: Path) -> dict[str, Any]:
    about, claims = read_about(folder) or {}, read_claims(folder)
    return about | {
        "name": folder.name,
        "command": read_manifest(folder)["command"],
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
