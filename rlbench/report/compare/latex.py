"""A comparison as LaTeX tables, which need only the package booktabs."""

import re
from collections.abc import Sequence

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


def escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def format_latex(findings: Findings) -> str:
    """A `table` for each task, to `\\input` into a document."""
    tables = []
    for task in findings.tasks:
        scores = wording.score_cells(findings, task.name)
        pairs = wording.pair_cells(findings, task.name)
        tabulars = [_tabular(wording.SCORE_HEADER, scores, numeric=(2, 3))]
        tabulars += [_tabular(wording.PAIR_HEADER, pairs, numeric=(2, 3))] * bool(pairs)
        caption = escaped(f"{wording.heading(findings, task.name)}. {wording.method(findings)}")
        body = "\n\\par\\medskip\n".join(tabulars)
        tables.append(
            f"\\begin{{table}}[htbp]\n\\centering\\footnotesize\n\\caption{{{caption}}}\n"
            f"\\medskip\n{body}\n\\end{{table}}\n"
        )
    return "% Needs \\usepackage{booktabs}\n" + "\n".join(tables)


def _tabular(header: Sequence[str], rows: wording.Cells, numeric: Sequence[int]) -> str:
    def line(row: Sequence[str]) -> str:
        cells = [escaped(cell) for cell in row]
        for column in numeric:
            cells[column] = re.sub(r"(?<!\de)-\{\}", "$-$", cells[column])
        return " & ".join(cells) + r" \\"

    lines = [r"\toprule", line(header), r"\midrule", *map(line, rows), r"\bottomrule"]
    return "\n".join([f"\\begin{{tabular}}{{{'l' * len(header)}}}", *lines, r"\end{tabular}"])
