"""`python -m rlbench verify algo=FILE.py:FUNCTION against=NAME`"""

from rlbench.cli.arguments import Parser, request_from
from rlbench.report.text import printable

DESCRIPTION = """\
Puts your function and a built-in method through the same episodes. Shows the first update that
differs, and names the likely mistake. Exit status 1 means that they disagree.

  python -m rlbench verify algo=my_td.py:learn against=td0
  python -m rlbench verify algo=my_mc.py:learn against=mc visit=first
  python -m rlbench verify algo=my_sarsa.py:learn against=sarsa env=exercise.csv alpha=0.5
"""

EPILOG = """\
keys:
  algo                your function, as FILE.py:FUNCTION
  against             a tabular method from `list`; guessed if left out
  env                 a CSV of your own episodes, to be tried first
  alpha, gamma, ...   holds a hyperparameter at one value; otherwise several are tried
"""


def main(arguments: list[str]) -> int:
    request = request_from(Parser("verify", DESCRIPTION, EPILOG).read(arguments))

    from rlbench.verification.verifier import run_verification

    result = run_verification(request)
    print(*map(printable, str(result).split("\n")), sep="\n")
    return int(not result)
