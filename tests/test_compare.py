"""`compare` from the command line and from Python."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rlbench
from rlbench.analysis.compare.keys import COMPARE_KEYS
from rlbench.cli.main import main
from rlbench.families.tabular.runner import TabularRunner
from rlbench.report.compare.latex import escaped

DATA = Path(__file__).parent / "data"
WALK = {"algo": ["td0", "mc"], "alpha": [0.01, 0.03, 0.1]}
SMALL = ["compare", "algo=td0,mc", "seeds=8", "episodes=20", "plot=false", "out=here"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def walk():
    return rlbench.compare(**WALK)


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


def test_winners_are_picked_on_some_seeds_and_scored_on_others(walk):
    tuning, fresh = walk.searched.runs, walk.winners.runs
    assert len(tuning) == 600 and len(fresh) == 200
    assert not set(tuning.seed) & set(fresh.seed)
    best = tuning.groupby(["algo", "alpha"]).mean_rms.mean().groupby("algo").idxmin()
    assert set(best) == set(zip(walk.scores.algo, walk.scores.alpha, strict=True))
    assert set(best) == {("td0", 0.1), ("mc", 0.03)}
    assert walk.tuning[walk.tuning.chosen].alpha.tolist() == [0.1, 0.03]
    assert walk.scores.edge.fillna("").tolist() == ["alpha=highest", ""]


def test_the_tables_can_be_recomputed_from_a_plain_sweep(walk):
    runs = rlbench.sweep(arms=[{"algo": "td0", "alpha": 0.1}, {"algo": "mc", "alpha": 0.03}]).runs
    td0, mc = runs.mean_rms.to_numpy().reshape(2, 100)
    assert walk.scores["mean"].tolist() == pytest.approx([td0.mean(), mc.mean()])
    assert walk.scores.iqm.tolist() == pytest.approx(stats.trim_mean([td0, mc], 0.25, axis=1))
    (row,) = walk.differences.itertuples()
    assert (row.winner, row.better, row.wins) == ("td0", "lower", (td0 < mc).sum())
    assert row.difference == pytest.approx((td0 - mc).mean())
    assert row.corrected_low <= row.ci_low < row.difference < row.ci_high <= row.corrected_high < 0
    assert row.improvement == pytest.approx((td0[:, None] < mc).mean(), abs=0.01)
    assert "td0 is better" in repr(walk) and "with the highest alpha" in repr(walk)


def test_the_figures_show_the_tables(walk):
    lines = {line.get_label(): line for line in walk.plot("sensitivity").axes[0].lines}
    dots = walk.plot().axes[0].collections
    for index, algo in enumerate(["td0", "mc"]):
        rows = walk.tuning[walk.tuning.algo == algo]
        assert lines[algo].get_xydata().tolist() == rows[["alpha", "mean"]].to_numpy().tolist()
        runs = walk.winners.runs[walk.winners.runs.algo == algo]
        assert dots[index].get_offsets()[:, 0].tolist() == sorted(runs.mean_rms)


def test_the_command_writes_what_python_returns(walk, capsys):
    assert main(["compare", "algo=td0,mc", "alpha=0.01,0.03,0.1", "n_jobs=1"]) == 0
    assert repr(walk) in capsys.readouterr().out
    (folder,) = Path("results/sweeps").iterdir()
    assert {"sensitivity.png", "spread.png", "curves.png", "runs.csv"} < contents(folder).keys()
    assert (folder / "comparison.tex").read_text() == walk.latex()
    for name in ("scores", "differences", "tuning"):
        numbers = getattr(walk, name).select_dtypes("number")
        stored = pd.read_csv(folder / f"{name}.csv")[numbers.columns]
        pd.testing.assert_frame_equal(stored, numbers, check_dtype=False)
    assert len(rlbench.load(folder / "tuning").runs) == 600
    assert not rlbench.load(folder).has("history")


def test_python_writes_nothing_without_out_and_named_seeds_stay_fresh():
    chosen = [5, 10**9, 10**9 + 2]
    result = rlbench.compare(**WALK, seed=chosen, tuning_seeds=4)
    assert set(result.winners.runs.seed) == set(chosen)
    assert set(result.searched.runs.seed - 10**9) == {1, 3, 4, 5}
    assert not list(Path().iterdir())


def test_control_is_scored_by_return_unless_told_otherwise():
    keys = {"algo": ["sarsa", "q_learning"], "seeds": 20}
    assert rlbench.compare(**keys).differences.winner[0] == "sarsa"
    assert rlbench.compare(**keys, score="greedy_optimal").differences.winner[0] == "q_learning"
    assert rlbench.compare(**keys, better="lower").differences.winner[0] == "q_learning"


def test_keys_of_the_problem_make_tasks_and_the_correction_spans_them():
    result = rlbench.compare("env.size=3,5", **WALK, episodes=[10, 40], seeds=10)
    assert result.differences.task.tolist() == [
        f"random_walk episodes={episodes} env.size={size}"
        for size in (3, 5)
        for episodes in (10, 40)
    ]
    assert result.scores.setting.str.fullmatch(r"alpha=[\d.]+").all()
    assert (result.differences.p_corrected >= np.minimum(1, 4 * result.differences.p_value)).all()
    assert "Verdicts over the 4 tasks" in repr(result)


def test_a_method_without_a_key_joins_each_of_its_tasks():
    result = rlbench.compare(algo=["td0", "off_policy_td"], behavior="uniform", seeds=8)
    assert result.differences.verdict.tolist() == ["same"]


def test_each_arm_has_its_own_grid_and_a_task_without_rivals_is_left_out(caplog):
    arms = [
        {"algo": "td0", "alpha": [0.05, 0.1]},
        {"algo": "mc", "alpha": 0.02},
        {"algo": "td0", "episodes": 1},
    ]
    result = rlbench.compare(arms=arms, seeds=8)
    assert result.scores.settings_tried.tolist() == [2, 1]
    assert result.scores.setting.tolist() == ["alpha=0.1", "alpha=0.02"]
    assert set(result.scores.task) == {"random_walk"} and "episodes=100" in repr(result)
    assert "Leaving out random_walk episodes=1" in caplog.text


def test_variants_of_one_algorithm_are_contenders():
    keys = {"algo": "mc", "alpha": [0.02, 0.04], "seeds": 8}
    switched = rlbench.compare(**keys, visit=["first", "every"])
    assert switched.scores.contender.tolist() == ["mc visit=first", "mc visit=every"]
    named = rlbench.compare(**keys, by="alpha")
    assert named.scores.contender.tolist() == ["mc alpha=0.02", "mc alpha=0.04"]
    assert named.searched is None
    with pytest.raises(rlbench.InputError, match="no figure 'sensitivity'"):
        named.plot("sensitivity")
    alone = rlbench.compare(**keys)
    assert alone.differences.empty and "name it in by=" in repr(alone)


def test_a_users_function_competes_with_its_own_key_tuned():
    Path("mine.py").write_text(
        "def learn(V, states, actions, rewards, terminated, gamma, pace=0.1):\n"
        "    for t in range(len(rewards)):\n"
        "        later = 0.0 if terminated and t == len(rewards) - 1 else V[states[t + 1]]\n"
        "        V[states[t]] += pace * (rewards[t] + gamma * later - V[states[t]])\n"
    )
    result = rlbench.compare(algo=["mine.py:learn", "td0"], pace=[0.01, 0.1, 0.9], seeds=8)
    assert result.scores.setting[0] == "pace=0.1"
    assert result.differences.verdict.tolist() == ["same"]


def test_diverged_runs_are_counted_and_lose():
    keys = {"algo": ["td_lambda", "td0"], "env": "random_walk19", "lam": 1, "seeds": 20}
    result = rlbench.compare(**keys, alpha=[0.9, 1.0], better="higher")
    assert result.scores.diverged[0] > 15 and result.scores["mean"][0] == -np.inf
    assert result.differences.winner[0] == "td0"
    assert f"{result.scores.diverged[0]} diverged, of 20 runs" in repr(result)
    assert "diverged" in result.plot().axes[0].get_yticklabels()[0].get_text()
    assert "x" in [line.get_marker() for line in result.plot("sensitivity").axes[0].lines]


def test_failed_runs_are_named_lose_and_fail_the_command(monkeypatch, capsys):
    run = TabularRunner.run

    def failing(self, seeds, raw):
        if self.keys["alpha"] == 0.1 and 10**9 + 3 in seeds:
            raise ValueError("no luck")
        return run(self, seeds, raw)

    monkeypatch.setattr(TabularRunner, "run", failing)
    assert main([*SMALL, "alpha=0.01,0.1"]) == 1
    assert "seed 1000000003: ValueError: no luck" in capsys.readouterr().out
    assert pd.read_csv("here/scores.csv").alpha.tolist() == [0.01, 0.01]
    assert pd.read_csv("here/tuning.csv").failed.tolist() == [0, 1, 0, 1]


def test_an_interrupted_or_widened_comparison_runs_only_what_is_new(monkeypatch):
    run, ran, stop_at = TabularRunner.run, [], {0}

    def counting(self, seeds, raw):
        if stop_at & set(seeds):
            raise KeyboardInterrupt
        ran.extend(seeds)
        return run(self, seeds, raw)

    monkeypatch.setattr(TabularRunner, "run", counting)
    assert main([*SMALL, "alpha=0.001,0.002"]) == 130
    stop_at.clear()
    assert main([*SMALL, "alpha=0.001,0.002"]) == 0
    assert len(ran) == (4 + 2) * 8
    assert main([*SMALL, "alpha=0.001,0.002,0.02"]) == 0
    assert len(ran) == (6 + 4) * 8
    assert main([*SMALL[:-1], "alpha=0.001,0.002,0.02", "out=unbroken"]) == 0
    for name in ("scores.csv", "differences.csv", "tuning.csv", "comparison.tex"):
        assert contents("here")[name] == contents("unbroken")[name]


@pytest.mark.parametrize(
    "earlier",
    [["-m", *SMALL[1:], "alpha=0.1,0.2"], [*SMALL, "alpha=0.1,0.2,0.3"], [*SMALL, "alpha=0.7"]],
)
def test_runs_in_out_are_not_dropped_unless_asked(earlier, capsys):
    assert main(earlier) == 0
    before = contents("here")
    assert main([*SMALL, "alpha=0.1,0.2"]) == 2
    assert "overwrite=true" in capsys.readouterr().err and contents("here") == before
    assert main([*SMALL, "alpha=0.1,0.2", "overwrite=true"]) == 0


def test_other_peoples_files_are_left_alone(capsys):
    Path("here").mkdir()
    for name in ("scores.csv", "spread.png"):
        Path("here", name).write_text("mine")
    assert main([*SMALL, "alpha=0.1,0.2"]) == 2
    assert "scores.csv was not written by rlbench" in capsys.readouterr().err
    assert not Path("here/tuning").exists()
    Path("here/scores.csv").unlink()
    assert main([word for word in SMALL if word != "plot=false"]) == 0
    assert Path("here/spread.png").read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "nothing to compare"),
        ("algo=td0,sarsa", "one is for prediction and the other for control"),
        ("algo=sarsa,glie_mc", "one has env=cliff_walking and the other env=blackjack"),
        ("algo=td0,mc env=ab", "replays the same episodes"),
        ("algo=td0,mc env=cartpole", "exact values are unknown"),
        ("algo=td0,mc seeds=1", "at least 2 seeds"),
        ("algo=td0,mc tuning_seeds=1", "from 2 to"),
        ("algo=td0,mc alpha=0.1,0.2 tuning_seeds=9000000", "the limit is 20,000,000"),
        ("algo=td0 alpha=range(0,1,0.005) by=alpha", "19,900 comparisons"),
        ("algo=td0,mc score=final_rsm", "Did you mean final_rms?"),
        ("algo=td0,mc scor=final_rms", "Did you mean score?"),
        ("algo=td0,mc score=final_rms,mean_rms", "takes one value"),
        ("algo=td0,mc by=alhpa", "Did you mean alpha?"),
        ("algo=td0,mc style=slids", "Did you mean slides?"),
        ("algo=td0,mc by=env", "different environments"),
        ("algo=sarsa,q_learning score=mean_episode_length", "better=higher or better=lower"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_any_work(words, cause, capsys):
    assert main(["compare", *words.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_arms_with_different_seeds_cannot_be_paired():
    with pytest.raises(rlbench.InputError, match="different seeds"):
        rlbench.compare(arms=[{"algo": "td0", "seeds": 8}, {"algo": "mc", "seeds": 9}])


@pytest.fixture
def awkward():
    name = "=1+1 $x_<b>&%#{é}~^[λ]--$.txt"
    shutil.copy(DATA / "maze.txt", name)
    keys = {"algo": ["sarsa", "q_learning"], "alpha": [0.3, 0.5], "episodes": 5, "seeds": 6}
    return name, rlbench.compare(**keys, env=name, out="here")


def test_a_users_text_stays_text(awkward):
    name, result = awkward
    assert repr(result).startswith(name)
    assert pd.read_csv("here/differences.csv").task[0] == f"'{name}"
    assert escaped(name) in result.latex()
    assert escaped(r"\input{a_b} 5% $x") == r"\textbackslash{}input\{a\_b\} 5\% \$x"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(awkward):
    everything = "\\par\n".join(escaped(chr(code)) for code in (*range(0x400), 0x4E2D, 0x1F600))
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        rf"\input{{here/comparison}} {everything}\end{{document}}",
        encoding="utf-8",
    )
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper.tex"], capture_output=True
    )
    assert done.returncode == 0 and b"Overfull" not in done.stdout


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
def test_dqn_is_tuned_and_compared_with_its_own_variant():
    tiny = {"steps": 60, "learning_starts": 20, "hidden": [8], "eval_episodes": 1, "n_jobs": 1}
    result = rlbench.compare(algo="dqn", double=[False, True], lr=[1e-3, 1e-2], seeds=2, **tiny)
    assert result.scores.contender.tolist() == ["dqn double=false", "dqn double=true"]
    assert set(result.scores.score + " " + result.scores.better) == {"mean_eval_return higher"}
    assert len(result.tuning) == 4 and result.scores.edge.str.startswith("lr=").all()


def test_no_hyperparameter_can_take_the_name_of_a_key_or_column(walk, tmp_path):
    columns = {*walk.scores, *walk.tuning} - set(walk.winners.keys)
    columns.remove("total_steps")  # it gives way, as a user's key may be older
    for name in sorted(columns | COMPARE_KEYS.keys()):
        file = tmp_path / f"with_{name}.py"
        file.write_text(f"def learn(Q, env, {name}=1): pass")
        with pytest.raises(rlbench.InputError, match="Rename it"):
            rlbench.sweep(algo=f"{file}:learn")
