import itertools
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import rlbench
from rlbench.analysis.claims import Claim
from rlbench.analysis.experiment import experiment_names, find_experiment
from rlbench.analysis.held_out import Search
from rlbench.analysis.selection import replaced, scores, where
from rlbench.analysis.stored import read_claims, write_tables
from rlbench.cli.main import main
from rlbench.configure.compose import opening_comment
from rlbench.envs.examples import ab
from rlbench.report.exhibits import Exhibit, draw_exhibit
from rlbench.sources import ROOT
from rlbench.store.tables import TABLES
from rlbench.workflows.page import HEADINGS

RESULTS = ROOT / "results"
STORED = sorted(file.parent.name for file in RESULTS.glob("*/about.json"))


def verdicts(claims):
    return dict(zip(claims["claim"], claims["verdict"], strict=True))


@pytest.mark.parametrize("name", experiment_names())
def test_every_experiment_is_whole(name):
    experiment = find_experiment(name)
    assert opening_comment(experiment.file)
    assert experiment.members(Claim)
    assert experiment.members(Exhibit)
    order = experiment.module["ORDER"]
    assert order < 1000 or order // 100 * 100 in HEADINGS, "its chapter has no heading"


@pytest.mark.parametrize("name", STORED)
def test_stored_tables_give_the_stored_claims_and_every_figure(name):
    experiment, tables = find_experiment(name), rlbench.load(RESULTS / name)
    claims = verdicts(experiment.claims(tables))
    assert claims == verdicts(read_claims(RESULTS / name))
    assert "not evaluated" not in claims.values()
    for exhibit in experiment.members(Exhibit):
        assert all(axes.has_data() for axes in exhibit.draw(tables).axes)
    assert tables.settings["env"][0] in repr(tables)


def test_stored_results_are_small():
    files = [*RESULTS.glob("*.*"), *(f for name in STORED for f in (RESULTS / name).iterdir())]
    assert 0 < sum(file.stat().st_size for file in files) < 20_000_000


@pytest.mark.parametrize(
    ("name", "key", "one", "other", "claim"),
    [
        ("driving_home", "algo", "mc", "td0", "td_changes"),
        ("ab_batch", "algo", "batch_mc", "batch_td", "td_fits_the_model"),
        ("batch_random_walk", "algo", "batch_mc", "batch_td", "td_beats_monte_carlo"),
        ("cliff_walking", "algo", "sarsa", "q_learning", "sarsa_earns_more"),
        ("cliff_walking", "algo", "sarsa", "expected_sarsa", "expected_sarsa_earns_most"),
        ("cliff_step_sizes", "algo", "sarsa", "expected_sarsa", "expected_sarsa_leads_early"),
        ("maximization_bias", "algo", "q_learning", "double_q", "double_q_is_not"),
        ("n_step", "n", 1, 4, "intermediate_n_is_best"),
        ("td_lambda", "algo", "lambda_return", "true_online_td", "true_online_is_best"),
        ("importance_sampling", "weighting", "ordinary", "weighted", "weighted_is_better_early"),
        ("tracking", "alpha", 0.05, "1/N", "constant_steps_recover"),
        ("random_walk", "algo", "mc", "td0", "td_beats_monte_carlo"),
    ],
)
def test_swapping_labels_contradicts_a_ranking(name, key, one, other, claim):
    tables, test = rlbench.load(RESULTS / name), find_experiment(name).module[claim]

    def swapped(table):
        return table.assign(**{key: [{one: other, other: one}.get(v, v) for v in table[key]]})

    frames = {table: swapped(getattr(tables, table)) for table in filter(tables.has, TABLES)}
    assert test.judge(tables)["verdict"] == "supported"
    assert test.judge(replaced(tables, frames))["verdict"] == "contradicted"


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("random_walk", {"alpha": 0.3, "episodes": 5}),
        ("cliff_walking", {"algo": "sarsa", "episodes": 20}),
        ("cliff_walking", {"algo": "sarsa", "env": "windy_gridworld", "episodes": 5}),
        ("cliff_step_sizes", {"algo": "sarsa", "alpha": [0.1, 0.2], "episodes": 5}),
        ("windy_gridworld", {"episodes": 5, "epsilon": [0.1, 0.2]}),
        ("driving_home", {"env": "random_walk", "episodes": 3}),
        ("blackjack", {"algo": "mc", "env": "random_walk", "episodes": 3}),
        ("tracking", {"alpha": 0.3, "episodes": 5}),
        ("n_step", {"alpha": 0.3, "n": [1, 3], "gamma": 0.9}),
    ],
)
def test_overridden_settings_leave_claims_not_evaluated(name, overrides, tmp_path):
    result = rlbench.sweep(experiment=name, seed=[0, 1], **overrides)
    assert set(result.claims["verdict"]) == {"not evaluated"}
    with warnings.catch_warnings(action="error"):
        assert result.plot().axes
    write_tables(find_experiment(name), result, tmp_path)
    assert (tmp_path / "summary.csv").is_file()


def test_added_settings_leave_claims_as_they_were():
    keys = {"experiment": "cliff_walking", "algo": ["sarsa", "q_learning"], "seeds": 5}
    plain, wider = rlbench.sweep(**keys), rlbench.sweep(**keys, epsilon=[0.1, 0.3])
    assert verdicts(plain.claims)["sarsa_earns_more"] == "supported"
    assert verdicts(plain.claims)["expected_sarsa_earns_most"] == "not evaluated"
    assert plain.claims.equals(wider.claims)


def test_seeds_leaves_a_pinned_arm_alone():
    plan = find_experiment("random_walk").plan({"seeds": [7]})
    assert [len(setting.seeds) for setting in plan.settings] == [7] * 7 + [1] * 4


def test_the_plotted_errors_are_the_tables():
    result = rlbench.sweep(experiment="random_walk", seeds=5)
    drawn = {line.get_label(): line.get_ydata() for line in result.plot("errors").axes[0].lines}
    rows = result.curves.query("algo == 'mc' and alpha == 0.02")
    assert drawn["MC, α = 0.02"].tolist() == rows["mean"].tolist()
    with pytest.raises(rlbench.InputError, match="Did you mean errors"):
        result.plot("error")


def test_the_command_prints_claims_and_stays_out_of_stored_results(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["experiment=driving_home"]) == 0
    assert "supported      TD(0) changes the five estimates by +10" in capsys.readouterr().out
    (folder,) = (tmp_path / "results").glob("*/*")
    assert folder.parent.name == "sweeps"
    assert {"changes.png", "changes.pdf", "claims.csv"} <= {file.name for file in folder.iterdir()}
    assert set(rlbench.load(folder).claims["verdict"]) == {"supported"}


def test_a_plain_sweep_has_no_claims():
    with pytest.raises(rlbench.InputError, match="Only an experiment"):
        _ = rlbench.sweep(seeds=2).claims


@pytest.mark.parametrize(("alpha", "converges"), [(0.05, True), (0.24, True), (0.26, False)])
@pytest.mark.parametrize("algo", ["batch_mc", "batch_td"])
def test_repeated_summed_updates_reach_the_batch_values(algo, alpha, converges):
    log, V = ab(), np.zeros(3)
    episodes = np.split(np.arange(len(log.state)), log.first_step[1:-1])
    for _ in range(400):
        change = np.zeros(3)
        for steps in episodes:
            s, r = log.state[steps], log.reward[steps]
            target = r[::-1].cumsum()[::-1] if algo == "batch_mc" else r + np.append(V[s[1:]], 0)
            np.add.at(change, s, target - V[s])
        V += alpha * change
    solved = rlbench.sweep(algo=algo, env="ab").values["value"]
    assert np.allclose(V[:2], solved, atol=1e-6) == converges


def test_the_ring_has_the_values_worked_out_by_hand():
    # Staying in C and moving elsewhere: each state's equation, with 0.6 as meant and 0.15 slipped.
    a, b, c = np.linalg.solve([[0.85, -0.6, 0], [0, 0.85, -0.6], [-0.15, 0, 0.4]], [0, 0, 1])
    values = rlbench.sweep(algo="sarsa", env="ring", seeds=1, episodes=1).values
    assert values.groupby("state")["exact"].max().tolist() == pytest.approx([a, b, c])


@pytest.mark.parametrize("name", ["cartpole", "dqn_ablation"])
def test_the_dqn_experiments_draw_at_a_tiny_size(name, tmp_path):
    pytest.importorskip("torch")
    keys = {"seeds": 2, "steps": 40, "learning_starts": 20, "eval_episodes": 1}
    keys |= {} if name == "cartpole" else {"lr": 0.01}
    experiment, result = find_experiment(name), rlbench.sweep(experiment=name, n_jobs=1, **keys)
    for exhibit in experiment.members(Exhibit):
        assert draw_exhibit(experiment, exhibit, result).axes[0].has_data()
    for claim in experiment.members(Claim):
        assert claim.judge(result)["verdict"] != "not evaluated"
    write_tables(experiment, result, tmp_path)
    stored = pd.read_csv(tmp_path / "history.csv")
    assert set(stored["seed"]) == ({0, 1} if name == "cartpole" else {1})  # seed 0 chose the rate


def test_no_variant_of_dqn_is_best_at_the_edge_of_its_grid():
    module = find_experiment("dqn_ablation").module
    tables = module["with_unsolved_at_budget"](rlbench.load(RESULTS / "dqn_ablation"))
    for search in (module["BEST_RATE"], module["QUICKEST_RATE"]):
        for replay, period in itertools.product((True, False), (200, 1)):
            variant = {"replay": replay, "target_period": period}
            rates = where(tables.settings, **variant)["lr"]
            assert rates.min() < search.best(tables, **variant) < rates.max()


def test_no_table_is_best_at_the_edge_of_its_step_sizes():
    module, tables = find_experiment("cartpole").module, rlbench.load(RESULTS / "cartpole")
    for bins in (module["EVEN_BINS"], module["CHOSEN_BINS"]):
        setting = {"algo": "q_learning", "env.bins": bins}
        alphas = where(tables.settings, **setting)["alpha"]
        alpha, epsilon = module["TUNING"].best(tables, **setting)
        assert alphas.min() < alpha < alphas.max()
        assert epsilon == 1  # the most that there is, so the search cannot have stopped short


def test_a_search_of_two_keys_chooses_their_best_pair():
    grid = {"alpha": [0.1, 0.5], "epsilon": [0.1, 0.3]}
    tables = rlbench.sweep(algo="sarsa", env="ring", seeds=4, episodes=2, raw=False, **grid)
    # Averaged over ε, the other α would be the better.
    errors = {(0.1, 0.1): 2.0, (0.1, 0.3): 3.0, (0.5, 0.1): 1.0, (0.5, 0.3): 9.0}
    pairs = zip(tables.runs["alpha"], tables.runs["epsilon"], strict=True)
    rigged = replaced(tables, {"runs": tables.runs.assign(q_rms=[errors[p] for p in pairs])})
    search = Search(("alpha", "epsilon"), "q_rms", lower_is_better=True, share=0.5)
    assert search.chosen(rigged, algo="sarsa") == {"algo": "sarsa", "alpha": 0.5, "epsilon": 0.1}
    assert search.judged(rigged).to_dict() == {2: 1.0, 3: 1.0}
    assert len(search.needed(rigged)) == 4 * 2 + 2


def test_hindsight_undoes_an_unlucky_choice():
    tables = rlbench.sweep(algo="td0", alpha=[0.01, 0.1], seeds=20, episodes=20, raw=False)
    runs, search = tables.runs, Search("alpha", "final_rms", lower_is_better=True, share=0.5)
    lucky = runs["final_rms"].mask((runs["alpha"] == 0.01) & (runs["seed"] < 10), -1.0)
    rigged = replaced(tables, {"runs": runs.assign(final_rms=lucky)})
    assert search.best(rigged) == 0.01
    assert search.in_hindsight(rigged).equals(scores(tables, "final_rms", alpha=0.1).loc[10:])


def test_the_page_keeps_our_failed_statements_apart_from_the_sources(tmp_path):
    (tmp_path / "two.yaml").write_text("{algo: td0, seeds: 2, episodes: 2}")
    (tmp_path / "two.py").write_text(
        "from rlbench.analysis.claims import claim, exactly\n"
        "@claim('We guessed.', 'Our own test, after a book')\n"
        "def ours(tables): return exactly(0).above(1, 'zero')\n"
        "@claim('It is written.', 'A book; the margin is ours')\n"
        "def theirs(tables): return exactly(0).above(1, 'zero')\n"
    )
    assert main(["report", str(tmp_path / "two.yaml"), f"out={tmp_path / 'out'}", "n_jobs=1"]) == 0
    header = (tmp_path / "out/index.html").read_text(encoding="utf-8").partition("</header>")[0]
    order = ["What did not reproduce", "It is written.", "of our own that failed", "We guessed."]
    assert re.findall("|".join(order), header) == order
