"""The keys that say how `verify` runs, whatever it checks."""

from rlbench.engine.keys import OPTION_KEYS, Key, flag, number, optional, text

DEFAULTS = {"strict": False, "timeout": 20, "csv": None, "junit": None, "n_jobs": -1}
OPTIONS = {
    "strict": Key(flag, "true fails on a warning too"),
    "timeout": Key(
        number(0.1, 86_400), f"seconds for each function; by default {DEFAULTS['timeout']}"
    ),
    "csv": Key(optional(text), "a file for the table of verdicts", is_text=True),
    "junit": Key(optional(text), "a file for the verdicts as JUnit XML", is_text=True),
    "n_jobs": OPTION_KEYS["n_jobs"],
}
