"""`python -m rlbench list`"""

from rlbench.cli.arguments import Parser
from rlbench.configure.compose import Composer, opening_comment
from rlbench.errors import InputError, suggest

GROUPS = {
    "algo": "Algorithms",
    "env": "Environments",
    "features": "Features",
    "experiment": "Experiments",
}


def main(arguments: list[str]) -> int:
    parser = Parser(
        "list", "Lists what algo=, env=, features= and experiment= can name.", words="GROUP"
    )
    parsed = parser.read(arguments)
    composer = Composer(tuple(parsed.config_dir), parsed.config_name)
    for group in parsed.overrides or GROUPS:
        if group not in GROUPS:
            raise InputError(f"There is no group {group}. {suggest(group, GROUPS)}")
        print(f"{GROUPS[group]} ({group}=)")
        for name in composer.choices(group):
            print(f"  {name:<22}{_about(composer, group, name)}")
        print()
    return 0


def _about(composer: Composer, group: str, name: str) -> str:
    if group == "experiment":
        return opening_comment(composer.experiment_file(name))
    node = composer.compose((group, name))[group]
    return (
        f"{node['kind']:<12}{node.get('about', '')}" if group == "algo" else node.get("about", "")
    )
