"""`verify` marks a whole class's files, whatever one of them does."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import pytest
from student_solutions import EPISODE, SOLUTIONS

import rlbench
from rlbench.cli.main import main
from rlbench.verification import isolation

RIGHT = SOLUTIONS["td"][1]
HEAD = f"import ctypes, os, signal, sys, time\ndef learn({EPISODE}, alpha, gamma):\n    "
# What each does, and what its row must say.
UNRULY = {
    "syntax": ("def learn(:", "SyntaxError"),
    "exits": (HEAD + "sys.exit(3)", "SystemExit"),
    "ends": (HEAD + "os._exit(0)", "exit status 0"),
    "killed": (HEAD + "os.kill(os.getpid(), signal.SIGKILL)", "It crashed"),
    "interrupts": (HEAD + "raise KeyboardInterrupt", "KeyboardInterrupt"),
    "asks": (HEAD + "input()", "EOFError"),
    "hoards": (HEAD + "kept = b'x' * 10**8; time.sleep(9)", "of memory"),
    "waits": (HEAD + "time.sleep(60)", "after 2 s, at waits.py, line 3"),
    "stuck": ("import time\nwhile True: time.sleep(1)", "after 2 s, at stuck.py, line 2"),
    "empty": ("", "defines no function"),
}


@pytest.fixture(autouse=True)
def homework(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hw").mkdir()
    Path("hw/a.py").write_text(f"def helper(x): pass\n{RIGHT}\ndef main(): learn()\n")
    Path("hw/b.py").write_text(RIGHT.replace("gamma * ", ""))


@pytest.mark.parametrize(
    "words",
    [
        "algo=hw/a.py:learn,hw/b.py:learn",
        "-m algo=hw/a.py,hw/b.py",
        "algo=hw/*.py:learn",
        "hw/a.py hw/b.py",
        "hw",
    ],
)
def test_several_files_give_one_table(words, capsys):
    assert main(["verify", *words.split(), "against=td0"]) == 1
    _, _, right, wrong, _, tally = capsys.readouterr().out.splitlines()
    assert "a.py:learn" in right and "passed" in right and "missing gamma" in wrong
    assert tally.startswith("1 passed, 1 failed.")


def test_an_unruly_solution_costs_only_its_row(monkeypatch, capfd):
    monkeypatch.setattr(isolation, "MAX_MEMORY", 5e7)
    for name, (code, _) in UNRULY.items():
        Path(f"{name}.py").write_text(code)
    Path("loud.py").write_text(RIGHT + "    print('noise' * 1000)\n")
    files = [f"{name}.py" for name in UNRULY]
    *unruly, loud = rlbench.verify([*files, "loud.py"], "td0", timeout=2, n_jobs=3, junit="j.xml")
    assert loud and "noise" not in capfd.readouterr().out
    for result, (_, reason) in zip(unruly, UNRULY.values(), strict=True):
        assert not result and reason in result.error, result
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["11", "2", "8"]


def test_a_single_function_that_never_lets_go_gets_a_verdict(monkeypatch):
    def learn(V, states, actions, rewards, terminated, alpha):
        sum(range(10**15))  # in C, where no other thread can run

    monkeypatch.setattr(isolation, "_GRACE", 0.1)
    result = rlbench.verify(learn, "td0", timeout=0.3)
    assert not result and "still running after 0.3 s" in str(result)


def test_it_works_where_there_is_no_fork(monkeypatch):
    monkeypatch.setattr(isolation, "CAN_FORK", False)
    assert rlbench.verify("hw/b.py", "td0").mistakes[0].name == "missing gamma"


def test_a_students_text_stays_text():
    Path("=1+1.py").write_text(HEAD + "raise ValueError('<script>\\x00\\x1b')")
    results = rlbench.verify(["=1+1.py", Path("hw/a.py")], "td0", csv="m.csv", junit="m.xml")
    with Path("m.csv").open(newline="") as file:
        rows = [(row["algo"], row["verdict"]) for row in csv.DictReader(file)]
    assert rows == [("'=1+1.py", "failed"), ("hw/a.py:learn", "passed")]
    assert "<script>\\x00" in ElementTree.parse("m.xml").find(".//failure").get("message")
    assert "\x1b" not in repr(results) and list(results.table["updates"]) == ["failed", "passed"]
    for html in (results._repr_html_(), results[0]._repr_html_()):
        assert "<table" in html and "&lt;script&gt;" in html and "<script>" not in html


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("hw/a.py against=sarsa", "arguments of a prediction method"),
        ("hw against=tdo", "Did you mean td0?"),
        ("hw against=td0 stirct=true", "Did you mean strict?"),
        ("hw against=td0 timeout=0", "timeout=0 must be"),
        ("hw/*.txt against=td0", "No Python file matches"),
        ("hw against=td0 csv=hw/a.py", "would overwrite"),
        ("hw against=td0 junit=hw", "Cannot write to junit=hw"),
    ],
)
def test_a_bad_command_is_refused_whole(words, expected, capsys):
    assert main(["verify", *words.split()]) == 2
    assert expected in capsys.readouterr().err
