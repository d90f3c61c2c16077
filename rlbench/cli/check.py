"""`python -m rlbench check [EXPERIMENT|FOLDER...]`"""

from pathlib import Path

from rlbench.analysis.check.keys import KEYS, completed
from rlbench.cli.arguments import Parser, help_section
from rlbench.errors import InputError
lazy from rlbench.configure.request import from_overrides
lazy from rlbench.report.check import as_text
lazy from rlbench.workflows.check import run_check

DESCRIPTION = """\
Reruns experiments (by default all) or sweep folders, and compares with what is stored.
Each is identical, consistent (it differs, but only as chance would have it) or changed.
Exit status 1 means that one changed.

  python -m rlbench check dqn_seeds=4
  python -m rlbench check random_walk cliff_walking exact=true
  python -m rlbench check baselines/my_sweep junit=check.xml markdown=check.md
"""

_PATH_KEYS = ("results", "junit", "markdown")


def main(arguments: list[str]) -> int:
    epilog = help_section("keys", {name: key.meaning for name, key in KEYS.items()})
    parsed = Parser("check", DESCRIPTION, epilog, "EXPERIMENT|FOLDER|key=value").read(arguments)

    names, given = [], {}
    for word in parsed.overrides:
        key, equals, value = word.partition("=")
        if not equals or Path(word).is_dir():
            names.append(word)
        elif key in _PATH_KEYS:
            given[key] = value
        else:
            for key, values in from_overrides([word]).items():
                if len(values) > 1 and key != "algo":
                    raise InputError(f"{key} takes one value.")
                given[key] = values if len(values) > 1 else values[0]
    keys = completed(given)

    check = run_check(
        names, keys, tuple(parsed.config_dir), lambda verdict: print(as_text(verdict), flush=True)
    )
    print(check.conclusion)
    return int(not check)
