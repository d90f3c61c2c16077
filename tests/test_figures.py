import itertools
import subprocess
import sys
from pathlib import Path

import gymnasium
import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.quiver import Quiver
from matplotlib.text import Text

import rlbench
from rlbench.report.style import literal, new_figure, save, styled
from rlbench.report.sweep.charts import looks_of
from rlbench.store.summary import Summary

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    out = tmp_path_factory.mktemp("walk")
    rlbench.sweep(algo=["td0", "mc"], alpha=[0.05, 0.1], seeds=10, out=out)
    return rlbench.load(out)


@pytest.fixture(scope="module")
def cliff():
    return rlbench.sweep(algo=["sarsa", "q_learning"], seeds=20)


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines}


def texts_of(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def test_curves_and_bands_are_the_rows_of_the_csv(walk):
    (axes,) = walk.plot().axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Episode", "RMS error")
    settings = walk.curves.groupby(["algo", "alpha"], sort=False)
    for ((algo, alpha), rows), band in zip(settings, axes.findobj(PolyCollection), strict=True):
        points = lines_of(axes)[f"{algo}, alpha={alpha}"].get_xydata()
        assert np.array_equal(points, rows[["episode", "mean"]])
        assert points[0, 1] == pytest.approx(0.2357, abs=1e-4)
        assert set(band.get_paths()[0].vertices[:, 1]) == {*rows.ci_low, *rows.ci_high}


def test_colour_follows_the_algorithm_and_dashes_the_step_size(walk):
    a, b, c, d = ((line.get_color(), line.get_linestyle()) for line in walk.plot().axes[0].lines)
    assert a[0] == b[0] != c[0] == d[0]
    assert a[1] == c[1] != b[1] == d[1]


def test_values_stand_beside_the_exact_ones(walk):
    (axes,) = walk.plot("values").axes
    learned = walk.values.query("algo == 'mc' and alpha == 0.1").value
    assert np.array_equal(lines_of(axes)["mc, alpha=0.1"].get_ydata(), learned)
    (exact,) = (c for c in axes.collections if c.get_label() == "exact")
    assert [level[0, 1] for level in exact.get_segments()] == pytest.approx(np.arange(1, 6) / 6)


def test_figures_are_written_unless_switched_off(walk, tmp_path):
    assert {file.name for file in walk.folder.glob("*.png")} == {"curves.png", "values.png"}
    rlbench.sweep(seeds=2, out=tmp_path, plot=False)
    assert not list(tmp_path.glob("*.png"))


def test_the_cliff_shows_its_exact_lines_and_the_range_of_interest(cliff):
    returns, lengths = cliff.plot().axes
    assert {"optimal: -13", "ε-greedy around q*: -50.8"} < set(lines_of(returns))
    low, high = returns.get_ylim()
    assert -250 < low < -60 and -13 < high < 10
    assert lines_of(returns)["sarsa"].get_ydata()[0] < -500  # clipped, not dropped
    assert set(lines_of(lengths)) == {"sarsa", "q_learning"}


def test_an_exact_line_names_the_settings_that_it_holds_for():
    result = rlbench.sweep(algo="sarsa", epsilon=[0.05, 0.1], seeds=2, episodes=5)
    lines = lines_of(result.plot().axes[0])
    soft = lines["best ε-soft (epsilon=0.1): -20.71"]
    assert soft.get_color() == lines["epsilon=0.1"].get_color()
    assert "optimal: -13" in lines


def test_each_return_has_the_truth_of_its_own_discount_and_each_map_its_own_grid():
    maps = {"env.map_name": ["4x4", "8x8"]}
    result = rlbench.sweep(algo="sarsa", env="FrozenLake-v1", seeds=2, episodes=5, **maps)
    plain, discounted = result.plot().axes[:2]
    assert {"optimal: 0.7442", "greedy in q*: 0.7402"} <= lines_of(plain).keys()
    assert "greedy in q*: 0.5203" in lines_of(discounted)
    shapes = [
        axes.images[0].get_array().shape for axes in result.plot("values").axes if axes.images
    ]
    assert shapes == [(4, 4), (4, 4), (8, 8), (8, 8)]


def test_a_grid_has_heat_maps_and_every_tied_arrow(cliff):
    panels = {axes.get_title(): axes for axes in cliff.plot("values").axes}
    assert panels["exact"].images[0].get_array()[3, 0] == -13
    learned = cliff.values.query("algo == 'sarsa' and state == 'r1c4'").value.max()
    assert panels["sarsa"].images[0].get_array()[1, 4] == learned
    (arrows,) = panels["exact: greedy"].findobj(Quiver)
    moves = np.column_stack([arrows.Y, arrows.X, np.sign(arrows.V), np.sign(arrows.U)]).tolist()
    assert sorted(move[2:] for move in moves if move[:2] == [0, 0]) == [[0, 1], [1, 0]]
    assert [move[2:] for move in moves if move[:2] == [3, 0]] == [[-1, 0]]


def test_sensitivity_points_are_the_summary_and_a_schedule_is_a_level_line():
    result = rlbench.sweep(alpha=[0.3, 0.01, 0.03, 0.1, "1/N"], seeds=3)
    for score, axes in zip(["mean_rms", "final_rms"], result.plot("sensitivity").axes, strict=True):
        means = result.summary[result.summary.score == score].set_index("alpha")["mean"]
        curve, level = axes.lines
        assert curve.get_xydata().tolist() == [[a, means[a]] for a in (0.01, 0.03, 0.1, 0.3)]
        assert level.get_ydata()[0] == means["1/N"]
        assert axes.get_xscale() == "log"


def test_many_settings_show_the_best_and_say_so():
    result = rlbench.sweep(alpha=[k / 200 for k in range(1, 201)], seeds=1, episodes=20)
    figure = result.plot()
    winners = result.summary.query("score == 'mean_rms'").nsmallest(6, "mean").alpha
    assert list(lines_of(figure.axes[0])) == [f"alpha={alpha}" for alpha in winners]
    assert any("6 of 200 settings" in text for text in texts_of(figure))
    assert len(result.plot("sensitivity").axes[0].lines[0].get_xdata()) == 200


def test_divergence_is_marked_and_leaves_the_axes_alone():
    keys = {"env": "random_walk19", "lam": 1, "alpha": [0.005, 0.01, 0.02, 1], "seeds": 10}
    result = rlbench.sweep(algo="td_lambda", **keys)
    for kind in ("curves", "sensitivity", "values"):
        figure = result.plot(kind)
        assert any("diverged" in text for text in texts_of(figure))
        assert np.abs(figure.axes[0].get_ylim()).max() < 3


class Broken(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        raise ValueError("out of order")


def test_a_sweep_in_which_everything_fails_still_draws(tmp_path):
    keys = {"alpha": [0.1, 0.2, 0.3, 0.4], "seeds": 2, "n_jobs": 1}
    result = rlbench.sweep(algo="sarsa", env=Broken, out=tmp_path, **keys)
    assert len(list(tmp_path.glob("*.png"))) == 3
    assert "alpha=0.1 (2 failed)" in texts_of(result.plot())
    assert "out of order" in repr(result)


def test_dqn_has_every_seed_behind_its_mean():
    pytest.importorskip("torch")
    result = rlbench.sweep(algo="dqn", steps=200, seeds=3, n_jobs=1)
    axes = result.plot().axes[0]
    (seeds,) = (c for c in axes.collections if isinstance(c, LineCollection))
    for (_, rows), drawn in zip(result.history.groupby("seed"), seeds.get_segments(), strict=True):
        assert np.array_equal(drawn, rows[["step", "eval_return"]])


def test_users_text_is_drawn_as_it_is(tmp_path):
    log = tmp_path / "_$a^$.csv"
    log.write_text("episode,state,reward\n1,$\\x$,1\n1,NA,2\n")
    figure = rlbench.sweep(env=str(log)).plot()  # as mathematics, either name is an error
    assert [text.get_text() for text in figure.axes[0].get_xticklabels()] == [r"\$\x\$", "NA"]
    axes = new_figure().subplots()
    axes.plot([0], label=literal("_mine"))
    assert axes.legend().get_texts()[0].get_text().endswith("_mine")


def test_characters_that_the_font_lacks_get_one_message(tmp_path, caplog):
    figure = new_figure(1, 1)
    figure.suptitle("日本語")
    save(figure, tmp_path / "a.png")
    assert ["font.family" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("suffix", [".png", ".pdf", ".svg"])
def test_saving_twice_gives_the_same_bytes(walk, tmp_path, suffix):
    paths = [tmp_path / f"{name}{suffix}" for name in "ab"]
    for path in paths:
        save(walk.plot(), path)
    first, second = (path.read_bytes() for path in paths)
    assert first == second
    assert b"/Type3" not in first and b"CreationDate" not in first
    assert (b"/FontFile2" in first) == (suffix == ".pdf")


def test_a_style_changes_the_figure_and_nothing_else(walk, tmp_path):
    style = tmp_path / "mine.mplstyle"
    style.write_text("font.size: 21\naxes.prop_cycle: cycler(color=['red', 'blue'])\n")
    with mpl.rc_context({"lines.linewidth": 9}):
        before = dict(dict.items(mpl.rcParams))
        (axes,) = walk.plot(style=style).axes
        assert dict(dict.items(mpl.rcParams)) == before
    assert axes.get_xticklabels()[-1].get_fontsize() == 21
    assert (axes.lines[0].get_color(), axes.lines[0].get_linewidth()) == ("red", 1.6)
    with styled("slides"):
        assert mpl.rcParams["font.size"] > 12


def test_bad_requests_name_the_nearest_choice(walk, tmp_path):
    with pytest.raises(rlbench.InputError, match="ggplot"):
        rlbench.sweep(style="ggplt", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(rlbench.InputError, match="values"):
        walk.plot("valeus")
    with pytest.raises(rlbench.InputError, match="four or more"):
        walk.plot("sensitivity")


def test_a_notebook_can_show_a_figure_without_pyplot(walk, tmp_path):
    code = (
        f"import sys, rlbench; figure = rlbench.load({str(walk.folder)!r}).plot(); "
        "assert figure._repr_png_()[1:4] == b'PNG'; "
        "assert not {'matplotlib.pyplot', 'seaborn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent.parent, check=True)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sets(st.sampled_from(list(itertools.product("abc", range(8), "xy"))), max_size=20))
def test_no_two_lines_look_the_same(rows):
    keys = ["algo", "n", "visit"]
    lines = [Summary(dict(zip(keys, row, strict=True)), {}, 0, 0, {}, (), None) for row in rows]
    with styled():
        looks = looks_of(lines, keys) if lines else []
    assert len({tuple(look.values()) for look in looks}) == len(rows)
