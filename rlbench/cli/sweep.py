"""`python -m rlbench [-m] key=value ...`"""

lazy import yaml

from rlbench.cli.arguments import Parser, default_out, help_section, request_from
from rlbench.cli.main import COMMANDS
from rlbench.families import KEYS, QUANTITIES
lazy from rlbench.configure.plan import Plan, make_plan
lazy from rlbench.report.sweep.figures import drawer
lazy from rlbench.report.terminal import format_files, format_summaries, format_updates
lazy from rlbench.report.verdicts import format_claims
lazy from rlbench.run.sweep import run_sweep
lazy from rlbench.store.manifest import seed_ranges
lazy from rlbench.store.summary import Summary
lazy from rlbench.workflows.experiment import run_experiment

DESCRIPTION = """\
Runs reinforcement-learning algorithms over many seeds, and measures them against exact values.

  python -m rlbench -m algo=td0,mc alpha=0.05,0.1
  python -m rlbench -m algo=sarsa,q_learning env=FrozenLake-v1 gamma=0.99
  python -m rlbench algo=batch_td env=my_episodes.csv
  python -m rlbench experiment=cliff_walking seeds=500
"""

_GROUPS = {
    "algo": "a name from `list`, or FILE.py:FUNCTION",
    "env": "a name from `list`, a Gymnasium id, or a file; its options are env.KEY=",
    "experiment": "a name from `list`, or a YAML file of arms",
}


def _epilog() -> str:
    keys = _GROUPS | {name: key.meaning for name, key in KEYS.items()}
    commands = help_section("commands (each has its own --help)", COMMANDS)
    measured = {name: about.meaning for name, about in QUANTITIES.items()}
    sections = (commands, help_section("keys", keys), help_section("metrics and scores", measured))
    return "\n\n".join(sections)


def main(arguments: list[str]) -> int:
    parser = Parser("", DESCRIPTION, _epilog())
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep lists of values")
    parser.add_argument("-c", "--cfg", choices=["job"], help="show the resolved config, and stop")
    parser.add_argument("--resolve", action="store_true", help="accepted with --cfg, as in Hydra")
    parsed = parser.read(arguments)
    request = request_from(parsed, parsed.multirun)

    plan = make_plan(request)
    plan.options["out"] = plan.options["out"] or default_out(request)
    return _show_config(plan) if parsed.cfg else _run(plan)


def _show_config(plan: Plan) -> int:
    documents = []
    for setting in plan.settings:
        is_counted = seed_ranges(setting.seeds) == [[0, len(setting.seeds)]]
        seeds = {"seeds": len(setting.seeds)} if is_counted else {"seed": setting.seeds.tolist()}
        documents.append(setting.description | seeds | plan.options)
    print(yaml.safe_dump_all(documents, sort_keys=False, allow_unicode=True), end="")
    return 0


def _run(plan: Plan) -> int:
    def announce(summaries: list[Summary]) -> None:
        print(format_summaries(summaries), flush=True)

    if "experiment" in plan.request.values:
        experiment, tables = run_experiment(plan, announce)
        if len(claims := experiment.claims(tables)):
            print(f"\n{format_claims(claims)}")
    else:
        tables = run_sweep(plan, announce, drawer(plan.options))
    if plan.options["log_updates"]:
        print(f"\n{format_updates(tables.updates, tables.keys)}")
    print(f"\n{format_files(plan.options['out'], tables.manifest['files'])}")
    return int(any("errors" in entry for entry in tables.manifest["settings"]))
