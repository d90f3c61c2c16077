"""`python -m rlbench compare key=value ...`"""

from pathlib import Path

from rlbench.analysis.compare.keys import COMPARE_KEYS, split_rules
from rlbench.cli.arguments import Parser, default_out, help_section, request_from
lazy from rlbench.analysis.compare.results import Findings
lazy from rlbench.analysis.compare.stages import TUNING_FOLDER, run_comparison
lazy from rlbench.configure.plan import make_plan
lazy from rlbench.report.compare.files import FILES, writer
lazy from rlbench.report.compare.terminal import format_findings
lazy from rlbench.report.terminal import format_files

DESCRIPTION = """\
Tunes each algorithm over a grid on one set of seeds, and compares the winners on fresh seeds.

  python -m rlbench compare algo=td0,mc alpha=0.01,0.03,0.1
  python -m rlbench compare algo=sarsa,q_learning env=cliff_walking,windy_gridworld alpha=0.2,0.5,1
  python -m rlbench compare algo=td_lambda lam=0,0.8 by=lam alpha=0.03,0.1,0.3
"""


def main(arguments: list[str]) -> int:
    keys = {name: key.meaning for name, key in COMPARE_KEYS.items()}
    parser = Parser("compare", DESCRIPTION, help_section("keys, besides those of a sweep", keys))
    parser.add_argument("-m", "--multirun", action="store_true", help="implied")
    request = request_from(parser.read(arguments))
    rules, sweep = split_rules(request)

    plan = make_plan(sweep)
    plan.options["out"] = plan.options["out"] or default_out(request, "compare")

    write = writer(plan.options)

    def show_and_write(findings: Findings, folder: Path) -> None:
        print(format_findings(findings), flush=True)
        write(findings, folder)

    findings = run_comparison(plan, rules, show_and_write, FILES)
    files = findings.winners.manifest["files"] + [f"{TUNING_FOLDER}/"] * bool(findings.searched)
    print(f"\n{format_files(plan.options['out'], files)}")
    return int(bool(findings.errors))
