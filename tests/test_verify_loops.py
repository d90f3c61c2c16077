"""`verify` judges a whole training loop as well as it judges a function of one episode."""

from pathlib import Path

import pytest
from student_loops import IMPORTS, LOOPS

import rlbench

EPISODES = Path(__file__).parent / "data" / "episodes.csv"
ZEROS = "np.zeros(env.action_space.n)"


@pytest.fixture
def verify(tmp_path, monkeypatch):
    """Verifies a loop after each pair of changes, from a file with no function named."""
    monkeypatch.chdir(tmp_path)

    def run(name, *changes, **keys):
        method, code = LOOPS[name]
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in code
            code = code.replace(old, new)
        Path("hw.py").write_text(IMPORTS + code)
        return rlbench.verify("hw.py", **{"against": method} | keys)

    return run


# fmt: off
@pytest.mark.parametrize(
    ("name", "changes", "remark"),
    [
        ("array", ("terminated or truncated\n", "terminated\n"), "time limit ignored"),
        ("array", ("alpha * (", "alpha * (1 - k // (episodes // 100) / 200) * ("),
         "follows a schedule"),
        ("array", ("(Q[s], epsilon)", "(Q[s], max(epsilon, 0.9995**k))"), "epsilon decays"),
        ("dict", ("5000", "100", ZEROS, "np.random.rand(3)", "factor * ",
                  "factor * (not terminated) * "), "a time limit of its own"),
        ("slide", (), "fixed number of actions"),
        ("agent", (), "epsilon in the target"),
        ("double", (), "follows a schedule"),
        ("mc", (), ""),
        ("mc", ("            V[s] = sum(returns[s]) / len(returns[s])\n", "",
                "return V", "return {s: np.mean(G) for s, G in returns.items()}"), ""),
        ("td", ("env.reset()", "env.reset(seed=0)"), "the environment is reseeded"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_right_loop_passes(verify, name, changes, remark):
    result = verify(name, *changes)
    assert result and result.episodes > 50 and result.choice != "not judged", result
    assert remark in str(result) if remark else not (result.notes or result.warnings), result


@pytest.mark.parametrize(
    ("name", "changes", "mistake"),
    [
        ("array", ("np.zeros", "np.ones", " * (not terminated)", ""), "no terminal case"),
        ("array", ("    return Q", "        return Q"), "wrong number of episodes"),
        ("array", ("        while", "        random.seed(1); epsilon *= 0.99\n        while"),
         "reseeding"),
        ("array", ("while not done:", "for _ in range(200):\n            if done: break"),
         "episode cut short"),
        ("slide", ("np.argmax(q", "np.argmin(q"), "min in place of max"),
        ("double", ("Q[1 - i, s2,", "Q[i, s2,"), "a table judges its own choice"),
        ("mc", ("policy(s)", "env.action_space.sample()"), "policy not followed"),
        ("td", ("V = V +", "W = V +", "range(episodes)", "range(1, episodes)"),
         "the table never changes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named(verify, name, changes, mistake):
    result = verify(name, *changes)
    assert not result and [each.name for each in result.mistakes] == [mistake], result
# fmt: on


def test_the_first_wrong_update_and_its_target_are_shown(verify):
    result = verify("td", "gamma * V", "gamma**2 * V")
    assert result.difference[:5] == (1, 0, "V", "A", None)
    assert result.difference[5:] == pytest.approx((0.5, 5.45, 2.975, 0.25 + (5 + 0.81 / 2) / 2))
    assert "the target r + 0.81 V[s_next]." in " ".join(result.notes)
    assert "target there was 5.405, and the right one is 5.45" in result.notes[0]


def test_an_error_points_at_its_line(verify):
    result = verify("array", "truncated, _ =", "truncated =")
    assert not result and "hw.py, line 16" in result.error and "Gymnasium gives" in result.error


def test_what_it_does_after_training_counts(verify):
    assert "NameError" in verify("td", "return V", "return W").error
    assert verify("td", "    return V", "    V /= 2\n    return V").difference


def test_the_method_is_guessed_and_an_exercise_is_followed(verify):
    result = verify("td", against=None, env=EPISODES)
    assert result.against == "td0" and "on all the episodes of" in str(result)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("Q.argmax(axis=1)", "it returns a policy, and no table"),
        ("type('Model', (), {'predict': print})()", "it returns a Model, and no table"),
        ("Q.max(axis=1)", "returns the table of a prediction method"),
    ],
)
def test_a_loop_without_its_table_is_refused(verify, returned, message):
    with pytest.raises(rlbench.InputError, match=message):
        verify("array", "Q, returns\n", f"{returned}\n")
