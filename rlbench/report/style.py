"""The look of every figure, and how figures are saved."""

import io
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from rlbench.errors import InputError, suggest
from rlbench.families import AXES, KEYS, QUANTITIES

log = logging.getLogger(__name__)

Style = str | os.PathLike[str] | None

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
LINE_STYLES = ("-", "--", ":", "-.")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DPI = 150

_DEFAULTS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "figure.titlesize": "medium",
    "image.cmap": "cividis",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "savefig.dpi": DPI,
}
_OWN_STYLES: dict[str, dict[Any, Any]] = {
    "slides": {
        "font.size": 15,
        "legend.fontsize": "small",
        "lines.linewidth": 2.6,
        "lines.markersize": 7,
        "axes.linewidth": 1.2,
    }
}
# Type 42 fonts are embedded TrueType: publishers refuse matplotlib's default, Type 3.
_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "svg.hashsalt": "rlbench"}
_UNDATED: dict[str, dict[str, Any]] = {
    ".png": {"Software": None},
    ".pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    ".svg": {"Date": None, "Creator": None},
}

_LABELS = {name: key.label for name, key in KEYS.items() if key.label}
_LABELS |= {name: each.label for name, each in QUANTITIES.items() if each.label} | AXES


class Picture(Figure):
    """A Figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi="figure")
        return buffer.getvalue()


@contextmanager
def styled(style: Style = None) -> Iterator[None]:
    """rlbench's look, with `style` on top: "slides", a matplotlib style or an .mplstyle file.

    Make and save figures inside. The caller's rcParams play no part, and come back afterwards.
    """
    with mpl.rc_context():
        plain = {key: mpl.rcParamsDefault[key] for key in mpl.rcParamsDefault if key != "backend"}
        mpl.rcParams.update(plain | _DEFAULTS | _SAVING)
        if style in _OWN_STYLES:
            mpl.rcParams.update(_OWN_STYLES[str(style)])
        elif style is not None:
            _use(os.fspath(style))
        yield


def _use(style: str) -> None:
    import matplotlib.style

    try:
        matplotlib.style.use(style)
    except OSError, UnicodeError:
        hint = suggest(style, [*_OWN_STYLES, *matplotlib.style.available])
        raise InputError(f"{style} is no style, nor a style file to read. {hint}") from None


def palette() -> list[Any]:
    """The colours of the style in force."""
    return list(mpl.rcParams["axes.prop_cycle"].by_key().get("color", PALETTE))


def new_figure(width: float = 6.4, height: float = 4.2) -> Figure:
    """An empty figure that lays itself out, and that pyplot knows nothing of. Sizes in inches."""
    return Picture(figsize=(width, height), layout="constrained")


def literal(text: object) -> str:
    """A user's text, safe from mathtext and from legends that hide a leading underscore."""
    escaped = str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{escaped}" if escaped.startswith("_") else escaped


def axis_label(name: str) -> str:
    """For a metric, a score such as `final_rms`, or a key."""
    kind, _, metric = name.partition("_")
    if name in _LABELS:
        return _LABELS[name]
    spans = {"final": "at the end", "mean": "mean over the run", "late": "last tenth of the run"}
    if kind in spans and metric:
        return f"{axis_label(metric)}, {spans[kind]}"
    return literal(name if "." in name else name.replace("_", " ").capitalize())


def save(figure: Figure, path: Path) -> None:
    """Write a .png, .pdf or .svg file. The same figure gives the same bytes."""
    with mpl.rc_context(_SAVING), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        figure.savefig(path, metadata=_UNDATED[path.suffix])
    # matplotlib warns of each missing character in turn, which would bury the table of results.
    boxes = "some characters are not in the font; set font.family in a style file"
    messages = [str(warning.message) for warning in caught]
    for message in dict.fromkeys(boxes if m.startswith("Glyph") else m for m in messages):
        log.warning("%s: %s", path.name, message)
