"""What Jupyter shows: tables with the terminal's cells, and errors without a traceback."""

from xml.etree import ElementTree

import pytest

import rlbench

NAME = "<b>&$x$"


def tables(shown):
    page = ElementTree.fromstring(shown._repr_html_())
    assert not list(page.iter("b"))
    return [[[cell.text for cell in row] for row in table] for table in page.iter("table")]


def test_a_result_shows_its_values_with_names_as_text(tmp_path):
    (tmp_path / "log.csv").write_text(f"episode,state,reward\n1,{NAME},3\n")
    result = rlbench.sweep(env=tmp_path / "log.csv", alpha=0.5)
    assert tables(result) == [[["state", "learned"], [NAME, "1.5"]]]


def test_a_wide_table_stays_whole():
    result = rlbench.sweep(algo=["sarsa", "q_learning"], env="ring", gamma=0.9, seeds=3, episodes=9)
    header, *rows = tables(result)[0]
    assert [row[0] for row in rows] == ["sarsa", "q_learning"]
    assert {"late return", "regret"} < set(header) and repr(result).count("\nq_learning ") == 2
    assert all(cell in repr(result) for row in rows for cell in row)


def test_a_comparison_and_its_check(tmp_path):
    arms = [{"algo": "td0", "label": NAME}, {"algo": "mc"}]
    scores, pairs = tables(rlbench.compare(arms=arms, seeds=6, out=tmp_path / "<b>", plot=False))
    assert [row[0] for row in scores] == ["contender", NAME, "mc"]
    assert pairs[1][:2] == [NAME, "mc"]
    ((_, row),) = tables(rlbench.check(tmp_path / "<b>"))
    assert row == [str(tmp_path / "<b>"), "identical", "2 settings, 12 runs"]


def test_bad_input_shows_as_its_message():
    with pytest.raises(rlbench.InputError) as raised:
        rlbench.sweep(alpha=2)
    assert raised.value._render_traceback_() == [f"InputError: {raised.value}"]
