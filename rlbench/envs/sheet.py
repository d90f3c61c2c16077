"""A CSV as people and spreadsheets write it, read by columns, with errors that name the line."""

import csv
import difflib
import io
import logging
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlbench.arrays import Bools, Floats, Ints
from rlbench.envs.files import at, existing_file, find_header, read_text
from rlbench.envs.options import MAX_REWARD
from rlbench.envs.tables import ONLY_ACTION, SUM_TOLERANCE
from rlbench.errors import InputError

MAX_CELLS = 150_000_000
BATCH = 5_000  # rows held as Python's strings, which take ten times the room of Arrow's

# Spreadsheets write TRUE and FALSE in the language of their menus.
_TRUE = ("true", "1", "1.0", "1,0", "yes", "vrai", "wahr", "verdadero", "verdadeiro", "vero")
_FALSE = ("false", "0", "0.0", "0,0", "no", "faux", "falsch", "falso")
_DECIMAL = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_MAYBE_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_LAST_LINE = "\x04"  # no file holds this control character


class Sheet:
    """The filled rows below the header. Cells are text, less the spaces around them.

    If it `is_wide`, each cell beside the state becomes a row of its own, under `value`.
    """

    def __init__(
        self,
        source: Any,
        required: Sequence[str],
        optional: Sequence[str] = (),
        is_wide: bool = False,
    ) -> None:
        self.path = existing_file(source)
        text = read_text(self.path)
        header = find_header(text, is_wide)
        if header is None:
            rest = ", and then a name for each column of numbers" * is_wide
            raise at(self.path, 1, f"expected the header {','.join(required)}{rest}.")
        self._header = header
        self._check_header(required, optional)
        if (cells := (text.count("\n") - header.line) * len(header.columns)) > MAX_CELLS:
            raise InputError(f"{self.path} has {cells:,} cells; the limit is {MAX_CELLS:,}.")
        lines, batches = zip(*self._parse(text), strict=True)
        self._lines = np.concatenate(lines)
        columns = [pa.concat_arrays(parts) for parts in zip(*batches, strict=True)]
        self._cells = dict(zip(header.columns, columns, strict=True))
        self.ignored = [name for name in self._cells if name and name not in (*required, *optional)]
        if is_wide and len(self._lines):
            self._melt(columns)
        self.rows = len(self._lines)
        if not self.rows:
            raise at(self.path, header.line, "there are no rows below the header.")

    def has(self, column: str) -> bool:
        """Whether the column is there, with something in it."""
        return column in self._cells and not self.empty(column).all()

    def cell(self, column: str, row: int) -> str:
        return str(self._cells[column][row].as_py())

    def empty(self, column: str) -> Bools:
        return np.array(pc.equal(self._cells[column], ""), dtype=np.bool_)

    def numeric(self, column: str) -> Bools:
        return self._matches(column, _DECIMAL)

    def refuse(self, wrong: Bools, cause: Callable[[int], str]) -> None:
        """Raise for the first wrong row, if there is one."""
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(f"{self.place(row)}: {cause(row)}")

    def place(self, row: int | None = None) -> str:
        """The file and line of a row, or of the header."""
        return f"{self.path}, line {self._header.line if row is None else self._lines[row]}"

    def names(self, column: str, *more: str) -> tuple[list[str], Ints]:
        """The columns' names in order of first use, and [column, row] indices into them.

        The first column must be filled. An empty cell in another has the index -1.
        """
        self.refuse(self.empty(column), lambda _: f"the {column} is missing.")
        cells = pa.concat_arrays([self._cells[name] for name in (column, *more)])
        coded = pc.if_else(pc.equal(cells, ""), None, cells).dictionary_encode()
        indices = np.array(coded.indices.fill_null(-1), dtype=np.int64)
        return coded.dictionary.to_pylist(), indices.reshape(-1, self.rows)

    def actions(self) -> tuple[tuple[str, ...], Ints]:
        """The names, and each row's index into them. A file that names none has one."""
        if not self.has("action"):
            return (ONLY_ACTION,), np.zeros(self.rows, dtype=np.int64)
        names, choices = self.names("action")
        self.warn_of_lookalikes(names, choices)
        return tuple(names), choices[0]

    def warn_of_lookalikes(self, names: Sequence[str], indices: Ints) -> None:
        """`Left` and `left` are two names, which is more often a slip than meant."""
        first_by_look: dict[str, str] = {}
        for index, name in enumerate(names):
            if (first := first_by_look.setdefault(_look(name), name)) != name:
                line = self._lines[(indices == index).any(axis=0).argmax()]
                cause = f"{name!r} looks like {first!r}, but counts as another name."
                logging.getLogger(__name__).warning("Warning: %s", at(self.path, line, cause))
                return

    def dead_ends(self, states: Sequence[str], visits: Ints, among: Bools) -> Bools:
        """Of the rows `among`, those whose next_state has no rows. It must not be a misspelling."""
        next_state, acting = visits[1], int(visits[0].max()) + 1  # they are numbered first
        by_look = {_look(name): name for name in states[:acting]} if acting < len(states) else {}
        twins = [*[""] * acting, *(by_look.get(_look(name), "") for name in states[acting:])]
        is_dead: Bools = among & (next_state >= acting)
        self.refuse(
            is_dead & np.array(list(map(bool, twins)))[next_state],
            lambda row: (
                f"next_state {states[next_state[row]]!r} has no rows, and looks like the state "
                f"{twins[next_state[row]]!r}. Spell them alike."
            ),
        )
        return is_dead

    def flags(self, column: str, if_empty: Bools | bool) -> Bools:
        words = pc.utf8_lower(self._cells[column])
        true, false = (np.array(pc.is_in(words, pa.array(each))) for each in (_TRUE, _FALSE))
        empty = self.empty(column)
        self._refuse_cells(column, ~(true | false | empty), "is neither true nor false.")
        return np.where(empty, if_empty, true)

    def numbers(self, column: str, low: float = -MAX_REWARD, high: float = MAX_REWARD) -> Floats:
        """Decimals with a point or a comma, fractions and percentages."""
        self.refuse(self.empty(column), lambda _: f"the {column} is missing.")
        cells = self._cells[column] = pc.replace_substring(self._cells[column], "−", "-")
        doubtful = self._matches(column, _MAYBE_THOUSANDS)
        if doubtful.any():
            self._refuse_cells(
                column,
                doubtful & ~self._matches(column, f"[{self._decimal_marks}]"),
                "could be a decimal or have a thousands separator. "
                "Drop the separator, or add a 0 after the decimals.",
            )
        cells = pc.replace_substring(cells, ",", ".")
        plain = pc.match_substring_regex(cells, _DECIMAL)
        values = np.array(pc.if_else(plain, cells, "nan").cast(pa.float64()), dtype=np.float64)
        others = cells.filter(pc.invert(plain)).dictionary_encode()
        ratios = np.array([_ratio(text) for text in others.dictionary.to_pylist()])
        values[~np.array(plain)] = ratios[np.array(others.indices)]
        self._refuse_cells(column, np.isnan(values), "is not a number.")
        outside = (values < low) | (values > high)
        self._refuse_cells(column, outside, f"is not between {low:g} and {high:g}.")
        return values

    def probabilities(self, group: Ints, of: Callable[[int], str]) -> Floats:
        """The probability column, which must sum to 1 over the rows of each group."""
        chances = self.numbers("probability", 0, 1)
        member = np.unique(group, return_inverse=True)[1]
        total = np.bincount(member, weights=chances)[member]
        self.refuse(
            (group >= 0) & (np.abs(total - 1) > SUM_TOLERANCE),
            lambda row: (
                f"the probabilities of {of(row)} sum to {total[row]:.6g}, not 1."
                + (" Fractions such as 1/3 are exact." if abs(total[row] - 1) < 0.02 else "")
            ),
        )
        return chances / np.where(np.abs(total - 1) > 1e-12, np.maximum(total, 0.5), 1)

    @cached_property
    def _decimal_marks(self) -> str:
        """The marks that can be trusted not to group thousands, going by the file's numbers."""
        columns = {"probability", "reward", "reward_sd", "value"} & self._cells.keys() - {
            *self.ignored
        }
        used = "".join(
            mark
            for mark in ".,"
            for column in columns
            if (self._matches(column, f"[{mark}]") & ~self._matches(column, _MAYBE_THOUSANDS)).any()
        )
        return used or ("," if self._header.separator == ";" else ".")

    def _matches(self, column: str, pattern: str) -> Bools:
        return np.array(pc.match_substring_regex(self._cells[column], pattern), dtype=np.bool_)

    def _refuse_cells(self, column: str, wrong: Bools, fault: str) -> None:
        self.refuse(wrong, lambda row: f"{column} {self.cell(column, row)[:60]!r} {fault}")

    def _melt(self, columns: list[Any]) -> None:
        line, _, names = self._header
        for k, name in enumerate(names):
            if not name and pc.any(pc.not_equal(columns[k], "")).as_py():
                raise at(self.path, line, f"column {k + 1} has no name. Name it, or delete it.")
        self.wide_columns = [k for k, name in enumerate(names) if name not in ("", "state")]
        height, width = len(self._lines), len(self.wide_columns)
        row, column = np.divmod(np.arange(height * width), width)
        values = pa.concat_arrays([columns[k] for k in self.wide_columns])
        states = self._cells["state"].take(row)
        self._cells = {"state": states, "value": values.take(column * height + row)}
        self._lines, self.ignored = self._lines[row], []

    def _check_header(self, required: Sequence[str], optional: Sequence[str]) -> None:
        line, _, columns = self._header
        others = [name for name in columns if name and name not in (*required, *optional)]
        for name in (*required, *optional):
            if columns.count(name) > 1:
                raise at(self.path, line, f"there are two columns named {name}.")
            if name in columns:
                continue
            # Ignoring a misspelt optional column would silently change the result.
            if near := difflib.get_close_matches(name, others, cutoff=0.8):
                raise at(self.path, line, f"unknown column {near[0]!r}. Did you mean {name}?")
            if name in required:
                needs = ",".join(required)
                if name == "value":  # as when each action has a column of its own
                    needs += ", or state,action,value with a row for each pair"
                raise at(self.path, line, f"there is no {name} column. The header needs {needs}.")

    def _parse(self, text: str) -> Iterator[tuple[Ints, list[Any]]]:
        """The filled rows, a batch at a time: their lines, and their cells by column."""
        above, separator, _ = self._header
        file = io.TextIOWrapper(io.BytesIO(f"{text}\n{_LAST_LINE}".encode()), "utf-8")
        reader = csv.reader(islice(file, above, None), delimiter=separator, skipinitialspace=True)
        rows: list[list[str]] = []
        lines = [above + 1]  # where each row starts, and where the next will
        with suppress(csv.Error):
            for cells in reader:
                is_last = cells == [_LAST_LINE]
                if is_last or len(rows) == BATCH:
                    yield self._columns(rows, np.array(lines[:-1], np.int64))
                    rows, lines = [], lines[-1:]
                if is_last:
                    return
                rows.append(cells)
                lines.append(above + reader.line_num + 1)
            del rows[-1], lines[-1]  # the last row swallowed the last line
        self._columns(rows, np.array(lines[:-1], np.int64))  # an earlier fault comes first
        raise at(self.path, lines[-1], "a quote is never closed, or a cell is too long.")

    def _columns(self, rows: list[list[str]], lines: Ints) -> tuple[Ints, list[Any]]:
        _, separator, names = self._header
        ragged = pa.array(rows, pa.list_(pa.string()))
        cells = pc.utf8_trim_whitespace(ragged.values)
        first, widths = np.array(ragged.offsets), np.array(ragged.value_lengths())
        filled = np.flatnonzero(pc.not_equal(cells, ""))
        row = np.array(ragged.value_parent_indices())[filled]
        if len(long := row[filled - first[row] >= len(names)]):
            cause = f"the row has {widths[long[0]]} cells and the header has {len(names)}."
            raise at(self.path, lines[long[0]], f"{cause} Quote a cell that holds {separator!r}.")
        kept = np.flatnonzero(np.bincount(row))
        return lines[kept], [
            cells.take(pa.array(first[kept] + k, mask=widths[kept] <= k)).fill_null("")
            for k in range(len(names))
        ]


def _look(name: str) -> str:
    """pandas writes the state 2 as 2.0 in a column that has empty cells."""
    look = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
    is_decimal = ("." in look or "e" in look) and re.match(_DECIMAL, look)
    return repr(float(look)).removesuffix(".0") if is_decimal else look


def _ratio(text: str) -> float:
    """The value of `1/3` or `25%`; NaN for anything else."""
    parts = [part.strip() for part in re.sub("%$", "/100", text).split("/")]
    if len(parts) == 2 and all(re.match(_DECIMAL, part) for part in parts) and float(parts[1]):
        return float(parts[0]) / float(parts[1])
    return math.nan
