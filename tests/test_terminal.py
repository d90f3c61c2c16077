import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlbench
from rlbench.cli.main import main
from rlbench.engine.intervals import share_interval
from rlbench.report.terminal import WIDTH, format_files, format_summaries
from rlbench.report.text import estimate, text_table, width
from rlbench.store.summary import Score, Summary

ROOT = Path(__file__).parent.parent


def made_up(error=0.5, *, scores=None, diverged=0, errors=None, **keys):
    setting = {"algo": "td0", "env": "walk", "gamma": 1.0} | keys
    rms = Score(error, error - 0.1, error + 0.1, 10)
    scores = {"truncated_episodes": Score(0, 0, 0, 10)} | (
        scores or {"final_rms": rms, "mean_rms": rms}
    )
    return Summary(setting, scores, diverged, 3 if errors else 0, errors or {}, (), None)


def cells(text, *start):
    """The first row of a table that starts with these cells."""
    rows = (re.split(r"\s{2,}", line) for line in text.splitlines())
    return next(row[len(start) :] for row in rows if row[: len(start)] == list(start))


def test_the_headline_table_agrees_with_the_csv_and_with_repr(tmp_path, capsys):
    assert main(["-m", "algo=td0,mc", "alpha=0.05,0.1", f"out={tmp_path}"]) == 0
    text, result = capsys.readouterr().out, rlbench.load(tmp_path)
    assert text.startswith(repr(result))
    assert cells(text, "algo") == ["alpha", "final RMS error", "mean RMS error"]
    for row in result.summary.query("score in ['final_rms', 'mean_rms']").itertuples():
        cell = cells(text, row.algo, str(row.alpha))[row.score == "mean_rms"]
        half = max(row.ci_high - row.mean, row.mean - row.ci_low)
        assert [*map(float, cell.split(" ± "))] == pytest.approx([row.mean, half], abs=half / 19)
    for words in ("gamma=1", "seeds=100", "95%", str(tmp_path), "curves.png", "summary.csv"):
        assert text.count(words) == 1
    assert "truncated" not in text


def test_the_table_needs_neither_pandas_nor_matplotlib():
    code = "import sys, rlbench.report.terminal, rlbench.report.sweep.figures; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert {"pandas", "matplotlib", "numpy"} & set(done.stdout.split()) == {"numpy"}


def test_control_shows_its_policies_and_the_exact_returns_of_each_epsilon():
    text = repr(rlbench.sweep(algo="q_learning", epsilon=[0.05, 0.1], seeds=4))
    assert cells(text, "0.1")[2:] == ["100% [40, 100]", "100% [40, 100]", "0"]
    assert "at epsilon=0.1: optimal -13, ε-greedy around q* -50.8, best ε-soft -20.71" in text
    assert "at epsilon=0.05: optimal -13" in text
    assert "discounted" not in text


def test_a_mixed_sweep_fits_and_counts_truncated_episodes():
    keys = {"gamma": 0.9, "episodes": 7, "max_episode_steps": 2, "seeds": 3, "alpha": [0.1, 0.2]}
    text = repr(rlbench.sweep(algo=["td0", "q_learning"], env="cliff_walking", **keys))
    assert max(map(width, text.splitlines())) <= WIDTH
    assert cells(text, "0.1")[-1] == "21"
    assert all(words in text for words in ("RMS error", "regret", "Exact discounted return"))


def test_one_small_setting_shows_learned_beside_exact_values():
    text = repr(rlbench.sweep(algo="td0", episodes=0, seeds=2))
    assert cells(text, "A") == ["0.5", "0.166667"]


def test_a_log_shows_each_settings_values_under_their_own_names(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("episode,state,reward\n1,NA,1\n1,=1+1,2\n2,007,4\n")
    text = repr(rlbench.sweep(algo=["td0", "mc"], env=str(log), alpha=0.5))
    assert cells(text, "state") == ["td0", "mc"]
    assert cells(text, "NA") == ["0.5", "1.5"]
    assert cells(text, "=1+1") == ["1", "1"]
    assert cells(text, "007") == ["2", "2"]


def test_a_large_table_without_truth_shows_its_largest_values(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("episode,state,reward\n" + "".join(f"{k},s{k},{k}\n" for k in range(100)))
    text = repr(rlbench.sweep(algo="td0", env=str(log), alpha=1))
    assert cells(text, "s99") == ["99"]
    assert "24 largest of 100" in text


def test_many_settings_are_abridged_to_the_best_of_each_algorithm():
    summaries = [made_up(abs(k - 700) + 1, alpha=k) for k in range(1000)]
    summaries += [made_up(5000, algo="mc", alpha=1), made_up(0, alpha=-1, diverged=2)]
    text = format_summaries(summaries)
    assert text.splitlines()[4].split()[:2] == ["td0", "700"]
    assert cells(text, "mc")[0] == "1"
    assert "20 of 1,002 settings" in text and "1 have runs that diverged" in text
    assert len(text.splitlines()) < 35


def test_unsound_runs_are_counted_and_each_error_is_shown_once():
    text = format_summaries(
        [
            made_up(alpha=0.1),
            made_up(math.inf, alpha=0.2, diverged=4),
            made_up(math.nan, alpha=0.3, errors={"KeyError: a": 2, "OSError: \x1b[2J": 5}),
            made_up(math.nan, alpha=0.4, errors={"KeyError: a": 0}),
        ]
    )
    assert cells(text, "0.2") == ["inf", "inf", "4 diverged"]
    assert cells(text, "0.3") == ["-", "-", "3 failed"]
    assert "alpha=0.3, seed 2 (and in 1 more of the settings): KeyError: a" in text
    assert r"seed 5: OSError: \x1b[2J" in text


def test_dqn_shows_how_many_solved_and_how_soon():
    scores = {
        "mean_eval_return": Score(300, 290, 310, 1000),
        "solved": Score(0.999, *share_interval(0.999, 1000), 1000),
        "steps_to_solve": Score(12_000, 11_000, 13_000, 999),
    }
    row = cells(format_summaries([made_up(algo="dqn", scores=scores)]), "dqn")
    assert row == ["300 ± 10", "99.9% [99, 99.997]", "12,000 ± 1,000 (n=999)"]


def test_a_key_that_only_some_algorithms_use_is_no_column():
    text = format_summaries([made_up(visit=None), made_up(algo="mc", visit="every")])
    assert "visit=every" in text and "visit" not in cells(text, "algo")
    text = format_summaries([made_up(flip_at=None), made_up(flip_at=5)])
    assert cells(text, "flip_at")


def test_networks_are_listed_as_their_folder():
    text = format_files("out", ["networks/0.safetensors", "networks/1.safetensors", "curves.png"])
    assert text.splitlines()[1] == "curves.png, networks/, manifest.json"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text(), st.text(min_size=1, alphabet="ab日")), min_size=1))
def test_columns_line_up_whatever_the_text(rows):
    lines = text_table(["name", "value"], rows, right=[1]).split("\n")
    assert len(lines) == len(rows) + 2
    assert len(set(map(width, lines))) == 1


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e8, 1e8), st.floats(1e-3, 1e6))
def test_an_estimate_reads_back_to_well_within_its_interval(mean, half):
    shown = [float(p.replace(",", "")) for p in estimate(mean, mean - half, mean + half).split("±")]
    assert shown == pytest.approx([mean, half], abs=half / 19)
