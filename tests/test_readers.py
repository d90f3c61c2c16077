"""MDP, episode, grid and policy files: clean ones, untidy ones and wrong ones."""

import csv
import dataclasses
import io
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import DATA, load, outcomes

from rlbench import exact
from rlbench.envs import files, grid_file, sheet, tables
from rlbench.envs.catalog import config_for
from rlbench.envs.initial_values import initial_values
from rlbench.envs.policies import read_policy, uniform
from rlbench.errors import InputError

MDP = "state,action,next_state,probability,reward,terminated\n"
LOG = "episode,state,action,reward\n"
FULL_LOG = "episode,state,action,reward,next_state,terminated\n"
POLICY = "state,action,probability\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "données (copy 2).CSV"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def contents(sample, path):
    if sample == "policy.csv":
        return read_policy(path, load(DATA / "mdp.csv"))
    if sample == "first_values.csv":
        return initial_values(path, load(DATA / "mdp.csv"), by_action=True)[1]
    return dataclasses.asdict(load(path))


def by_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def quoted(separator):
    return by_line(lambda line: separator.join(f'"{cell}"' for cell in line.split(",")))


ANY_FILE = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n  \n\n"),
    "trailing spaces": by_line(lambda line: line + " "),
}
TABLES = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: quoted(",")(text).replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "\u00a0, "),
    "spaces before quotes": quoted(", "),
    "header case": lambda text: re.sub(
        ".*", lambda m: m[0].upper().replace("_", " "), text, count=1
    ),
    "french flags": lambda text: text.replace("true", "VRAI").replace("false", "FAUX"),
    "false left out": lambda text: text.replace(",false", ""),
    "title": lambda text: 'sep=,\n"Results, of 5\n\n' + text,
    "separator rows": lambda text: text + ",,,\n,,,,,,,,\n",
    "trailing separator": by_line(lambda line: line + ","),
    "extra column": by_line(lambda line: f'note,{line},"this, that"'),
    "column order": by_line(lambda line: ",".join(reversed(line.split(",")))),
    "minus sign": lambda text: text.replace("-", "−"),
    "fractions": lambda text: text.replace("0.5", "1 / 2").replace("0.25", "25%"),
}


@pytest.mark.parametrize(
    ("sample", "change"),
    [("maze.txt", name) for name in ANY_FILE]
    + [
        (sample, name)
        for sample in (
            "mdp.csv",
            "episodes.csv",
            "policy.csv",
            "transitions.csv",
            "first_values.csv",
        )
        for name in ANY_FILE | TABLES
    ],
)
def test_untidy_files_give_the_clean_result(saved, sample, change):
    untidy = (ANY_FILE | TABLES)[change]((DATA / sample).read_text())
    np.testing.assert_equal(contents(sample, saved(untidy)), contents(sample, DATA / sample))


def test_the_format_follows_from_the_contents(saved):
    for sample, config in [("mdp.csv", "mdp"), ("episodes.csv", "episode"), ("maze.txt", "grid")]:
        assert config_for(str(saved((DATA / sample).read_text()))) == f"{config}_file"
    with pytest.raises(InputError, match=r"no file .*mdb.csv. Did you mean mdp.csv\?"):
        config_for(str(DATA / "mdb.csv"))
    with pytest.raises(InputError, match="not a regular file"):
        config_for(DATA)


def test_the_sample_mdp():
    mdp = pickle.loads(pickle.dumps(load(DATA / "mdp.csv")))
    assert mdp.states == ("fresh", "worn", "broken", "sold")
    assert list(mdp.action_counts) == [2, 3, 0, 0]
    v = exact.policy_values(mdp, uniform(mdp), 0.9)
    assert list(v) == pytest.approx([11.714286, 4.333333, 0, 0], abs=5e-7)


def test_outcomes_stay_apart_and_impossible_ones_go(saved):
    rows = "a,x,a,1/3,1,0\nb,y,a,1,0,0\na,x,a,2/3,5,1\na,x,nowhere,0,0,0\n"
    mdp = load(saved(MDP + rows))
    assert outcomes(mdp, "a", "x") == [("a", 1 / 3, 1, False), ("a", 2 / 3, 5, True)]
    assert mdp.action_ids.tolist() == [[0], [1], [-1]]


def test_rounded_probabilities_are_scaled_and_rewards_can_be_noisy(saved):
    mdp = load(saved(MDP.strip() + ",reward_sd\n" + "a,x,a,0.333333,1,true,2\n" * 3))
    assert list(mdp.probability) == pytest.approx([1 / 3] * 3, abs=1e-15)
    assert list(mdp.reward_sd) == [2, 2, 2]


@pytest.mark.parametrize(
    ("separator", "rewards", "expected"),
    [
        (";", ["1,250", "2"], [1.25, 2]),
        (";", ["1.250", "0.5"], [1.25, 0.5]),
        (",", ["1.250", "-1e-3"], [1.25, -0.001]),
        ("\t", ["1,250", "0,5"], [1.25, 0.5]),
        (";", ["1.250", "0,5"], None),
        (";", ["1,250", "0.5"], None),
        (";", ["1.250", "2"], None),
        (",", ['"1,250"', "2"], None),
    ],
)
def test_thousands_are_never_taken_for_decimals(saved, separator, rewards, expected):
    rows = [["episode", "state", "reward"], *(["1", "A", reward] for reward in rewards)]
    path = saved("\n".join(map(separator.join, rows)))
    if expected:
        assert list(load(path).reward) == expected
    else:
        with pytest.raises(InputError, match="thousands separator"):
            load(path)


NAMES = ["=1+1", "<b>", "$x", "NA", "None", "007", "7", "1.0", "é", "a,b", 'say "x"', "a\nb", "end"]
STEPS = st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES), st.floats(-1e9, 1e9))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.lists(STEPS, min_size=1, max_size=5), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_any_episodes_come_back_as_written(saved, episodes, separator):
    text = io.StringIO()
    rows = [(f"run {k}", *step) for k, episode in enumerate(episodes) for step in episode]
    csv.writer(text, delimiter=separator).writerows([LOG.strip().split(","), *rows])
    log = load(saved(text.getvalue()))
    steps = [
        (log.states[s], log.actions[a], r)
        for s, a, r in zip(log.state, log.action, log.reward, strict=True)
    ]
    assert steps == [step for episode in episodes for step in episode]
    assert list(np.diff(log.first_step)) == list(map(len, episodes))
    assert log.terminated.all() and not log.action_counts[log.last_state].any()
    assert len(set(log.states)) == len(log.states)


def test_an_accent_is_one_name_however_it_is_stored(saved):
    mdp = load(saved(MDP + "b,x,b,1,0,1\nus\u00e9,x,use\u0301,1,0,0\n"), start="use\u0301")
    assert mdp.states == ("b", "us\u00e9")
    assert list(mdp.start) == [0, 1]


def test_names_that_differ_by_case_are_kept_with_a_warning(saved, caplog):
    assert load(saved(LOG + "1,A,left,0\n1,B,Left,0\n")).actions == ("left", "Left")
    assert "line 3: 'Left' looks like 'left'" in caplog.text


def test_an_episode_cut_short_ends_in_a_state_that_can_act(saved):
    log = load(saved(FULL_LOG + "1,A,x,1,B,false\n1,B,y,2,C,false\n2,A,x,3,goal,true\n3,B,x,0,,\n"))
    assert [log.states[s] for s in log.last_state] == ["C", "goal", "end"]
    assert list(log.terminated) == [False, True, True]
    assert list(log.action_counts) == [2, 2, 2, 0, 0]


def test_a_log_without_actions_has_one(saved):
    log = load(saved("episode,state,reward\n1,A,1\n1,B,2\n"))
    assert (log.has_actions, list(log.action), list(log.action_counts)) == (
        False,
        [0, 0],
        [1, 1, 0],
    )


def test_walls_block_and_any_goal_will_do(saved):
    grid = load(saved("G#SC\n##..\n###G\n"))
    assert outcomes(grid, "r0c2", "left") == [("r0c2", 1, -1, False)]
    assert outcomes(grid, "r1c3", "up") == [("r0c2", 1, -100, False)]
    assert outcomes(grid, "r1c3", "down") == [("r2c3", 1, -1, True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "is empty"),
        (MDP, "line 1: there are no rows"),
        ("x,y,z\n1,2,3\n", "line 1: expected the header"),
        ("s,a,r\n1,2,3\n", "line 1: the steps need an episode, next_state or done column"),
        (MDP.replace("reward,", ""), "line 1: there is no reward column"),
        ("episode,state,reward,reward\n", "line 1: there are two columns named reward"),
        ("episode,state,reward,terminatd\n", "column 'terminatd'. Did you mean terminated?"),
        ("episode,state,acton,reward\n", "Did you mean action?"),
        ("epsiode,state,reward,next_state\n", "Did you mean episode?"),
        ("state,next_state,probabilty,reward\n", "Did you mean probability?"),
        ("s,sp,p,r\nup,Up,1,0\n", "line 2: next_state 'Up' has no rows, and looks like the state"),
        ("s,sp,p,r\nA,B,0.5,0\n", "line 2: the probabilities of state 'A' sum to 0.5"),
        ("s,r,sp,done\n1,0,2.0,0\n2,1,,1\n", "line 2: next_state '2.0' has no rows, and looks"),
        ("s,r,sp\n1E+00,0,1\n", "line 2: next_state '1' has no rows, and looks like the state"),
        ("s,r,sp,done\nA,0,,0\nB,1,C,1\n", "line 2: the next_state is missing"),
        ("s,r,done\nA,0,0\nB,1,0\n", "line 3: the episode stops without terminating"),
        ("s,r,sp,done\nA,0,B,perhaps\n", "line 2: done 'perhaps' is neither true nor false"),
        ("S,F,F\nF,,G\n", "line 2: '' in column 2 is not a cell"),
        ("S,,\n,,G\n", "line 1: '' in column 2 is not a cell"),
        ("My maze,,\nS,F,G\n", "line 1: 'My maze' in column 1 is not a cell"),
        ("SH\nHG\n", "line 2: the goal in column 2 cannot be reached"),
        ((LOG + "1,A,x,0\n1,é,x,0\n").encode("cp1252"), "line 3: this is not UTF-8"),
        (LOG.encode("utf-16"), "Save the file as UTF-8"),
        (MDP + "\na,x,a,0.5,0,0\na,x,a,0.4,0,0\n", "line 3: the probabilities of action 'x' in"),
        (MDP + "a,x,a,0.33,0,0\n" * 3, "sum to 0.99, not 1. Fractions"),
        (MDP + "a,x,a,0,0,0\n", "sum to 0, not 1"),
        (MDP + "a,x,a,-0.5,0,0\na,x,a,1.5,0,0\n", "line 2: probability '-0.5' is not between"),
        (MDP + "a,x,a,1/0,0,0\n", "line 2: probability '1/0' is not a number"),
        (MDP + "a,x,a,1,0,0\na,y,b,1,0,false\n", "line 3: state 'b' has no way on"),
        (MDP + "a,x,,1,0,true\n", "line 2: the next_state is missing"),
        (MDP + "a,x,a,1,0,maybe\n", "line 2: terminated 'maybe' is neither true nor false"),
        ("Title\n\n" + LOG + '1,"A\nB",x,0\n,,,\n \n1,A,x,ten\n', "line 8: reward 'ten' is not a"),
        (LOG + "1,A,x,nan\n", "line 2: reward 'nan' is not a number"),
        (LOG + "1,A,x,1e999\n", "line 2: reward '1e999' is not between"),
        (LOG + "1,A,x,0\n1,A,x\n", "line 3: the reward is missing"),
        (LOG + "1,A,x,0,5\n", "line 2: the row has 5 cells and the header has 4"),
        (LOG + '1,A,x,0\n1,"A,x,0\n1,A,x,0\n', "line 3: a quote is never closed"),
        (LOG.strip() + ',note\n1,A,x,0,"so\n1,A,x,0,\n', "line 2: a quote is never closed"),
        (LOG + "1,A,x,0\n1,A,,0\n", "line 3: the action is missing"),
        (LOG + "1,A,x,0\n2,A,x,0\n1,A,x,0\n", "line 4: episode '1' comes back"),
        (LOG + "1,A,x,0\n" * 4 + "#N/A,A,x,0\n", "line 6: episode '#N/A' is not a number"),
        (FULL_LOG + "1,A,x,0,B,0\n1,C,x,0,D,1\n", "line 2: next_state is 'B', but"),
        (FULL_LOG + "1,A,x,0,B,1\n1,B,x,0,D,1\n", "line 2: terminated is true, but"),
        ("episode,state,reward,terminated\n1,A,0,false\n", "line 2: the episode stops without"),
        ("S..\n\n.G\n", "line 3: the grid is ragged"),
        ("S..\n.xG\n", "line 2: 'x' in column 2"),
        ("S.#\n.CG\n", "line 2: the goal in column 3 cannot be reached"),
        ("S.\nSG\n", "line 2: this is a second start"),
        ("S.\n", "has no goal"),
        (".G\n", "has no start"),
    ],
)
def test_wrong_files_get_the_file_line_and_cause(saved, content, message):
    path = saved(content)
    with pytest.raises(InputError) as raised:
        load(path)
    assert str(raised.value).startswith(str(path))
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("module", "limit", "sample"),
    [
        (files, "MAX_BYTES", "mdp.csv"),
        (sheet, "MAX_CELLS", "episodes.csv"),
        (tables, "MAX_STATES", "mdp.csv"),
        (tables, "MAX_ENTRIES", "episodes.csv"),
        (grid_file, "MAX_STATES", "maze.txt"),
    ],
)
def test_size_limits(monkeypatch, module, limit, sample):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match=f"{sample}.*limit"):
        load(DATA / sample)


def test_one_very_wide_state_is_refused_before_its_table_is_made(saved):
    rows = "".join(f"hub,a{k},s{k},1,0,true\n" for k in range(5000))
    with pytest.raises(InputError, match="5,001 states and up to 5,000 actions"):
        load(saved(MDP + rows))


def test_a_policy_follows_each_states_own_numbering(saved):
    mdp = load(saved(MDP + "a,x,b,1,0,0\na,y,b,1,0,0\nb,z,c,1,0,0\nb,y,c,1,0,0\nc,z,out,1,0,1\n"))
    policy = read_policy(saved(POLICY + "b,z,1/4\nb,y,3/4\nb,x,0\nout,x,0\n"), mdp)
    assert policy.tolist() == [[0, 0], [0.75, 0.25], [1, 0], [0, 0]]


def test_a_policy_may_cover_more_than_a_log_shows(saved):
    rows = POLICY + "A,left,0.2\nA,right,0.8\nZ,left,1\n"
    narrow = load(saved(LOG + "1,A,right,1\n"))
    wide = load(saved(LOG + "1,A,right,1\n"), actions=["left", "right"])
    assert read_policy(saved(rows), wide).tolist() == [[0.8, 0.2], [0, 0]]
    with pytest.raises(InputError, match=r"line 2.*env.actions=\[left\]"):
        read_policy(saved(rows), narrow)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("frseh,work,1\n", "line 2: there is no state 'frseh'. Did you mean fresh?"),
        ("worn,sell,1\nfresh,sell,1\n", "line 3: state 'fresh' has no action 'sell'"),
        ("worn,wrok,1\n", "line 2: state 'worn' has no action 'wrok'. Did you mean work?"),
        ("worn,sell,0.5\nworn,sell,0.5\n", "line 3: this state and action already have a row"),
        ("worn,sell,0.5\n", "line 2: the probabilities of state 'worn' sum to 0.5"),
    ],
)
def test_wrong_policies(saved, rows, message):
    with pytest.raises(InputError) as raised:
        read_policy(saved(POLICY + rows), load(DATA / "mdp.csv"))
    assert message in str(raised.value)
