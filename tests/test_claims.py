import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import rlbench
from rlbench.analysis.claims import claim, every, exactly, judge, mean, reported, share
from rlbench.analysis.held_out import Search
from rlbench.analysis.selection import Missing, replaced, scores, where
from rlbench.analysis.stored import rounded

SAMPLE = [1.0, 2.0, 4.0, 5.0]  # mean 3, interval 0.095 to 5.905


@pytest.fixture(scope="module")
def tables():
    return rlbench.sweep(algo="td0", alpha=[0.01, 0.1], seeds=40, episodes=20, raw=False)


def test_intervals_are_scipys():
    assert mean(SAMPLE).interval(0.025) == pytest.approx(
        stats.ttest_1samp(SAMPLE, 0).confidence_interval()
    )
    for hits in (0, 3, 10):
        expected = stats.binomtest(hits, 10).proportion_ci()
        assert share(np.arange(10) < hits).interval(0.025) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("evidence", "verdict"),
    [
        (mean(SAMPLE).above(0, ""), "supported"),
        (mean(SAMPLE).above(1, ""), "inconclusive"),
        (mean(SAMPLE).below(0, ""), "contradicted"),
        (mean(SAMPLE).near(3, 3, ""), "supported"),
        (mean(SAMPLE).near(3, 1, ""), "inconclusive"),  # no difference seen is not no difference
        (mean(SAMPLE).near(8, 2, ""), "contradicted"),
        (mean([0.0, 0.0]).above(0, ""), "contradicted"),
        (mean([5.0]).above(0, ""), "inconclusive"),
        (mean([]).above(0, ""), "inconclusive"),
        (mean([5, 5, math.nan]).above(0, ""), "inconclusive"),
        (mean([5, 5, math.inf]).above(0, ""), "inconclusive"),
        (share([1, 1, math.nan]).above(0.01, ""), "inconclusive"),
        (exactly(0.75).near(0.75, 1e-9, ""), "supported"),
    ],
)
def test_verdicts(evidence, verdict):
    assert evidence.verdict == verdict


def test_a_claim_of_several_parts_is_as_good_as_its_weakest():
    sure, unsure, wrong = (mean(SAMPLE).above(bound, str(bound)) for bound in (-9, 2, 20))
    assert every([sure, sure]).verdict == "supported"
    assert every([sure, unsure]).verdict == "inconclusive"
    assert every([sure, wrong, unsure]).verdict == "contradicted"
    assert every([sure, wrong]).measure.startswith("20")


def test_many_true_parts_are_rarely_contradicted():
    samples = np.random.default_rng(0).normal(size=(300, 20, 8))
    verdicts = [every(mean(s).near(0, 1e-9, "") for s in parts).verdict for parts in samples]
    assert verdicts.count("contradicted") / 300 < 0.09  # 0.64 without the correction


def test_a_stored_mean_gives_the_interval_of_its_runs(tables):
    runs = mean(scores(tables, "final_rms", alpha=0.1))
    for stored in (
        reported(tables, "summary", score="final_rms", alpha=0.1),
        reported(tables, "curves", episode=20, alpha=0.1),
    ):
        low, high = stored.interval(0.025)
        assert (low, high) == pytest.approx(runs.interval(0.025), rel=0.01)
        stretch = stats.t.isf(0.001, runs.seeds - 1) / stats.t.isf(0.025, runs.seeds - 1)
        assert np.ptp(stored.interval(0.001)) == pytest.approx((high - low) * stretch)


def test_a_difference_of_means_covers_the_paired_interval(tables):
    slow, fast = (scores(tables, "final_rms", alpha=alpha) for alpha in (0.01, 0.1))
    low, high = (mean(slow) - mean(fast)).interval(0.025)
    paired_low, paired_high = mean(slow - fast).interval(0.025)
    assert low <= paired_low < paired_high <= high


def test_runs_pair_by_seed_whatever_their_order(tables):
    shuffled = replaced(tables, {"runs": tables.runs.sample(frac=1, random_state=0)})
    gaps = scores(shuffled, "final_rms", alpha=0.1) - scores(tables, "final_rms", alpha=0.1)
    assert (gaps == 0).all()


@pytest.mark.parametrize("setting", [{"alpha": 0.5}, {"algo": "td0"}, {"lam": 0.8}])
def test_an_absent_or_ambiguous_setting_is_not_evaluated(tables, setting):
    test = claim("", "")(lambda t: mean(scores(t, "final_rms", **setting)).above(0, ""))
    assert judge([test], tables)["verdict"].tolist() == ["not evaluated"]


def test_where_takes_lists_and_empty_cells():
    table = pd.DataFrame({"alpha": [0.1, "1/N", np.nan], "row": [0, 1, 2]})
    assert where(table, alpha=[0.1, "1/N"])["row"].tolist() == [0, 1]
    assert where(table, alpha=None, lam=None)["row"].tolist() == [2]
    with pytest.raises(Missing):
        where(table, alpha=0.2)


def test_the_best_value_is_judged_on_seeds_that_did_not_choose_it(tables):
    runs = tables.runs
    lucky = runs["final_rms"].mask((runs["alpha"] == 0.01) & (runs["seed"] < 10), 0.0)
    rigged = replaced(tables, {"runs": runs.assign(final_rms=lucky)})
    search = Search("alpha", "final_rms", lower_is_better=True, share=0.25)
    assert (search.best(tables), search.best(rigged)) == (0.1, 0.01)
    judged = search.judged(rigged)
    assert judged.equals(scores(tables, "final_rms", alpha=0.01).loc[10:])

    kept = search.needed(rigged)
    assert len(kept) == 50
    assert search.judged(replaced(rigged, {"runs": kept})).equals(judged)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(-1e300, 1e300) | st.just(math.inf), min_size=1))
def test_rounding_is_close_and_stable_and_spares_settings(numbers):
    table = pd.DataFrame({"alpha": numbers, "mean": numbers})
    once = rounded(table, ["alpha"])
    assert once["alpha"].tolist() == numbers
    assert once["mean"].tolist() == pytest.approx(numbers, rel=1e-4)
    assert rounded(once, ["alpha"]).equals(once)
