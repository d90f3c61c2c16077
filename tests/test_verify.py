"""`verify` passes right code in any style, and names what is wrong with the rest."""

from pathlib import Path

import pytest
from student_solutions import IMPORTS, SOLUTIONS

import rlbench
from rlbench.cli.main import main
from rlbench.configure.compose import Composer
from rlbench.families.tabular import FAMILY
from rlbench.families.tabular.algorithm import builtin
from rlbench.verification.isolation import Outcome
from rlbench.verification.variants import VARIANTS
from rlbench.workflows import verify as workflow

EPISODES = Path(__file__).parent / "data" / "episodes.csv"
NODES = [Composer().compose(("algo", name))["algo"] for name in Composer().choices("algo")]
UPDATE = "V[s] += alpha * (target - V[s])"
FIRST = "if s not in states[:t]"
TIES = "np.random.choice(np.flatnonzero(Q[s] == Q[s].max()))"

START, COIN = "s, done = env.reset(), False", "np.random.rand() < epsilon"
WARNINGS = ("truncation as termination", "time limit ignored", "biased ties")
# The key that rules out another textbook's reading.
INSISTING = {
    "dutch in place of accumulating traces": {"trace": "accumulating"},
}

# solution, text, its replacement, and what that must be called
# fmt: off
SPOILED = [
    ("td", "gamma * ", "", "missing gamma"),
    ("td", "r if done else ", "", "no terminal case"),
    ("td", "terminated and ", "", "truncation as termination"),
    ("td", "terminated and", "not terminated and", "terminal case inverted"),
    ("td", " and t == T - 1", "", "every step taken as terminal"),
    ("td", "range(T)", "range(T - 1)", "last step skipped"),
    ("td", "r if done else r + gamma * V[s2]", "gamma * (r + (0 if done else V[s2]))",
     "reward discounted too"),
    ("td", "rewards[t],", "-rewards[t],", "reward's sign flipped"),
    ("td", "target - V[s]", "V[s] - target", "error's sign flipped"),
    ("td", "(target - V[s])", "target", "estimate not subtracted"),
    ("td", "+=", "=", "= in place of +="),
    ("td", "(target - V[s])", "target - V[s]", "misplaced parenthesis"),
    ("td", "alpha * ", "", "missing alpha"),
    ("td", "alpha * ", "0.05 * ", "alpha fixed at 0.05"),
    ("td", "    T =", "    alpha, gamma = gamma, alpha\n    T =", "alpha and gamma swapped"),
    ("td", "V[s2]", "V[s]", "bootstrap from the same state"),
    ("td", "r if done else r + gamma * V[s2]", "r", "no bootstrap"),
    ("td", UPDATE, UPDATE.replace("[s]", "[s2]"), "next state updated"),
    ("td", "    T =", "    V = V.copy()\n    T =", "the table never changes"),
    ("td", "range(T)", "reversed(range(T))", "steps in reverse order"),
    ("td_blend", "(1 - lr) * values[s] + lr", "lr * values[s] + (1 - lr)",
     "alpha and 1 - alpha swapped"),
    ("td_buffer", "new[states[t + 1]]", "V[states[t + 1]]", "updates held back"),
    ("td_buffer", "gamma * ", "", "missing gamma"),
    ("mc", "        V[states[t]] +=", "        if states[t] in states[:t]: continue\n"
     "        V[states[t]] +=", "first visit in place of every visit"),
    ("mc", "(Gs[t] -", "(G -", "one return for every state"),
    ("mc", "reversed(range(T))", "range(T)", "return summed forward"),
    ("mc", "Gs[t] = G", "Gs[t] = G * gamma**t", "discounting from the episode's start"),
    ("mc", "G = rewards[t] + gamma * G\n        Gs[t] = G", "Gs[t], G = G, rewards[t] + gamma * G",
     "return off by one"),
    ("mc", "0.0 if terminated else V[states[-1]]", "0.0", "truncation as termination"),
    ("mc_book", FIRST, "if True", "every visit in place of first visit"),
    ("mc_book", FIRST, "if s not in seen", "last visit in place of first visit"),
    ("mc_book", FIRST, "if N[s] == 0 and s not in states[:t]", "visits never forgotten"),
    ("glie", "N, gamma):", "gamma):\n    N = 0 * Q", "counts restart with each episode"),
    ("mc_lists", '== "every"', '== "first"', "first visit and every visit swapped"),
    ("mc_lists", "gamma, visit", "alpha, gamma, visit", "a mean in place of a constant step"),
    ("mc_backward", "gamma * ", "", "missing gamma"),
    ("mc_vectorised", "0 if terminated else ", "", "no terminal case"),
    ("nstep", "tau + n", "tau + n + 1", "one step too many"),
    ("nstep", "tau + n", "tau + n - 1", "one step too few"),
    ("nstep", "gamma ** (end - tau)", "gamma", "bootstrap discounted once"),
    ("nstep", "(end - tau)", "n", "gamma**n near a time limit"),
    ("nstep", "gamma ** (k - tau) * ", "", "rewards not discounted"),
    ("nstep", "range(T)", "range(T - n + 1)", "last states never updated"),
    ("lambda_return", "    T =", "    lambda_ = 1 - lambda_\n    T =",
     "lambda and 1 - lambda swapped"),
    ("td_lambda", "    E[:] = 0\n", "", "traces not cleared"),
    ("td_lambda", "+= 1", "= 1", "replacing in place of accumulating traces"),
    ("td_lambda", "+= 1", "+= 1 - alpha * E[states[t]]", "dutch in place of accumulating traces"),
    ("td_lambda", "gamma * lam", "lam", "traces decay without gamma"),
    ("td_lambda", "gamma * lam", "gamma", "missing lambda"),
    ("td_lambda", "gamma * lam", "1", "traces never decay"),
    ("td_lambda", "gamma * V", "V", "missing gamma"),
    ("td_lambda", " and t == len(rewards) - 1", "", "every step taken as terminal"),
    ("td_lambda", "V += alpha * delta * E\n        E *= gamma * lam",
     "E *= gamma * lam\n        V += alpha * delta * E", "traces decay too early"),
    ("true_online", "0 if terminated and t == len(rewards) - 1 else ", "", "no terminal case"),
    ("batch_td", "terminated and ", "", "truncation as termination"),
    ("off_mc", "ratio[t:].prod()", "ratio[t]", "ratio over the wrong steps"),
    ("off_mc", "ratio[t:]", "ratio", "ratio over the wrong steps"),
    ("off_mc", "ratio[t:].prod()", "1", "no importance ratio"),
    ("off_mc", " / behavior[states[:-1], actions]", "", "ratio not divided by the behavior"),
    ("off_td", "policy[s, a] / behavior[s, a]", "behavior[s, a] / policy[s, a]",
     "inverted importance ratio"),
    ("sarsa", "Q[s2, a2]", "Q[s2].max()", "Q-learning in place of SARSA"),
    ("sarsa", "Q[s2, a2]", "Q[s2, a]", "old action in the target"),
    ("sarsa", "s2, a2\n", "s2, env.epsilon_greedy(Q, s2)\n", "next action not the one taken"),
    ("sarsa", "s, a = s2, a2", "a = a2", "state never advances"),
    ("sarsa", "            Q[s, a] += alpha * (r - Q[s, a])\n", "", "terminal step skipped"),
    ("sarsa", "if terminated:", "if terminated or truncated:", "truncation as termination"),
    ("sarsa", "if truncated:", "if False:", "time limit ignored"),
    ("sarsa", "greedy(Q, s2)", "greedy(Q, s)", "next action chosen in the old state"),
    ("sarsa", "epsilon_greedy", "greedy", "no exploration"),
    ("sarsa_own_choice", " * (1 - terminated)", "", "no terminal case"),
    ("sarsa_own_choice", TIES, "Q[s].argmax()", "biased ties"),
    ("sarsa_own_choice", TIES, f"{TIES} if np.ptp(Q[s]) == 0 else Q[s].argmax()", "biased ties"),
    ("sarsa_own_choice", TIES, "max(range(3), key=lambda a: (Q[s, a], random.random() + a / 3))",
     "biased ties"),
    ("sarsa_own_choice", "< epsilon", "> epsilon", "epsilon inverted"),
    ("sarsa_own_choice", "Q[s].max()", "Q[s].min()", "argmin in place of argmax"),
    ("sarsa_own_choice", "np.random.randint(Q.shape[1])",
     "(choose(Q, s, 0) + np.random.randint(1, 3)) % 3", "exploration skips the greedy action"),
    ("nstep_sarsa", "gamma ** (end - tau)", "gamma", "bootstrap discounted once"),
    ("nstep_sarsa", " or not terminated", "", "truncation as termination"),
    ("q", "np.max", "np.argmax", "argmax in place of max"),
    ("q", "np.max", "np.min", "min in place of max"),
    ("q", "np.max(Q[s2])", "np.max(Q)", "max over the whole table"),
    ("q", "np.max(Q[s2])", "np.max(Q[s])", "bootstrap from the same state"),
    ("q", "np.max(Q[s2])", "expected_value(Q, s2, env)", "Expected SARSA in place of Q-learning"),
    ("q", "s, done = s2, ", "done = ", "state never advances; next action chosen in the old state"),
    ("q", "r if terminated else r + gamma * ", "r + ", "missing gamma; no terminal case"),
    ("expected", "p @ Q[s2]", "Q[s2].mean()", "plain mean in place of the expectation"),
    ("expected", "+= 1 - epsilon", "= 1 - epsilon", "wrong epsilon-greedy probabilities"),
    ("off_sarsa", "np.random.choice(Q.shape[1], p=policy[s2])", "policy[s2].argmax()",
     "likeliest action in place of a drawn one"),
    ("double", "B[s2,", "A[s2,", "a table judges its own choice"),
    ("double", "A[s2].argmax", "B[s2].argmax", "the other table picks the action"),
    ("double", "alpha * (", "step_size(alpha, s, a) * (", "one count for both tables"),
    ("double", "> 0.5", "> 5", "only one table learns"),
    ("double", "r if terminated else ", "", "no terminal case"),
    ("sarsa_lambda", "    E.fill(0)\n", "", "traces not cleared"),
    ("sarsa_lambda", '1 if trace == "replacing" else E[s, a] + 1', "1; E[s] = 0; E[s, a] = 1",
     "other actions' traces cleared"),
    ("sarsa_lambda", '1 if trace == "replacing" else ', "",
     "accumulating in place of replacing traces"),
    ("q", "        target =", "        r = int(r)\n        target =", "rewards made whole numbers"),
    ("td", "rewards[t],", "round(rewards[t]),", "rewards made whole numbers"),
    ("td", "rewards[t],", "np.sign(rewards[t]),", "rewards clipped"),
    ("td", UPDATE, "V[s] = int(V[s] + alpha * (target - V[s]))", "a table of whole numbers"),
    ("q", "        target =", "        if truncated: break\n        target =",
     "step at a time limit skipped"),
    ("q", "np.max(Q[s2])", "max(0, *Q[s2])", "max never below 0"),
    ("q", "while not done:", "for _ in range(1000):\n        if done: break", "episode cut short"),
    ("td", "range(T)", "range(min(T, 500))", "long episodes go wrong"),
    ("glie", "steps[::-1]", "steps[-200:][::-1]", "long episodes go wrong"),
    ("q", "np.max(Q[s2])", "max(-999, *Q[s2])", "large values or late episodes go wrong"),
    ("td", UPDATE, f"{UPDATE}; V[s] = min(V[s], 100)", "large values or late episodes go wrong"),
    ("q_own_choice", COIN, "np.random.randn() < epsilon", "wrong rate of exploration"),
    ("q_own_choice", COIN, "np.random.rand() < 0.5", "wrong rate of exploration"),
    ("q_own_choice", "Q[s] == Q[s].max()", "Q[s].round(2) == Q[s].round(2).max()",
     "wrong rate of exploration"),
    ("double", "A[s2].argmax", "A[s].argmax", "next action chosen in the old state"),
    ("double", "random.random()", "(coin := locals().get('coin') or random.random())",
     "one table learns for a whole episode"),
    ("double", "Q1 + Q2, s", "Q1, s", "acts on one table"),
    ("td_lambda", "V += alpha * delta * E", "V[states[t]] += alpha * delta * E[states[t]]",
     "only the current entry updated"),
    ("q_own_choice", START, f"{START}; np.random.seed(42)", "reseeding"),
    ("q_own_choice", COIN, "coin < epsilon", "one coin for a whole episode"),
    ("q_own_choice", "Q[s] == Q[s].max()", "(Q[s] == max(0, *Q[s])) | (Q[s].max() < 0)",
     "greedy choice fails on negative values"),
    ("q_own_choice", COIN, f"t > 0 and {COIN}", "first action chosen differently"),
    ("q_own_choice", COIN, f"{COIN} * 0.99**t", "exploration changes within an episode"),
    ("q_own_choice", COIN, f"{COIN} / 2", "wrong rate of exploration"),
    ("q_own_choice", COIN, "True", "never greedy"),
    ("q_own_choice", "np.random.randint(Q.shape[1])", "int(3 * coin)", "uneven exploration"),
    ("q_own_choice", COIN, f"{COIN} or (Q[s] == Q[s].max()).sum() > 1",
     "ties lead to worse actions"),
    ("glie", "0 if terminated else Q[s, env.epsilon_greedy(Q, s)]", "0",
     "truncation as termination"),
]
# fmt: on


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Forking would add a third to the time. test_verify_many.py covers it."""
    monkeypatch.setattr(workflow, "run_apart", lambda calls, *_: [Outcome(calls[0]())])


@pytest.fixture
def solution(tmp_path, monkeypatch):
    """Writes one, with a change, and gives the keys that verify it."""
    monkeypatch.chdir(tmp_path)

    def write(name, old="", new="", file="mine.py"):
        method, code = SOLUTIONS[name]
        assert old in code
        Path(file).write_text(IMPORTS + code.replace(old, new))
        keys = dict(word.split("=") for word in f"against={method}".split())
        return {"algo": f"{file}:learn", **keys}

    return write


def names(result):
    return "; ".join(mistake.name for mistake in result.mistakes)


@pytest.mark.parametrize("name", SOLUTIONS)
def test_a_right_solution_passes(solution, name):
    result = rlbench.verify(**solution(name))
    assert result, result
    assert result.episodes > 50
    assert bool(result.notes) == (name in ("mc_backward", "lambda_return", "off_td"))


@pytest.mark.parametrize(
    "node",
    [n for n in NODES if n["kind"] in FAMILY.kinds and n.get("verifiable", True)],
    ids=lambda n: n["name"],
)
def test_every_built_in_passes_against_itself(node):
    result = rlbench.verify(builtin(node["kind"], node["function"]).function, node["name"])
    assert result and not result.notes, result


@pytest.mark.parametrize(("name", "old", "new", "mistake"), SPOILED, ids=lambda text: text[:24])
def test_a_mistake_is_named(solution, name, old, new, mistake):
    keys = INSISTING.get(mistake, {}) | {"strict": mistake in WARNINGS}
    result = rlbench.verify(**solution(name, old, new), **keys)
    assert not result and names(result) == mistake, result


@pytest.mark.parametrize(
    ("name", "old", "new", "verdicts", "consequence"),
    [
        ("q_own_choice", TIES, "Q[s].argmax()", ("passed", "warning"), "slower to find a reward"),
        ("q", "r if terminated", "r if terminated or truncated", ("warning", "passed"), "toward 0"),
        ("q", "terminated or truncated", "terminated", ("warning", "passed"), "may never stop"),
        ("mc", "    T =", "    if not terminated: return\n    T =", ("warning", ""), "favour"),
    ],
)
def test_a_warning_passes_with_its_consequence(solution, name, old, new, verdicts, consequence):
    result = rlbench.verify(**solution(name, old, new))
    assert result and (result.updates, result.choice) == verdicts, result
    assert consequence in result.warnings[0].advice and "Warning:" in str(result)


TRACE = 'E[s, a] = 1 if trace == "replacing" else E[s, a] + 1'


@pytest.mark.parametrize(
    ("name", "changes", "convention"),
    [
        ("td_lambda", {"+= 1": "+= 1 - alpha * E[states[t]]"}, "dutch traces"),
        ("sarsa_lambda", {", trace": "", TRACE: "E[s] = 0; E[s, a] = 1"}, "other actions"),
        ("sarsa_lambda", {"E, alpha": "E, N", "Q += alpha": "N[s, a] += 1; Q += 1 / N[s, a]"},
         "just visited"),
        ("sarsa_lambda", {"E, alpha": "E, N", "Q += alpha": "N[s, a] += 1; Q += 1 / N.clip(1)"},
         "Easy21"),
        ("q", {"alpha, ": "N, ", "Q[s, a] += alpha": "N[s, a] += 1; Q[s, a] += N[s, a] ** -0.7"},
         "step size follows a schedule"),
        ("q", {"alpha, gamma)": "N)", "alpha *": "0.3 *", "gamma *": "0.8 *"}, "own gamma=0.8"),
        ("q_own_choice", {"def": "k = []\ndef", START: f"{START}; k.append(0); epsilon /= len(k)"},
         "epsilon decays"),
        ("expected", {"def": "k = []\ndef", START: f"{START}; k.append(0); epsilon *= 0.9**len(k)"},
         "epsilon in the target"),
        ("q_own_choice", {", epsilon": "", COIN: "False", TIES: "np.argmax(np.random.gumbel(size=3)"
         " + np.log(np.exp(9 * Q[s] / (1 + abs(Q[s]).max()))))"}, "softmax"),
    ],
)  # fmt: skip
def test_another_convention_passes_with_a_note(solution, name, changes, convention):
    keys = solution(name)
    code = Path("mine.py").read_text()
    for old, new in changes.items():
        code = code.replace(old, new)
    Path("mine.py").write_text(code)
    result = rlbench.verify(keys["algo"], keys["against"], strict=True)
    assert result and convention in " ".join(result.notes), result


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("td", "alpha * (", "alpha**2 * ("),
        ("td", "alpha * (", "alpha * 0.9**t * ("),
        ("td", "alpha * (", "alpha * (t < 3) * ("),
        ("td", "(target - V[s])", "np.clip(target - V[s], -10, 10)"),
        ("mc_book", "/ N[s]", "/ (N[s] + 1)"),
        ("mc_book", "/ N[s]", "/ N.sum()"),
    ],
)
def test_a_wrong_step_size_is_no_schedule(solution, name, old, new):
    assert rlbench.verify(**solution(name, old, new)).difference


@pytest.mark.parametrize(
    ("name", "old", "new", "inferred"),
    [
        ("sarsa", "gamma * Q", "gamma - Q", "r - Q[s_next, a_next] + 0.9. The right one is r +"),
        ("mc", "(Gs[t] -", "(Gs[t] + 1 -", "target there was 3.3, and the right one is 2.3"),
        ("td", "rewards[t],", "abs(rewards[t]),", "only when the reward is below 0"),
    ],
)  # fmt: skip
def test_an_unknown_mistake_is_described(solution, name, old, new, inferred):
    result = rlbench.verify(**solution(name, old, new))
    assert not result and inferred in " ".join(result.notes), result


def test_tables_before_env_get_the_working_signature(solution):
    with pytest.raises(rlbench.InputError, match=r"def learn\(Q, env, Q1, Q2, alpha, gamma\)"):
        rlbench.verify(**solution("double", "Q, env, Q1, Q2", "Q1, Q2, env"))


def test_a_cap_on_the_steps_is_no_fault_in_choosing(solution):
    result = rlbench.verify(
        **solution("q", "while not done:", "for _ in range(99):\n        if done: break")
    )
    assert (result.updates, result.choice) == ("failed", "passed") and "99 of its" in str(result)


def test_sarsa_is_not_q_learning(solution):
    result = rlbench.verify(**solution("sarsa") | {"against": "q_learning"})
    assert names(result) == "SARSA in place of Q-learning"


def test_weighted_sampling_is_not_ordinary(solution):
    result = rlbench.verify(**solution("weighted_mc") | {"weighting": "ordinary"})
    assert names(result) == "weighted in place of ordinary sampling"
    result = rlbench.verify(**solution("off_mc") | {"weighting": "weighted"})
    assert names(result) == "ordinary in place of weighted sampling"


def test_a_key_that_the_reference_lacks_keeps_its_default(solution):
    assert rlbench.verify(**solution("td_lambda", "lam):", "lam=0):") | {"against": "td0"})


@pytest.mark.parametrize("env", ["ab", "driving_home"])
def test_the_books_episodes_serve_as_an_exercise(solution, env):
    assert f"on all the episodes of {env}" in str(rlbench.verify(**solution("mc"), env=env))
    wrong = rlbench.verify(**solution("mc") | {"against": "td0"}, env=env, init=1)
    assert env in wrong.where and wrong.difference.episode == 1


def test_every_known_mistake_has_a_test():
    untested = {v.name for v in VARIANTS if not v.is_fair} - {case[3] for case in SPOILED}
    untested -= {"only the current trace decays", "other actions' traces kept"}  # on features
    assert all(name.endswith("sampling") for name in untested), untested


def test_an_unknown_mistake_fails_without_a_name(solution):
    result = rlbench.verify(**solution("td", "gamma * V", "gamma**2 * V"))
    assert not result and not result.mistakes and "No known mistake" in str(result)


def test_the_command_shows_the_first_wrong_update_of_an_exercise(solution, capsys):
    keys = solution("sarsa", "Q[s2, a2]", "Q[s2].max()")
    keys |= {"env": EPISODES, "alpha": 0.5, "gamma": 0.9, "init": 1}
    assert main(["verify", *(f"{key}={value}" for key, value in keys.items())]) == 1
    assert "Q-learning in place of SARSA" in capsys.readouterr().out
    # The next action, left in A, is still worth 1, while right has risen to 1.45.
    found = rlbench.verify(**keys).difference
    assert found[:5] == (1, 1, "Q", "B", "left")
    assert found[5:] == pytest.approx((1, -2 + 0.9, -0.05, 1 + 0.5 * (-2 + 0.9 * 1.45 - 1)))


def test_a_right_function_exits_with_0(solution, capsys):
    solution("td")
    assert main(["verify", "algo=mine.py:learn", "against=td0", f"env={EPISODES}"]) == 0
    assert "agrees with td0 on all the episodes of" in capsys.readouterr().out


def test_a_missing_and_a_needless_update_are_shown(solution):
    extra = rlbench.verify(**solution("mc") | {"visit": "first"}).difference
    assert (extra.episode, extra.step, extra.state) == (3, 2, "A")
    assert extra.expected == extra.before != extra.got
    missing = rlbench.verify(**solution("td", "range(T)", "range(T - 1)")).difference
    assert (missing.episode, missing.step, missing.state, missing.got) == (1, 1, "B", 1)


def test_a_mistake_that_the_exercise_hides_is_still_found(solution):
    result = rlbench.verify(**solution("td", "terminated and ", ""), env=EPISODES, strict=True)
    assert names(result) == "truncation as termination" and "agrees with td0 on" in str(result)


def test_its_own_choices_cannot_follow_a_log(solution):
    result = rlbench.verify(**solution("sarsa_own_choice"), env=EPISODES)
    assert result and "could not be checked" in str(result)


def test_an_error_points_at_its_line(solution):
    result = rlbench.verify(**solution("td", "rewards[t]", "rewards[t + 1]"))
    assert not result and "mine.py, line 8" in result.error and "past the end" in result.error


@pytest.mark.parametrize("array", ["rewards", "states"])
def test_an_index_that_wraps_round_is_a_wrong_update(solution, array):
    result = rlbench.verify(**solution("td", f"{array}[t]", f"{array}[t - 1]"))
    assert not result and result.difference and not result.error


@pytest.mark.parametrize(
    ("name", "old", "file", "against", "passes"),
    [
        ("td", "", "mine.py", "td0", True),
        ("mc", "gamma * ", "mine.py", "mc", False),
        ("td_lambda", "", "mine.py", "td_lambda", True),
        ("q", "", "mine.py", "q_learning", True),
        ("q", "", "my_sarsa.py", "sarsa", False),
    ],
)
def test_the_method_is_guessed(solution, name, old, file, against, passes):
    result = rlbench.verify(solution(name, old, "", file)["algo"])
    assert (result.against, result.passed) == (against, passes)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("against=td0", "Name your function"),
        ("algo=mine.py against=tdo", "Did you mean td0?"),
        ("algo=mine.py against=dqn", "no tabular method"),
        ("algo=mine.py against=sarsa", "arguments of a prediction method"),
        ("algo=mine.py", "against= and one of"),
        ("algo=mine.py against=td0 alhpa=1", "Did you mean alpha?"),
        ("algo=mine.py against=td0 alpha=2", "alpha=2 must be"),
        ("algo=mine.py against=td0 alpha=1/N", "step_size"),
        ("algo=mine.py against=td0 init=start.csv", "init=start.csv must be a number"),
        ("algo=mine.py against=td0,mc", "one value"),
        ("algo=mine.py against=td0 env=random_walk", "holds no episodes"),
    ],
)
def test_bad_input_is_refused(solution, capsys, overrides, expected):
    solution("td", "gamma * V", "gamma**2 * V")
    assert main(["verify", *overrides.split()]) == 2
    assert expected in capsys.readouterr().err
