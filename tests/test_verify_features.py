"""`verify` on linear methods. The solutions are model-written, and their faults model-labelled."""

from pathlib import Path

import pytest
import student_solutions
from linear_solutions import SOLUTIONS
from test_verify import EPISODES, in_this_process, names  # noqa: F401

import rlbench
from rlbench.cli.main import main
from rlbench.verification.linear_variants import LINEAR_VARIANTS

FEATURES = EPISODES.with_name("features.csv")
STEP, MOVE = "alpha * delta * x", "w += alpha * rho * (delta * x - gamma * x2 * (x @ U))"
SECOND, SOLVE = "U += beta * rho * (delta - U @ x) * x", "weights(V)[:] = np.linalg.pinv(A) @ b"
FULL, AGAIN = "full gradient in place of the semi-gradient", "value recomputed during the update"

# solution, text, its replacement, and what that must be called
# fmt: off
SPOILED = [
    ("td", STEP, "alpha * delta", "feature left out of the gradient"),
    ("td", STEP, "alpha * (target - V[s]) * x", AGAIN),
    ("td", STEP, "alpha * (rewards[t] + g * V[s2] - V[s]) * x", AGAIN),
    ("td", STEP, f"{STEP} * x", "feature applied twice"),
    ("td", "features(V, s)", "features(V, s2)", "next state updated"),
    ("td", "features(V, s)", "[(s, 1)]", "weights indexed by state"),
    ("td", "g * V[s2]", "gamma * V[s2]", "no terminal case"),
    ("td_dense", "w @ x) * x", "w @ x) * (x - discount * x2)", FULL),
    ("td_dense", "w @ x) * x", "w @ x) * x / (x @ x)", "step divided among the features"),
    ("td_dense", "w @ x) * x", "w @ x) * (x if len(w) == 5 and x.sum() == 1 == x.max() else 1)",
     "every weight moves alike"),
    ("td_dense", "x[i] = value", "x[i] = 1", "features taken to be 1"),
    ("mc_backward", "@ x) * x", "@ x)", "feature left out of the gradient"),
    ("td_lambda", "Z[i] += x", "Z[i] += 1", "traces add 1 in place of x"),
    ("td_lambda", "features(V, s)", "[(s, 1)]", "traces kept by state"),
    ("td_lambda", "Z *= gamma * lam", "for i, x in features(V, s): Z[i] *= gamma * lam",
     "only the current trace decays"),
    ("td_lambda", "Z[i] += x", "Z[i] = 1", "replacing in place of accumulating traces"),
    ("td_lambda_by_state", "E[s] += 1", "E[s] = 1", "traces kept by state"),
    ("true_online", " - alpha * gamma * lam * (z @ x)", "", "dutch term missing"),
    ("true_online", "(z @ x)", "z * x", "wrong dutch term"),
    ("true_online", " - alpha * (v - v_old) * x", "", "true online correction missing"),
    ("true_online", "z - alpha", "z + alpha", "correction's sign flipped"),
    ("true_online", "v_old = v2", "v_old = v", "wrong V_old"),
    ("true_online_sarsa", "(1 - gamma * lam * np", "(1 - np", "wrong dutch term"),
    ("lstd", "    A, b = kept[\"A\"], kept[\"b\"]",
     "    A, b = kept.values(); kept.update(A=0, b=0)",
     "equations restart with each episode"),
    ("lstd", "pinv(A)", "pinv(A.T)", "A transposed"),
    ("lstd", "x - gamma", "x + gamma", "next features added"),
    ("lstd_book", "gamma * x2", "x2", "missing gamma"),
    ("tdc", " - gamma * x2 * (x @ U)", "", "gradient correction missing"),
    ("tdc", "x2 * (x @ U)", "x * (x @ U)", "wrong gradient correction"),
    ("tdc", "(delta * x -", "(x @ U * x -", "GTD2 in place of TDC"),
    ("tdc", f"{MOVE}\n        {SECOND}", f"{SECOND}\n        {MOVE}",
     "second weights updated first"),
    ("tdc", "(delta - U", "(r + gamma * w @ x2 - w @ x - U",
     "error recomputed for the second weights"),
    ("tdc", "beta * rho", "beta", "no ratio for the second weights"),
    ("tdc", "w = weights(V)", "w, U = weights(V), 0 * U",
     "second weights restart with each episode"),
    ("tdc", "w = weights(V)", "w, alpha, beta = weights(V), beta, alpha", "alpha and beta swapped"),
    ("emphatic", "alpha * M", "alpha", "no emphasis"),
    ("emphatic", "M, last = 0, 0", "global M, last", "emphasis not reset"),
    ("emphatic", "M, last = 0, 0", "M, last = 1, 1", "emphasis starts too high"),
    ("emphatic", "last * M", "rho * M", "emphasis uses the current ratio"),
    ("emphatic", "last * M", "M", "emphasis without the ratio"),
    ("emphatic", "gamma * last", "last", "emphasis not discounted"),
    ("q", STEP, "alpha * delta", "feature left out of the gradient"),
    ("q", "gamma * Q[s2].max()", "Q[s2].max()", "missing gamma"),
    ("sarsa_lambda", "z + x", "z + x - gamma * x2", FULL),
    ("sarsa_lambda", "z + x", "z + (x != 0)", "traces add 1 in place of x"),
]
# fmt: on


@pytest.fixture
def solution(tmp_path, monkeypatch):
    """Writes one, with a change, and gives the keys that verify it."""
    monkeypatch.chdir(tmp_path)

    def write(name, old="", new=""):
        method, code = (
            SOLUTIONS.get(name) or student_solutions.SOLUTIONS[name.removeprefix("table_")]
        )
        assert old in code
        Path("mine.py").write_text(
            f"{student_solutions.IMPORTS}M = last = 0\n{code.replace(old, new)}"
        )
        keys = dict(word.split("=") for word in f"against={method}".split())
        return {"algo": "mine.py:learn", **keys}

    return write


@pytest.mark.parametrize("name", SOLUTIONS)
def test_a_right_solution_passes_on_features(solution, name):
    result = rlbench.verify(**solution(name), strict=True)
    assert result and result.on_features > 50, result
    assert bool(result.notes) == (name in ("td_falling", "mc_backward", "lstd", "lstd_book"))


@pytest.mark.parametrize(("name", "old", "new", "mistake"), SPOILED, ids=lambda text: text[:24])
def test_a_mistake_is_named_and_shown_on_a_weight(solution, name, old, new, mistake):
    keys = {"trace": "replacing"} if name == "td_lambda_by_state" else {}
    result = rlbench.verify(**solution(name, old, new), **keys)
    assert not result and names(result) == mistake and result.difference.table == "w", result


def test_every_known_mistake_has_a_test():
    known = {variant.name for variant in LINEAR_VARIANTS if not variant.is_fair}
    assert known - {case[3] for case in SPOILED} == {
        "no importance ratio",
        "terminal value set to 0",
    }


@pytest.mark.parametrize(
    ("name", "old", "new", "keys", "note"),
    [
        ("td_lambda", "Z[i] += x", "Z[i] = 1", {"against": None}, "replacing traces"),
        ("sarsa_lambda", "gamma * lam * z + x", "np.where(x.any(1)[:, None], x, gamma * lam * z)",
         {"trace": "clearing"}, ""),
        ("tdc", "rho * (delta - U", "(rho * delta - U", {"against": None}, "rho on both terms"),
        ("lstd", "pinv(A)", "inv(A + 0.5 * np.eye(len(b)))", {"against": None}, "against=lstd"),
        ("lstd", SOLVE, f"if np.linalg.matrix_rank(A) == len(b): {SOLVE}", {}, "has an inverse"),
    ],
)  # fmt: skip
def test_another_convention_passes(solution, name, old, new, keys, note):
    result = rlbench.verify(**solution(name, old, new) | keys)
    assert result and note in " ".join(result.notes), result


def test_an_unknown_mistake_on_features_leaves_the_guess_to_the_tables(solution):
    result = rlbench.verify(solution("emphatic", "w @ x) * x", "w @ x) * abs(x)")["algo"])
    assert (result.against, result.difference.table) == ("emphatic_td", "w")
    assert "-1 times as far" in result.notes[0] and not result.mistakes


def test_clearing_traces_must_clear(solution):
    keys = solution("sarsa_lambda", "gamma * lam * z + x", "np.where(x, x, gamma * lam * z)")
    assert names(rlbench.verify(**keys, trace="clearing")) == "other actions' traces kept"


def test_the_command_shows_the_first_wrong_weight_of_an_exercise(solution, capsys):
    keys = solution("td", STEP, f"{STEP} * x") | {"env": EPISODES, "features": FEATURES}
    keys |= {"alpha": 0.5, "gamma": 0.9, "features.weights": "[1,2]"}
    assert main(["verify", *(f"{key}={value}" for key, value in keys.items())]) == 1
    shown = capsys.readouterr().out
    assert "x(B) = [0.5, 0.5]" in shown and "episode 1, step 1, w[0]" in shown
    # Step 0 moves w[0] to 1.675, so step 1 has delta = -2 + 0.9 * 1.675 - 1.8375 = -2.33.
    assert "expected  1.0925" in shown and "got       1.38375" in shown


@pytest.mark.parametrize("features", ["fourier", lambda s: [1, s / 3]], ids=["name", "function"])
def test_a_tabular_function_is_tried_on_the_features_given(solution, features):
    assert not rlbench.verify(**solution("table_td")).on_features
    assert rlbench.verify(**solution("table_td"), features=features).on_features == 70
    # Right on a table, but a terminal state shares its weights with others.
    result = rlbench.verify(**solution("table_td_blend"), features=features)
    assert names(result) == "terminal value set to 0"


def test_a_method_that_it_does_not_know_is_not_taken_for_another(solution):
    solution("q", "def learn", "def dyna_q")
    with pytest.raises(rlbench.InputError, match="seems to be dyna_q"):
        rlbench.verify("mine.py:dyna_q")


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("against=batch_td features=tiles", "batch_td does not take features"),
        (f"against=td0 features={FEATURES}", "verify's states are A, B, C, D"),
        ("against=td0 features=tiels", "Did you mean tiles?"),
        ("against=td0 features=groups features.groups=6000", "verify takes 5,000"),
        ("against=q_lambda", "against=q_lambda is no tabular method that verify knows"),
        ("against=value_iteration", "no tabular method that verify knows"),
    ],
)
def test_bad_input_is_refused(solution, capsys, overrides, expected):
    solution("td")
    assert main(["verify", "mine.py", *overrides.split()]) == 2
    assert expected in capsys.readouterr().err
