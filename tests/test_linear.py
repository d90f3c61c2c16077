"""Linear methods: the worked example, their tabular selves, and what exact values say."""

import numpy as np
import pytest
from problems import DATA, load

import rlbench
from rlbench.analysis.experiment import find_experiment
from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request, from_keywords
from rlbench.exact import linear, policy_values
from rlbench.sources import CONF

EPISODES, FEATURES = DATA / "episodes.csv", DATA / "features.csv"
LINEAR = sorted(f.stem for f in (CONF / "algo").glob("*.yaml") if "[features]" in f.read_text())


def runner(**keys):
    (setting,) = make_plan(Request(from_keywords(keys))).settings
    return setting.runner()


def plain(seeds=1, **keys):
    return runner(**keys).run_plain(np.arange(seeds))


def one_hot(folder, problem):
    names = [name for name, acts in zip(problem.states, problem.action_counts, strict=True) if acts]
    rows = [["state", *(f"f{k}" for k in range(len(names)))]]
    rows += [[name, *(str(int(name == other)) for other in names)] for name in names]
    (folder / "one_hot.csv").write_text("\n".join(map(",".join, rows)))
    return folder / "one_hot.csv"


@pytest.mark.parametrize(
    ("keys", "first", "final"),
    [
        ({"algo": "mc"}, (4.042493, 1.577334), (2.478886, 2.250999)),
        ({"algo": "td0"}, (0.705703, 1.071875), (0.269348, 1.746543)),
        ({"algo": "td_lambda", "lam": 0.6}, (2.433688, 1.256619), (1.553387, 2.096425)),
        ({"algo": "true_online_td", "lam": 0.6}, (2.043364, 1.210709), (1.234605, 1.965408)),
        ({"algo": "lstd"}, None, (2.470667, 3.114314)),
    ],
)
def test_the_worked_example(keys, first, final):
    keys = keys | ({"alpha": 0.25} if first else {})
    result = rlbench.sweep(env=EPISODES, features=FEATURES, gamma=0.9, watch_weights=True, **keys)
    weights = result.curves.pivot(index="episode", columns="metric", values="mean")
    assert list(weights.loc[3]) == pytest.approx(final, abs=6e-7)
    assert not first or list(weights.loc[1]) == pytest.approx(first, abs=6e-7)
    assert list(result.values.value) == pytest.approx(
        [final[0], sum(final) / 2, final[1]], abs=1e-6
    )


@pytest.mark.parametrize("algo", LINEAR)
@pytest.mark.parametrize("more", [{}, {"alpha": "1/N**0.7", "max_episode_steps": 3}])
def test_one_hot_features_are_a_table(algo, more, tmp_path):
    """On an MDP whose states differ in their actions."""
    env = "river_swim" if algo == "differential_sarsa" else DATA / "mdp.csv"
    keys = {"algo": algo, "env": env, "init": 0.7}
    if algo == "differential_sarsa":
        keys |= {"steps": 200}
    else:
        keys |= {"episodes": 12, "gamma": 0.9} | more
    if algo == "lstd":
        keys.pop("alpha", None)
    table, weights = runner(**keys), runner(features=one_hot(tmp_path, load(env)), **keys)
    theirs, ours = table.run_plain(np.arange(2)), weights.run_plain(np.arange(2))
    assert np.ptp(theirs.values) > 0
    assert ours.values == pytest.approx(theirs.values, abs=1e-9)
    same = [weights.layout.scores.index(score) for score in table.layout.scores]
    assert ours.scores[:, same] == pytest.approx(theirs.scores, abs=1e-9, nan_ok=True)


def test_one_hot_features_break_ties_as_a_table_does(tmp_path):
    keys = {"algo": "sarsa", "seeds": 50}
    table = rlbench.sweep(**keys)
    weights = rlbench.sweep(features=one_hot(tmp_path, load("cliff_walking")), **keys)
    assert weights.runs.mean_episode_return.equals(table.runs.mean_episode_return)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"algo": "td_lambda", "lam": 0}, {"algo": "td0"}),
        ({"algo": "true_online_td", "lam": 0}, {"algo": "td0"}),
        ({"algo": "nstep_td", "n": 1}, {"algo": "td0"}),
        ({"algo": "nstep_td", "n": 10_000}, {"algo": "mc"}),
        ({"algo": "true_online_td", "lam": 1}, {"algo": "mc"}),
        ({"algo": "tdc", "beta": 0}, {"algo": "td0"}),
        ({"algo": "emphatic_td", "gamma": 0}, {"algo": "td0", "gamma": 0}),
        ({"algo": "sarsa_lambda", "lam": 0}, {"algo": "sarsa"}),
        ({"algo": "true_online_sarsa", "lam": 0}, {"algo": "sarsa"}),
        ({"algo": "nstep_sarsa", "n": 1}, {"algo": "sarsa"}),
    ],
)
def test_special_cases_agree(one, other):
    keys = {"env": "random_walk19", "features": "fourier", "alpha": 0.05, "episodes": 3}
    keys |= {"features.order": 2, "env.size": 7}
    assert plain(**keys | one).values == pytest.approx(plain(**keys | other).values, abs=1e-9)


def test_true_online_sarsa_is_true_online_td_on_pairs(tmp_path):
    """With one action, the two are one method."""
    log = tmp_path / "log.csv"
    log.write_text(EPISODES.read_text().replace("left", "right"))
    keys = {"env": log, "features": FEATURES, "gamma": 0.9, "alpha": 0.25, "lam": 0.6}
    values = plain(algo="true_online_sarsa", **keys).values[0]
    assert values[[0, 2]] == pytest.approx((1.234605, 1.965408), abs=6e-7)


def test_lstd_on_a_table_is_batch_td():
    keys = {"env": EPISODES, "gamma": 0.9, "init": 1}
    assert plain(algo="lstd", **keys).values == pytest.approx(plain(algo="batch_td", **keys).values)


def test_tdc_and_emphatic_td_by_hand(tmp_path):
    """A to B pays 1 and B to the end pays 2. Each step has a ratio of 2."""
    (tmp_path / "log.csv").write_text("episode,state,action,reward\n1,A,go,1\n1,B,go,2\n")
    (tmp_path / "go.csv").write_text("state,action,probability\nA,go,1\nB,go,1\n")
    keys = {"env": tmp_path / "log.csv", "env.actions": [["go", "stop"]], "features": FEATURES}
    keys |= {"policy": tmp_path / "go.csv", "behavior": "uniform", "gamma": 0.5, "alpha": 0.1}
    # w = (0.2, 0). Then delta = 1.9, and M = 1 + 0.5 * 2.
    emphatic = 0.1 * 2 * 2 * 1.9 * 0.5
    expected = [0.2 + emphatic, 0.1 + emphatic]
    assert plain(algo="emphatic_td", **keys).values[0] == pytest.approx(expected)

    (tmp_path / "log.csv").write_text("episode,state,action,reward\n1,A,go,1\n1,B,go,2\n1,A,go,0\n")
    # w = (0.2, 0) and H = (1, 0). Then delta = 2 and x . H = 0.5, so w = (0.4 - 0.05, 0.2).
    w = np.array([0.35 - 0.1 * 2 * 0.35, 0.2])
    assert plain(algo="tdc", beta=0.5, **keys).values[0] == pytest.approx([w[0], w.mean()])


def test_clearing_traces_forgets_the_other_actions(tmp_path):
    (log := tmp_path / "log.csv").write_text("episode,state,action,reward\n1,A,x,0\n1,A,y,1\n")
    keys = {"algo": "sarsa_lambda", "env": log, "alpha": 0.5, "lam": 1}
    assert plain(trace="replacing", **keys).values.tolist() == [[0.5, 0.5]]
    assert plain(trace="clearing", **keys).values.tolist() == [[0.0, 0.5]]


def test_the_exact_lines_of_the_long_walk():
    made = runner(algo="td0", env="random_walk1000", features="groups")
    lines = {label: value for metric, label, value in made.layout.truth if metric == "weighted_rms"}
    expected = {"best reachable": 0.054377, "TD(0) fixed point": 0.116735}
    assert lines == pytest.approx(expected, abs=6e-7)
    assert made.mu[499] == pytest.approx(0.013692, abs=6e-7)
    mdp, basis = made.problem, linear.span(made.coding.matrix.toarray(), made.mu)
    fixed = linear.td_fixed_point(mdp, made.policies["policy"], 1.0, basis, made.mu)
    assert fixed[[0, 400, 999]] == pytest.approx([-0.6932, -0.0009, 0.7305], abs=6e-5)
    best = linear.projection(basis, made.mu, made.truth)
    assert best[[0, 400, 999]] == pytest.approx([-0.8301, -0.0867, 0.8301], abs=6e-5)


@pytest.mark.parametrize("seed", range(8))
def test_the_distribution_counts_the_steps_within_a_time_limit(seed):
    rng = np.random.default_rng(seed)
    P = rng.dirichlet(np.full(6, 0.3), (1, 6))
    if seed % 2:  # episodes end, or else the walk is periodic
        P[0, 5] = np.eye(6)[5]
    else:
        P[0] = np.roll(np.eye(6), 1, axis=1)
    mdp = rlbench.Mdp.from_arrays(P, np.eye(6)[:, :1], start=0)
    policy, limit = mdp.legal * 1.0, [1, 2, 7, 20_000][seed // 2]
    here, visits = mdp.start, 0
    for _ in range(limit):
        visits, here = visits + here, here @ P[0] * (np.arange(6) < 6 - seed % 2)
    mu = linear.on_policy_distribution(mdp, policy, limit)
    assert mu == pytest.approx(visits / visits.sum(), abs=1e-9)

    # The fixed point is within 1 / (1 - gamma) of the best, when mu is stationary (9.14).
    v, basis = policy_values(mdp, policy, 0.9), linear.span(rng.normal(size=(6, 2)), mu)
    best = linear.root_error(linear.projection(basis, mu, v), v, mu)
    fixed = linear.root_error(linear.td_fixed_point(mdp, policy, 0.9, basis, mu), v, mu)
    assert best <= fixed + 1e-9
    assert limit < 20_000 or fixed <= best / (1 - 0.9)


def test_learning_ends_at_the_exact_lines():
    keys = {"env": "random_walk19", "features": "groups", "features.groups": 4, "seeds": 4}
    result = rlbench.sweep(algo="lstd", episodes=20_000, record_every=10_000, **keys)
    lines = result.truth.set_index(["metric", "label"]).value
    for metric in ("weighted_rms", "rms"):
        fixed, best = (lines[metric, label] for label in ("TD(0) fixed point", "best reachable"))
        assert result.runs[f"final_{metric}"].mean() == pytest.approx(fixed, rel=0.03)
        assert (result.runs[f"final_{metric}"] > best).all()


def test_a_step_budget_measures_the_values_that_stood_at_each_point(tmp_path):
    keys = {"algo": "td0", "steps": 60, "record_every": 7}
    features = one_hot(tmp_path, load("random_walk"))
    assert plain(features=features, **keys).history[0, 1] == pytest.approx(
        plain(**keys).history[0, 0]
    )


def test_divergence_is_a_result():
    block = plain(algo="off_policy_td", env="baird", alpha=0.5, steps=2000)
    assert block.status.tolist() == [1]
    assert plain(algo="off_policy_td", env="baird", features="table", steps=200).status[0] == 0


def test_emphasis_carries_over_the_pieces_of_a_stream():
    keys = {"algo": "emphatic_td", "env": "baird", "behavior": "solid", "alpha": 1e-4, "steps": 100}
    whole = plain(max_episode_steps=99, **keys | {"steps": 99, "env.start": "7"}).values
    w, M = np.array([10.0, 1.0]), 1.0
    for _ in range(99):
        w, M = w - 1e-4 * M * 0.01 * (w @ [1, 2]) * np.array([1, 2]), 1 + 0.99 * M
    assert whole[0, 6] == pytest.approx(w @ [1, 2])


def test_updates_are_listed_by_state_and_by_weight():
    keys = {"env": EPISODES, "features": FEATURES, "gamma": 0.9, "alpha": 0.25}
    first = runner(algo="td0", **keys).updates(0)[1]
    assert first[2:] == pytest.approx(("V", "B", None, -1.775, -1.9, 0.125, 0.125 - 0.25 * 1.9 / 2))
    first = runner(algo="td_lambda", **keys).updates(0)[0]
    assert first[2:] == ("w", "1", None, 1.0, 1.0, 0.0, 0.25)


@pytest.mark.parametrize(
    ("method", "weights", "errors"),
    [
        (("off_policy_td", 0.99, 0.01), (114.4337, 6.8500, 335.0012), (581.355, 98.3695)),
        (("tdc", 0.99, 0.005, 0.05), (2.1353, 6.6281, -2.3380), (1.93546, 0.007379)),
        (("emphatic_td", 0.99, 0.03), (1.6923, 6.7692, -3.3846), (0, 0)),
    ],
)
def test_bairds_expected_updates(method, weights, errors):
    last = find_experiment("baird").module["expected_path"](*method).iloc[-1]
    assert list(last[["weight_1", "weight_7", "weight_8"]]) == pytest.approx(weights, abs=6e-5)
    assert list(last[["weighted_rms", "root_pbe"]]) == pytest.approx(errors, rel=1e-4, abs=1e-11)


@pytest.mark.parametrize("budget", [{"episodes": 11}, {"steps": 100}])
def test_lstd_is_solved_wherever_it_is_measured(budget):
    keys = {"algo": "lstd", "features": "polynomial", "features.order": 1} | budget
    thinned = runner(record_every=4, **keys)
    whole = plain(record_every=1, **keys).history[0][:, thinned.layout.points]
    assert thinned.run_plain(np.arange(1)).history[0] == pytest.approx(whole, abs=1e-7)
