"""Numbers and aligned tables as plain text."""

import math
import unicodedata
from collections.abc import Collection, Iterable, Sequence

WIDTH = 100  # of a line in the terminal


def number(value: float, digits: int = 4) -> str:
    """So many significant digits, with no exponent for everyday sizes."""
    if 10**digits - 1 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def estimate(mean: float, low: float, high: float) -> str:
    """`mean ± half`, or both ends if lopsided, to the digits that the interval supports."""
    half = max(mean - low, high - mean)
    if 2 * half - (high - low) > 0.25 * half > 1e-13 * abs(mean):
        return interval(mean, low, high)
    if not math.isfinite(half):
        return f"{mean:#.4g}" if abs(mean) < 999 and mean % 1 else number(mean)
    if not 1e-6 < half < 1e9 or abs(mean) >= 1e9:
        return f"{number(mean)} ± {number(half, 2)}"
    decimals = _decimals(half)
    return f"{mean:z,.{decimals}f} ± {half:,.{decimals}f}"


def interval(value: float, low: float, high: float) -> str:
    """`value [low, high]`, to the digits that the interval supports."""
    if not math.isfinite(value):
        return "none"
    span = high - low
    if math.isnan(span):
        return number(value)
    if not 1e-6 < span < 1e6 or abs(value) >= 1e9:
        return f"{number(value)} [{number(low)}, {number(high)}]"
    decimals = _decimals(span / 2)
    return f"{value:z.{decimals}f} [{low:z.{decimals}f}, {high:z.{decimals}f}]"


def _decimals(half_width: float) -> int:
    """Enough to give an interval's half-width two significant digits."""
    return max(0, 1 - math.floor(math.log10(half_width)))


def printable(text: str) -> str:
    """Control characters in a user's text must not move the cursor."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(text: str, most: int) -> str:
    """Its two ends, since paths and names differ at either."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def width(text: str) -> int:
    """In a terminal's columns."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


def text_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[int] = ()
) -> str:
    """Aligned columns under a ruled header. Those numbered in `right` are aligned right."""
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * size for size in widths])

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - width(cell))
        return space + cell if column in right else cell + space

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in lines)
