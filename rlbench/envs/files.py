"""Opens a user's file, finds its header, and tells which format it is in."""

import csv
import difflib
import glob
import os
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from rlbench.errors import InputError, suggest

MAX_BYTES = 1_000_000_000
HEAD = 65_536  # characters searched for the header
MDP_COLUMNS = ("state", "action", "next_state", "probability", "reward", "terminated")
EPISODE_COLUMNS = ("episode", "state", "action", "reward")
TRANSITION_COLUMNS = ("state", "action", "reward", "next_state", "done")
SEPARATORS = ",;\t"
_SAVE_AS = "Save the file as UTF-8 ('CSV UTF-8' in a spreadsheet)."
_COLUMNS = {name.replace("_", ""): name for name in (*MDP_COLUMNS, "episode", "reward_sd")}
_COLUMNS |= {  # in French, as the slides are
    "etat": "state",
    "etatsuivant": "next_state",
    "probabilite": "probability",
    "recompense": "reward",
    "termine": "terminated",
    "tronque": "truncated",
}
_COLUMNS |= dict.fromkeys(  # as Gymnasium, D4RL and Stable-Baselines3 call a time limit
    ("truncated", "truncation", "truncations", "trunc", "istruncated", "timelimit.truncated"),
    "truncated",
) | dict.fromkeys(("timeout", "timeouts", "timedout", "istimeout", "cut"), "truncated")
# These could also be columns of no interest, so each counts only where no better name stands.
_OTHER_NAMES = {
    "episode": "episodes ep episodeid",
    "state": "states s st obs observation observations",
    "action": "actions a at act",
    "reward": "rewards r rt rt+1 rew",
    "next_state": "nextstates sp s' s′ s’ s2 st+1 snext nexts sprime newstate statenext nextobs "
    "obsnext nextobservation nextobservations",
    "probability": "probabilities p pr prob proba chance p(s'|s,a) transitionprob "
    "transitionprobability",
    "terminated": "terminal terminals termination terminations isterminal",
    "done": "done dones isdone episodeend",
    "value": "value values valeur v q v(s) q(s,a) qvalue",
}
_KNOWN = {*_COLUMNS, *" ".join(_OTHER_NAMES.values()).split()}


class Header(NamedTuple):
    line: int  # from 1
    separator: str
    columns: list[str]


def at(path: Path, line: int, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def existing_file(source: Any) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected the path of a file, as in env=my_file.csv, not {source!r}.")
    # Unlike Path's methods, these never raise on a name that cannot be a file's.
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    if os.path.isfile(path):  # noqa: PTH113
        return path
    if os.path.exists(path):  # noqa: PTH110
        raise InputError(f"{path} is not a regular file.")
    others = sorted(glob.glob("*.[cCtT][sSxX][vVtT]", root_dir=path.parent))  # noqa: PTH207
    hint = f" {suggest(path.name, others)}" if others else ""
    raise InputError(f"There is no file {path}.{hint}")


def read_text(path: Path, peek: bool = False) -> str:
    """The file's text, with one spelling for each line end and each accented letter.

    A peek reads only the start, and leaves bytes that are not UTF-8 for the full read to report.
    """
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} has {size:,} bytes; the limit is {MAX_BYTES:,}.")
        with path.open(encoding="utf-8-sig", errors="replace" if peek else "strict") as file:
            text = file.read(HEAD if peek else -1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise at(path, line, f"this is not UTF-8 text. {_SAVE_AS}") from None
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    if control := re.search(r"[\x00-\x08\x0b-\x1f\x7f]", text):
        line = text.count("\n", 0, control.start()) + 1
        raise at(path, line, f"plain text does not hold {control[0]!r}. {_SAVE_AS}")
    return unicodedata.normalize("NFC", text)


def unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def find_header(text: str, is_wide: bool = False) -> Header | None:
    """The first line that names two known columns, or if it `is_wide`, the state and any other.

    A title or notes may stand above it.
    """
    for number, line in enumerate(text[: HEAD * (1 + 15 * is_wide)].split("\n")[:100], start=1):
        for separator in SEPARATORS:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            except csv.Error:  # a wide line is too long for one cell
                continue
            plain = [re.sub(r"[\s_-]", "", unaccented(cell)).lower() for cell in cells]
            is_state_and_more = is_wide and "state" in _columns(plain) and sum(map(bool, plain)) > 1
            if is_state_and_more or (not is_wide and len(_KNOWN.intersection(plain)) >= 2):
                return Header(number, separator, _columns(plain))
    return None


def _columns(cells: list[str]) -> list[str]:
    columns = [_COLUMNS.get(cell, cell) for cell in cells]
    for column, others in _OTHER_NAMES.items():
        if found := next((name for name in (column, *others.split()) if name in columns), None):
            columns = [column if name == found else name for name in columns]
    return columns


def file_format(path: Path) -> str:
    """The name of the config that reads this file."""
    text = read_text(path, peek=True)
    # A map from a spreadsheet has one letter to a cell, and its first row may read like `S,A,R`.
    map_rows = [
        line for line in text.split("\n") if not re.search(rf'[^\s{SEPARATORS}"]{{2}}', line)
    ]
    may_be_map = any("S" in row for row in map_rows)
    if (header := find_header(text)) and not (may_be_map and len(map_rows) > text.count("\n")):
        return "mdp_file" if _is_mdp(header.columns) else "episode_file"
    if not may_be_map and re.search("[,;]", text.lstrip().partition("\n")[0]):
        raise at(
            path,
            1,
            f"expected the header {','.join(MDP_COLUMNS)} for an MDP, "
            f"{','.join(EPISODE_COLUMNS)} for episodes, "
            f"or {','.join(TRANSITION_COLUMNS)} for transitions.",
        )
    text = read_text(path)
    return "lake_file" if "H" in text or ("F" in text and "." not in text) else "grid_file"


def _is_mdp(columns: list[str]) -> bool:
    """A misspelt probability counts too, lest the outcomes be taken for steps that happened."""
    is_near = bool(difflib.get_close_matches("probability", columns, cutoff=0.8))
    return is_near and "episode" not in columns
