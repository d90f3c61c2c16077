"""`python -m rlbench verify algo=FILE.py:FUNCTION against=NAME`"""

from pathlib import Path

from rlbench.cli.arguments import Parser, help_section, request_from
from rlbench.report.text import printable
from rlbench.verification.keys import OPTIONS
lazy from rlbench.workflows.verify import run_verify

DESCRIPTION = """\
Puts your function and a built-in method through the same episodes. Shows the first update that
differs, and names the likely mistake. Exit status 1 means that they disagree.
Several files give one table.

  python -m rlbench verify algo=my_td.py:learn against=td0
  python -m rlbench verify algo=my_mc.py:learn against=mc visit=first
  python -m rlbench verify algo=my_sarsa.py:learn against=sarsa env=exercise.csv alpha=0.5
  python -m rlbench verify algo=my_td.py:learn against=td0 env=exercise.csv features=x.csv
  python -m rlbench verify hw/*.py against=sarsa csv=marks.csv junit=marks.xml
"""

_KEYS = {
    "algo": "your function, as FILE.py:FUNCTION; or several, a folder, or 'hw/*.py:learn'",
    "against": "a tabular method from `list`; guessed if left out",
    "env": "a CSV of your own episodes, to be tried first",
    "features": "as in a sweep: a name, a CSV or file.py:function, for a function of one episode",
    "alpha, gamma, ...": "holds a hyperparameter at one value; otherwise several are tried",
    **{name: key.meaning for name, key in OPTIONS.items()},
}


def main(arguments: list[str]) -> int:
    parser = Parser("verify", DESCRIPTION, help_section("keys", _KEYS), "FILE|key=value")
    parser.add_argument("-m", "--multirun", action="store_true", help="implied")
    parsed = parser.read(arguments)
    sources, files, overrides = [], {}, []
    for word in parsed.overrides:
        key, equals, value = word.partition("=")
        if not equals or not key.replace(".", "_").lstrip("+~").isidentifier():
            sources.append(word)
        elif key == "algo" or (word.endswith(".py") and Path(word).is_file()):
            sources.append(word.removeprefix("algo="))
        elif key in OPTIONS and OPTIONS[key].is_text:
            files[key] = [value]
        else:
            overrides.append(word)
    parsed.overrides = overrides
    request = request_from(parsed)
    request.values |= files

    result = run_verify(sources[0] if len(sources) == 1 else sources, request)
    print(*map(printable, str(result).split("\n")), sep="\n")
    return int(not result)
