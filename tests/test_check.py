"""`check` on sweep folders."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import gymnasium
import pytest

import rlbench
from rlbench.cli.main import main
from rlbench.families.tabular.runner import TabularRunner

DATA = Path(__file__).parent / "data"
QUIET = {"plot": False, "progress": False, "n_jobs": 1}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def store(out="base", **keys):
    rlbench.sweep(out=out, **QUIET | keys)
    return Path(out)


def verdict(*targets, **keys):
    (only,) = rlbench.check(*targets, **keys).verdicts
    return only.verdict


@pytest.fixture
def bend(monkeypatch):
    """Stands in for an edit to the code: every later run has other seeds or another step size."""
    run = TabularRunner.run

    def bend(seeds=0, alpha=1.0):
        def bent(self, given, raw):
            keys = self.keys
            self.keys = {**keys, "alpha": keys["alpha"] * alpha}
            block = run(self, given + seeds, raw)
            self.keys = keys
            return type(block)(**vars(block) | {"seeds": given})

        monkeypatch.setattr(TabularRunner, "run", bent)

    return bend


def test_an_unchanged_sweep_is_identical_and_its_folder_untouched(capsys):
    folder = store(algo=["td0", "mc", "sarsa"], alpha=[0.05, 0.1], episodes=20, seeds=20)

    def files():
        return {
            f: (f.stat().st_mtime_ns, f.is_file() and f.read_bytes()) for f in folder.rglob("*")
        }

    before = files()
    assert main(["check", "base", "exact=true"]) == 0
    assert "base: identical (6 settings, 120 runs" in capsys.readouterr().out
    assert files() == before
    assert list(Path().iterdir()) == [folder]


def test_other_random_numbers_are_consistent_but_not_exact(bend, capsys):
    store(algo=["td0", "q_learning"], episodes=30)
    bend(seeds=1000)
    assert main(["check", "base"]) == 0
    out = capsys.readouterr().out
    assert "base: consistent" in out
    assert "Smallest change that 100 stored and 100 new runs would show: 0." in out
    assert main(["check", "base", "exact=true"]) == 1
    assert " was " in capsys.readouterr().out


@pytest.mark.parametrize("seeds", [0, 1000])
def test_a_change_names_the_setting_the_metric_and_both_values(bend, capsys, seeds):
    store(alpha=[0.02, 0.1])
    old = rlbench.load("base").summary.query("alpha == 0.02 and score == 'mean_rms'")["mean"].item()
    bend(seeds, alpha=2)
    assert main(["check", "base"]) == 1
    out = capsys.readouterr().out
    assert "base: CHANGED" in out
    assert f"algo=td0 env=random_walk alpha=0.02: mean_rms was {old:.4g}, now 0.0" in out


@pytest.mark.parametrize(
    ("factor", "expected"), [(1 + 1e-15, "consistent"), (1.00001, "changed")], ids=str
)
@pytest.mark.parametrize(("stored", "subset"), [(1, None), (10, 2)])
def test_a_log_allows_only_rounding(bend, factor, expected, stored, subset):
    store(env=DATA / "episodes.csv", alpha=0.3, seeds=stored)
    bend(alpha=factor)
    assert verdict("base", seeds=subset) == expected


def test_a_single_seed_is_judged_against_more(bend):
    store(seed=7, alpha=0.002)
    bend(seeds=1000)
    assert verdict("base") == "consistent"
    bend(alpha=100)
    assert verdict("base") == "changed"


def test_a_subset_of_the_seeds_can_be_identical(bend):
    store(seed=range(5, 500, 5), alpha=0.002)
    (subset,) = rlbench.check("base", seeds=4).verdicts
    assert (subset.verdict, subset.runs, subset.stored_runs) == ("identical", 4, 99)
    bend(seeds=1)
    assert verdict("base", seeds=4) == "consistent"
    bend(alpha=10)
    assert verdict("base", seeds=4) == "changed"


def test_algo_leaves_the_other_algorithms_out(capsys):
    store(algo=["td0", "mc", "sarsa"], seeds=3, episodes=5)
    assert main(["check", "base", "algo=td0,mc"]) == 0
    assert "identical (2 settings, 6 of 9 runs" in capsys.readouterr().out


DAMAGE = {
    "deleted": Path.unlink,
    "emptied": lambda file: file.write_text(""),
    "last row lost": lambda file: file.write_text("".join(file.read_text().splitlines(True)[:-1])),
    "cut mid-row": lambda file: file.write_bytes(file.read_bytes()[:-30]),
    "one digit": lambda file: file.write_text("8".join(file.read_text().rsplit("7", 1))),
    "column renamed": lambda file: file.write_text(file.read_text().replace("e", "x", 12)),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_table_fails(damage, capsys):
    store("good", seeds=10, episodes=10)
    for table in ("runs", "curves", "values", "summary", "history"):
        damage(Path(shutil.copytree("good", table)) / f"{table}.csv")
        assert main(["check", table]) == 1
        assert f"{table}.csv: " in capsys.readouterr().out


def test_line_endings_that_git_changed_are_no_damage():
    for file in store(seeds=3).glob("*.*s*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert verdict("base") == "identical"


def test_a_failed_rerun_fails(monkeypatch, capsys):
    store(seeds=2)
    run = TabularRunner.run
    monkeypatch.setattr(TabularRunner, "run", lambda r, s, raw: 1 / 0 if len(s) else run(r, s, raw))
    assert main(["check", "base"]) == 1
    assert "the rerun failed: ZeroDivisionError" in capsys.readouterr().out


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A project with files of every kind, which was made in one place and is now in another."""
    project = Path(shutil.copytree(DATA, "project/données"))
    (project.parent / "conf/env").mkdir(parents=True)
    (project.parent / "conf/env/wide.yaml").write_text(
        "# @package _global_\ndefaults: [random_walk]\nenv: {size: 7}\n"
    )
    monkeypatch.chdir(project.parent)
    arms = [
        {"env": "données/mdp.csv", "policy": "données/policy.csv"},
        {"env": "données/maze.txt", "algo": "q_learning"},
        {"env": "wide", "env.start": "B"},
    ]
    store("stored/a=1", arms=arms, config_dir="conf", seeds=30, episodes=20)
    monkeypatch.chdir(tmp_path)
    return project.parent.rename("clone")


def test_files_are_found_from_another_directory_and_clone(clone, tmp_path):
    assert main(["check", str(clone / "stored/a=1"), "exact=true"]) == 0
    assert Path.cwd() == tmp_path


def test_a_moved_folder_finds_its_files_in_the_working_directory(clone, monkeypatch):
    monkeypatch.chdir(clone)
    Path("stored/a=1").rename("moved")
    assert verdict("moved", config_dir="conf") == "identical"


def test_an_edited_input_changes_the_exact_values(clone):
    maze = clone / "données/maze.txt"
    maze.write_text(maze.read_text().replace("#", "."))
    (outcome,) = rlbench.check(clone / "stored/a=1").verdicts
    moved = outcome.comparisons.query("changed and part == 'exact'")
    assert set(moved["setting"]) == {"algo=q_learning env=données/maze.txt"}


@pytest.mark.parametrize("name", ["mdp.csv", "policy.csv"])
def test_a_missing_input_is_named(clone, name):
    (clone / "données" / name).unlink()
    with pytest.raises(rlbench.InputError, match=f"cannot be rerun from .*{name}"):
        rlbench.check(clone / "stored/a=1")


def test_a_python_factory_is_refused_even_under_a_built_in_name():
    def cliff_walking():
        return gymnasium.make("FrozenLake-v1")

    store(env=cliff_walking, seeds=2, episodes=2)
    with pytest.raises(rlbench.InputError, match="env=cliff_walking was a Python object"):
        rlbench.check("base")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["random_wlak"], "Did you mean random_walk?"),
        (["."], "holds no results"),
        (["random_walk"], "nothing to compare random_walk with"),
        ([], "nothing to compare"),
        (["base", "alpha=0.1"], "does not take alpha"),
        (["base", "exatc=true"], "Did you mean exact?"),
        (["base", "algo=td"], "Did you mean td0?"),
        (["base", "seeds=0"], "seeds=0 must be"),
        (["base", "seeds=1,2"], "takes one value"),
        (["base", "junit=base/runs.csv"], "among the stored results"),
        (["base", "markdown=."], "Cannot write to markdown=."),
    ],
)
def test_bad_usage_is_exit_status_2(words, message, capsys):
    store(seeds=2, episodes=2)
    assert main(["check", *words]) == 2
    assert message in capsys.readouterr().err


def test_a_damaged_manifest_is_an_error():
    path = store(seeds=2, episodes=2) / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"settings": [{}]}))
    assert main(["check", "base"]) == 2


def test_junit_and_markdown_hold_each_verdict_and_keep_names_as_text():
    store("fine", seeds=2)
    (store("<b>|$x&", seeds=2) / "runs.csv").unlink()
    outcome = rlbench.check("fine", "<b>|$x&", junit="ci/out.xml", markdown=Path("ci/out.md"))
    assert not outcome
    suite = ElementTree.parse("ci/out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    fine, broken = suite
    assert fine.find("failure") is None
    assert broken.get("name") == "<b>|$x&"
    assert broken.find("failure").get("message").startswith("runs.csv: missing")
    markdown = Path("ci/out.md").read_text()
    assert "| fine | identical | 1 setting, 2 runs |" in markdown
    assert r"| \<b\>\|\$x\& | **changed** |" in markdown


def test_dqn_can_be_thinned_or_left_out():
    pytest.importorskip("torch")
    small = {"steps": 40, "learning_starts": 10, "hidden": [4], "eval_episodes": 2}
    store("dqn", algo="dqn", seeds=5, **small)
    store("tabular", seeds=5)
    thinned = rlbench.check("dqn", "tabular", dqn_seeds=2).verdicts
    assert [(each.verdict, each.runs) for each in thinned] == [("identical", 2), ("identical", 5)]
    without = rlbench.check("dqn", "tabular", dqn_seeds=0)
    assert without
    assert [each.verdict for each in without.verdicts] == ["skipped", "identical"]
    with pytest.raises(rlbench.InputError, match="Nothing to compare"):
        rlbench.check("dqn", dqn_seeds=0)


OWN = """
def learn(V, states, actions, rewards, terminated, alpha, boost=1.0):
    for t in range(len(rewards)):
        ends = terminated and t + 1 == len(rewards)
        V[states[t]] += alpha * boost * (rewards[t] + (1 - ends) * V[states[t + 1]] - V[states[t]])
"""


def test_a_users_algorithm_is_rerun_as_its_file_now_is(tmp_path, monkeypatch):
    file = tmp_path / "own.py"
    file.write_text(OWN)
    folder = store(algo="own.py:learn", boost=[0.5, 1], episodes=20).resolve()
    monkeypatch.chdir(tmp_path.parent)
    assert verdict(folder) == "identical"
    file.write_text(OWN.replace("(1 - ends) * ", ""))
    assert verdict(folder) == "changed"


def test_a_python_function_is_refused():
    def learn(V, states, actions, rewards, terminated):
        V[states[0]] = rewards.sum()

    store(algo=learn, seeds=2, episodes=2)
    with pytest.raises(rlbench.InputError, match="algo=learn was a Python object"):
        rlbench.check("base")


def test_worker_processes_from_another_directory_find_a_relative_policy(clone):
    processes = {"n_jobs": 2, "backend": "loky"}
    rlbench.sweep(seeds=4, **processes)  # its workers stay, in this directory
    assert verdict(clone / "stored/a=1", **processes) == "identical"
