"""A comparison as LaTeX tables, which need the packages booktabs and graphicx."""

import re

from rlbench.analysis.compare.results import Findings
from rlbench.report.compare import wording
from rlbench.report.text import printable

# Braces keep `[` and `*` from joining a preceding `\\`, and `-`, `'` and "`" from making ligatures.
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r'\texttt{"}',
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        "-": "-{}",
    }
)


# Beyond these, pdfLaTeX's default fonts may lack a character, and that stops it.
_UNUSUAL = re.compile("[^ -~À-ÏÑ-Ýß-ïñ-ýÿĆćČčĚěŁłŃńŇňŐőŒœŘřŚśŞşŠšŮůŰűŹ-ž]")
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def escaped(text: str) -> str:
    """An unusual character is itself in LuaLaTeX and XeLaTeX, and its code point in pdfLaTeX."""
    return _UNUSUAL.sub(
        lambda match: rf"\ifdefined\Umathcode {match[0]}\else (U+{ord(match[0]):04X})\fi{{}}",
        printable(text).translate(_ESCAPES),
    )


def format_latex(findings: Findings) -> str:
    """A `table` for each task, to `\\input` into a document."""
    tables = []
    for task in findings.tasks:
        scores = wording.score_cells(findings, task.name)
        pairs = wording.pair_cells(findings, task.name)
        tabulars = [_tabular(cells) for cells in (scores, pairs) if cells]
        caption = escaped(f"{wording.heading(findings, task.name)}. {wording.method(findings)}")
        body = "\n\\par\\medskip\n".join(tabulars)
        tables.append(
            f"\\begin{{table}}[htbp]\n\\centering\\footnotesize\n\\caption{{{caption}}}\n"
            f"\\medskip\n{body}\n\\end{{table}}\n"
        )
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(tables)


def _tabular(cells: wording.Cells) -> str:
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in cells)
    lines = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    begin = rf"{_SHRINK_TO_FIT}{{\begin{{tabular}}{{{'l' * len(cells[0])}}}"
    return "\n".join([begin, *lines, r"\end{tabular}}"])


def _cell(text: str) -> str:
    """In an interval, a hyphen is a minus sign."""
    is_interval = re.fullmatch(r"\S+ \[\S+, \S+\]", text)
    return escaped(text).replace("-{}", "$-$") if is_interval else escaped(text)
