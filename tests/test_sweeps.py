"""What a sweep's keys mean, and what its tables hold."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal
from scipy import stats

import rlbench
from rlbench.cli.main import main
from rlbench.engine.intervals import mean_interval

TABLES = ("curves", "runs", "values", "summary", "truth", "history")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def configs(capsys):
    def resolve(*arguments):
        assert main(["--cfg", "job", *arguments]) == 0
        return list(yaml.safe_load_all(capsys.readouterr().out))

    return resolve


def test_the_headline_command(tmp_path, capsys):
    assert main(["-m", "algo=td0,mc", "alpha=0.05,0.1"]) == 0
    [folder] = (tmp_path / "results" / "sweeps").iterdir()
    assert folder.name in capsys.readouterr().out
    history = pd.read_csv(folder / "history.csv")
    assert list(history)[:3] + list(history)[-3:] == [
        "algo",
        "env",
        "alpha",
        "seed",
        "episode",
        "rms",
    ]
    assert len(history) == 4 * 100 * 101
    assert history.query("algo == 'td0'").visit.isna().all()
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["format"] == 2
    assert manifest["command"].endswith("-m algo=td0,mc alpha=0.05,0.1")
    assert [entry["seeds"] for entry in manifest["settings"]] == [[[0, 100]]] * 4


def test_the_python_interface_writes_nothing_without_out(tmp_path):
    assert len(rlbench.sweep(seeds=3).runs) == 3
    assert not list(tmp_path.iterdir())


def test_curves_and_scores_follow_from_the_history():
    result = rlbench.sweep(algo="sarsa", seeds=30, episodes=40, burn_in=10)
    returns = result.history.pivot(index="seed", columns="episode", values="episode_return")
    curve = result.curves.query("metric == 'episode_return'")
    np.testing.assert_allclose(curve[["mean", "run_sd"]].T, [returns.mean(), returns.std()])
    low, high = mean_interval(returns.mean(), returns.std(), stats.skew(returns), 30)
    lowest, highest = mean_interval(returns.mean(), 2.4 * returns.std(), 0, 30)
    ends = np.max([low, lowest, returns.min()], 0), np.min([high, highest, returns.max()], 0)
    np.testing.assert_allclose(curve[["ci_low", "ci_high"]].T, ends)
    assert curve.episode.tolist() == list(range(1, 41))
    np.testing.assert_allclose(result.runs.mean_episode_return, returns.loc[:, 11:].mean(axis=1))
    np.testing.assert_array_equal(result.runs.final_episode_return, returns[40])
    summary = result.summary.set_index("score")[["ci_low", "ci_high"]]
    plain = stats.ttest_1samp(result.runs.mean_episode_return, 0).confidence_interval()
    low, high = summary.loc["mean_episode_return"]
    assert low <= plain.low and plain.high <= high < low + 1.5 * (plain.high - plain.low)
    share = stats.binomtest(int(result.runs.greedy_terminates.sum()), 30)
    assert summary.loc["greedy_terminates"].tolist() == pytest.approx(
        share.proportion_ci(method="exact")
    )


def test_thinning_changes_no_score():
    whole, thin = (rlbench.sweep(seeds=5, episodes=25, record_every=every) for every in (1, 10))
    assert thin.curves.episode.tolist() == [0, 10, 20, 25]
    assert_frame_equal(whole.runs, thin.runs, check_exact=True)
    assert len(rlbench.sweep(seeds=2, episodes=123_456).curves) <= 1002


def test_a_run_depends_only_on_its_setting_and_seed():
    alone = rlbench.sweep(algo="sarsa", alpha=0.3, seed=[0, 7], episodes=50, n_jobs=1).history
    among = rlbench.sweep(
        algo=["q_learning", "sarsa"], alpha=[0.5, 0.3], seeds=9, episodes=50, backend="threading"
    ).history.query("algo == 'sarsa' and alpha == 0.3 and seed in (0, 7)")
    assert_frame_equal(alone, among.reset_index(drop=True), check_exact=True)


def test_settings_share_random_numbers_by_seed():
    runs = rlbench.sweep(alpha=[0.1, 0.101]).runs.pivot(
        index="seed", columns="alpha", values="final_rms"
    )
    assert runs.corr().iloc[0, 1] > 0.99
    assert runs[0.1].nunique() == 100


def test_loading_gives_the_same_tables():
    keys = {"algo": ["td0", "mc", "sarsa"], "alpha": [0.5, "1/N"], "seeds": 3, "episodes": 4}
    in_memory = rlbench.sweep(**keys)
    rlbench.sweep(**keys, out="here", plot=False)
    for table in TABLES:
        loaded = getattr(rlbench.load("here"), table)
        assert_frame_equal(loaded, getattr(in_memory, table), check_exact=True)
    assert set(in_memory.runs.alpha) == {0.5, "1/N"}


def test_names_stay_text(tmp_path):
    names = ["=1+1", "<b>", "$x", "NA", "007", "-1", "'=a", "@b", 'é "q", r', "None"]
    with (tmp_path / "my épisodes.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("episode", "state", "reward"), *((1, name, 1) for name in names)]
        )
    assert main(["env=my épisodes.csv", "out=o u t", "log_updates=true"]) == 0
    result = rlbench.load("o u t")
    assert result.values.state.tolist() == result.updates.state.tolist() == names
    with (tmp_path / "o u t" / "values.csv").open(encoding="utf-8") as file:
        cells = [row["state"] for row in csv.DictReader(file)]
    assert [cell for cell in cells if cell[0] in "=+-@"] == ["-1"]  # no formulas


def test_a_diverged_run_keeps_its_row_and_stays_in_the_mean():
    result = rlbench.sweep(
        algo="td_lambda", env="random_walk19", alpha=1, lam=1, episodes=300, seeds=5
    )
    assert result.runs.status.tolist() == ["diverged"] * 5
    assert (result.summary.diverged == 5).all()
    assert result.summary.set_index("score").loc["final_rms", "mean"] > 1e9


def test_an_unused_key_duplicates_nothing(configs):
    assert [c.get("lam") for c in configs("-m", "algo=td0,td_lambda", "lam=0.4,0.8")] == [
        None,
        0.4,
        0.8,
    ]
    weighted = configs("-m", "algo=off_policy_mc", "weighting=weighted", "alpha=0.1,0.2")
    assert [config["alpha"] for config in weighted] == [None]


@pytest.mark.parametrize(
    ("arguments", "key", "expected"),
    [
        ("-m alpha=range(0.1,0.5,0.1)", "alpha", [0.1, 0.2, 0.3, 0.4]),
        ("-m alpha=choice(0.1,1/N,1/n**.7)", "alpha", [0.1, "1/N", "1/N**0.7"]),
        ("-m algo=glob(batch_*)", "algo", ["batch_mc", "batch_td"]),
        ("-m env=glob(random*)", "init", [0.5, 0, 0]),
        ("-m +rate=0.2,0.4 alpha=${rate}", "alpha", [0.2, 0.4]),
        ("-m algo=sarsa epsilon=0.2,0.3 alpha=${epsilon}", "alpha", [0.2, 0.3]),
        ("+alpha=0.3", "alpha", [0.3]),
        ("out=runs/${algo.name}", "out", ["runs/td0"]),
        ("-m seed=range(1000,1003)", "seed", [[1000, 1001, 1002]]),
        ("seed=0", "seeds", [1]),
        ("-m env.size=3,7", "env.size", [3, 7]),
        ("episodes=1e3", "episodes", [1000]),
        ("-m algo=td0,sarsa,glie_mc", "env", ["random_walk", "cliff_walking", "blackjack"]),
        ("algo=glie_mc env=cliff_walking", "alpha", ["1/N"]),
        ("algo=sarsa env=FrozenLake-v1", "max_episode_steps", [100]),
        ("hydra.sweep.dir=there", "out", ["there"]),
        ("hydra/launcher=joblib hydra.launcher.n_jobs=3", "n_jobs", [3]),
    ],
)
def test_overrides(configs, arguments, key, expected):
    assert [config[key] for config in configs(*arguments.split())] == expected


def test_python_values_are_tidied():
    assert rlbench.sweep(alpha=np.arange(0.1, 0.35, 0.1), seeds=1).runs.alpha.tolist() == [
        0.1,
        0.2,
        0.3,
    ]


def test_the_default_folder_depends_only_on_what_is_computed(configs):
    def out(arguments):
        return configs(*arguments.split())[0]["out"]

    assert out("alpha=0.2 seeds=5") == out("seeds=5 alpha=0.2 n_jobs=1") != out("alpha=0.2 seeds=6")


def test_a_users_own_configs(tmp_path, configs):
    for name, text in {
        "env/long.yaml": "# @package _global_\ndefaults: [random_walk, _self_]\nenv: {size: 9}",
        "algo/slow.yaml": "# @package _global_\ndefaults: [mc, _self_]\nalpha: 0.01",
        "experiment/mine.yaml": "env: long\narms:\n- {algo: td0, alpha: [0.1, 0.2]}\n- algo: slow",
        "short.yaml": "defaults: [config, _self_]\nepisodes: 7",
    }.items():
        (tmp_path / "my" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "my" / name).write_text(text)
    arms = configs("--config-dir", "my", "experiment=mine", "seeds=3")
    assert [(c["algo"], c["alpha"], c["env"], c["env.size"], c["seeds"]) for c in arms] == [
        ("td0", 0.1, "long", 9, 3),
        ("td0", 0.2, "long", 9, 3),
        ("slow", 0.01, "long", 9, 3),
    ]
    assert [c["algo"] for c in configs("-cd", "my", "experiment=mine", "algo=slow")] == ["slow"]
    assert configs("-cd", "my", "-cn", "short")[0]["episodes"] == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("algo=tdo", "Did you mean td0?"),
        ("env=clif_walking", "Did you mean cliff_walking?"),
        ("env=FrozenLak-v1", "Did you mean FrozenLake-v1?"),
        ("env=missing.csv", "missing.csv"),
        ("alhpa=0.1", "Did you mean alpha?"),
        ("+alhpa=0.1", "Did you mean alpha?"),
        ("algo=td_lambda lambda=0.1", "Did you mean lam?"),
        ("env.sise=3", "Did you mean"),
        ("alpha=-1", "alpha=-1 must be a number from 0 to 1"),
        ("alpha=nan", "alpha=nan must be"),
        ("alpha=1/k", "1/N"),
        ("alpha=true", "must be"),
        ("alpha=", "key=value"),
        ("alpha=[0.1", "Cannot read"),
        ("alpha=${nothing}", "nothing"),
        ("gamma=2", "gamma=2 must be"),
        ("seeds=0", "seeds=0 must be"),
        ("seeds=2.5", "whole number"),
        ("seeds=3 seed=1", "not both"),
        ("n_jobs=0", "n_jobs=0"),
        ("raw=maybe", "true or false"),
        ("algo=mc visit=frist", "Did you mean first?"),
        ("alpha=0.1,0.2", "Add -m"),
        ("algo=td0,mc", "Add -m"),
        ("alpha=0.1 alpha=0.2", "twice"),
        ("-m alpha=0.1,0.1", "repeats 0.1"),
        ("algo=dqn hidden=64,64", "hidden=[64,64]"),
        ("-m seeds=5,10", "cannot be swept"),
        ("-m alpha=interval(0,1)", "range("),
        ("-m alpha=range(0,1,0)", "step"),
        ("-m alpha=range(1,0)", "no values"),
        ("-m algo=glob(zz*)", "matches no config"),
        ("lam=0.5", "lam is not used by td0"),
        ("~alpha", "cannot be deleted"),
        ("algo=sarsa env=ab", "needs actions"),
        ("algo=sarsa env=Acrobot-v1", "env.bins"),
        ("algo=sarsa env=Pendulum-v1", "actions"),
        ("algo=sarsa epsilon=1/k epsilon_final=0.1", "starts from a number"),
        ("algo=sarsa epsilon_decay=10", "needs epsilon_final"),
        ("algo=off_policy_td env=cliff_walking behavior=optimal", "never takes action"),
        ("policy=unifrom", "Did you mean uniform?"),
        ("env=ab episodes=9", "only 8"),
        ("burn_in=100", "leaves none"),
        ("watch_state=Z", "no state 'Z'"),
        ("-m alpha=range(0,1,0.001) gamma=range(0,1,0.001)", "the limit is 100,000"),
        ("-m alpha=0.1,0.2 seeds=20000000", "limit of 20,000,000"),
        ("-m seed=range(0,1000000000)", "20,000,000"),
        ("seeds=1000000 episodes=1000000000", "episodes; the limit"),
        ("episodes=1000000000 record_every=1", "record_every"),
        ("experiment=nothing", "is not known"),
        ("hydra.job.chdir=true", "Use out="),
        ("hydra/launcher=submitit_slurm", "backend="),
        ("--config-dir nowhere", "no folder"),
        ("--alpha 0.1", "key=value"),
        ("lst", "Did you mean list?"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, capsys, arguments, message):
    assert main(arguments.split()) == 2
    error = capsys.readouterr().err
    assert message in error
    assert len(error) < 400
    assert not list(tmp_path.iterdir())


def test_a_gamma_that_makes_values_unbounded_is_refused(tmp_path):
    loop = tmp_path / "loop.csv"
    loop.write_text("state,action,next_state,probability,reward,terminated\ns,stay,s,1,1,false\n")
    for algo in ("td0", "q_learning"):
        with pytest.raises(rlbench.InputError, match="gamma"):
            rlbench.sweep(algo=algo, env=loop, gamma=1)


def test_off_policy_evaluation_of_a_log_needs_its_behavior(tmp_path):
    log, policy = tmp_path / "log.csv", tmp_path / "policy.csv"
    log.write_text("episode,state,action,reward\n1,A,x,4\n2,A,y,10\n3,A,x,2\n")
    policy.write_text("state,action,probability\nA,x,1\n")
    keys = {"algo": "off_policy_mc", "env": log, "policy": policy, "alpha": "1/N"}
    with pytest.raises(rlbench.InputError, match="behavior="):
        rlbench.sweep(**keys)
    result = rlbench.sweep(**keys, behavior="uniform", weighting=["ordinary", "weighted"])
    assert result.values.value.tolist() == pytest.approx([(2 * 4 + 2 * 2) / 3, 3])


def test_list_names_what_can_be_run(capsys):
    assert main(["list"]) == 0
    assert {"td0", "dqn", "cliff_walking", "n_step"} <= set(capsys.readouterr().out.split())


def test_an_arms_own_keys_win_over_the_shared_ones():
    arms = [{"algo": "td0", "alpha": 0.5, "seeds": 2}, {"algo": "mc"}]
    runs = rlbench.sweep(arms=arms, alpha=0.1, seed=7, episodes=2).runs
    expected = [["td0", 0.5, 0], ["td0", 0.5, 1], ["mc", 0.1, 7]]
    assert runs[["algo", "alpha", "seed"]].to_numpy().tolist() == expected
    with pytest.raises(rlbench.InputError, match="not both"):
        rlbench.sweep(arms=arms, experiment="random_walk")


def test_a_null_policy_is_uniform_where_a_method_needs_one(configs):
    found = configs("-m", "algo=td0,off_policy_sarsa,expected_sarsa", "policy=null")
    assert [config["policy"] for config in found] == ["uniform", "uniform", None]


def test_a_style_file_may_have_any_name(configs):
    assert configs("style=thème (1).mplstyle")[0]["style"] == "thème (1).mplstyle"


@pytest.mark.parametrize(
    ("text", "message"), [("1: 2", "1 is not a key"), ("env: {size: 7}", "key of its own")]
)
def test_an_experiment_file_with_a_misshapen_key_is_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(rlbench.InputError, match=message):
        rlbench.sweep(experiment="mine.yaml")


@pytest.mark.parametrize("algo", ["expected_sarsa", "off_policy_sarsa"])
def test_a_policy_that_omits_a_state_is_never_read_as_worthless(tmp_path, algo):
    log, policy = tmp_path / "log.csv", tmp_path / "policy.csv"
    log.write_text("episode,state,action,reward,next_state,terminated\n1,A,x,1,A,0\n1,A,y,1,B,0\n")
    policy.write_text("state,action,probability\nA,x,1\n")
    result = rlbench.sweep(algo=algo, env=log, policy=policy)
    assert result.runs.status.tolist() == ["failed"]
    assert "gives no action" in repr(result)
