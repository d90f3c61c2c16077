"""Tables as CSV files that read back to the same values and types."""

import gzip
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rlbench.errors import InputError
from rlbench.families import AXES

TEXT_COLUMNS = ("metric", "status", "state", "action", "score", "label", "table")
_WHOLE_COLUMNS = ("seed", "seeds", "diverged", "failed", *AXES)

# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def _escaped(text: Any) -> str:
    text = str(text)
    is_formula = re.match(_FORMULA, text) and not re.fullmatch(_NUMBER, text)
    return f"'{text}" if is_formula else text


def _arrow(column: pd.Series[Any]) -> Any:
    if column.dtype.kind in "biuf" and column.name not in TEXT_COLUMNS:
        return pa.array(column, from_pandas=True)
    codes, names = pd.factorize(column)
    return pa.array(map(_escaped, names), pa.string()).take(pa.array(codes, mask=codes < 0))


def write_csv(chunks: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """Write a table, or chunks that have the same columns."""
    with path.open("wb") as file:
        for number, chunk in enumerate([chunks] if isinstance(chunks, pd.DataFrame) else chunks):
            if number == 0:
                file.write(chunk.iloc[:0].to_csv(index=False, lineterminator="\n").encode())
            table = pa.table({name: _arrow(column) for name, column in chunk.items()})
            options = pyarrow.csv.WriteOptions(include_header=False, batch_size=16384)
            pyarrow.csv.write_csv(table, file, options)


def read_csv(path: Path, settings: pd.DataFrame) -> pd.DataFrame:
    """Read a table whose setting columns have the types of `settings`."""
    types = dict.fromkeys(TEXT_COLUMNS, pa.string()) | {
        name: pa.from_numpy_dtype(column.dtype) if column.dtype.kind in "biuf" else pa.string()
        for name, column in settings.items()
    }
    options = pyarrow.csv.ConvertOptions(
        column_types=types,
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
            table = pyarrow.csv.read_csv(file, parse_options=parsing, convert_options=options)
        frame: pd.DataFrame = pa.table(
            {name: _restored(name, table[name], name in types) for name in table.column_names}
        ).to_pandas()
        for name, column in settings.items():
            if column.dtype == object:  # numbers among text, as in alpha=0.1,1/N
                meanings = {str(value): value for value in column.dropna()}
                frame[name] = frame[name].map(meanings).astype(object)
    except (OSError, EOFError, zlib.error, pa.ArrowException, KeyError) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None
    return frame


def _restored(name: str, column: Any, is_typed: bool) -> Any:
    if not is_typed:
        is_whole = name in _WHOLE_COLUMNS and column.type == pa.int64()
        return column if is_whole else column.cast(pa.float64(), safe=False)
    if column.type == pa.string() and pc.any(pc.starts_with(column, "'")).as_py():
        return pc.replace_substring_regex(column, f"^'({_FORMULA})", r"\1")
    return column
