"""Runs the commands and examples of the manual, each page in an empty folder.

A block after `<!-- file: NAME -->` is saved under that name, and one after `<!-- not run -->` is
skipped. A command that is meant to fail ends in `# exits N`.
"""

import re
import shlex
from pathlib import Path

import pytest

from rlbench.cli.main import main
from rlbench.families import KEYS

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (.*?) -->\n+)?^```(\w*)\n((?s:.*?))^```", re.MULTILINE)
COMMAND = re.compile(r"^\$ (?:python -m )?rlbench\b(.*?)(?:#\s*exits (\d).*)?$", re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    variables = {"__name__": "manual"}
    for note, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if note.startswith("file: "):
            file = tmp_path / note.removeprefix("file: ")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        elif note != "not run" and language == "python":
            exec(compile(text, page.name, "exec"), variables)
        elif note != "not run" and language == "console":
            for arguments, status in COMMAND.findall(text.replace("\\\n", "")):
                assert main(shlex.split(arguments, comments=True)) == int(status or 0), arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_key_and_algorithm_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    algorithms = [file.stem for file in (CHECKOUT / "conf" / "algo").glob("*.yaml")]
    assert [name for name in (*KEYS, *algorithms) if not re.search(f"`{name}[`=]", manual)] == []
