import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import rlbench
from rlbench.analysis.experiment import find_experiment
from rlbench.cli.main import main
from rlbench.families.tabular.runner import TabularRunner
from rlbench.report import step_sizes
from rlbench.sources import ROOT
from rlbench.store.manifest import write_manifest
from rlbench.workflows import regenerate
from rlbench.workflows import tables as running

ARMS = "# Mine\nalgo: [td0, mc]\nepisodes: 20\nseeds: 30\n"
MODULE = '''"""<b>Mine</b>

Costs $5 & more.
"""
from rlbench.analysis.claims import claim, mean
from rlbench.analysis.selection import scores
from rlbench.report.exhibits import figure
from rlbench.report.style import new_figure

@claim("=TD <script> wins", "NA")
def td_wins(tables):
    td, mc = (scores(tables, "final_rms", algo=algo) for algo in ("td0", "mc"))
    return mean(td - mc).below(0, "gap")

@figure('A "line"')
def line(tables):
    drawn = new_figure(1, 1)
    drawn.add_subplot(xticks=[], yticks=[]).plot(tables.curves["mean"])
    return drawn
'''


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text(ARMS)
    Path("mine.py").write_text(MODULE)


@pytest.fixture
def report(capsys):
    def run(*arguments, status=0):
        assert main(["report", *(arguments or ["mine.yaml"])]) == status
        return "".join(capsys.readouterr())

    return run


def files(folder="results"):
    paths = [p for p in Path(folder).rglob("*") if p.is_file() and ".report" not in p.parts]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def forbid_running(monkeypatch):
    monkeypatch.setattr(running, "run_sweep", lambda plan: pytest.fail("it ran"))


def test_a_report_has_tables_claims_figures_and_one_safe_page(report):
    assert "1 supported" in report()
    assert {"line.png", "line.pdf", "claims.csv", "runs.csv"} <= {path.name for path in files()}
    stored, fresh = rlbench.load("results/mine"), rlbench.sweep(experiment="mine.yaml")
    assert stored.runs["final_rms"].tolist() == pytest.approx(fresh.runs["final_rms"], rel=1e-4)
    assert stored.claims.loc[0, ["sentence", "source"]].tolist() == ["=TD <script> wins", "NA"]
    page = Path("results/index.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Mine" in page
    assert "<script" not in page
    assert "V(S) ← V(S) + α [R + γ V(S′) − V(S)]" in page
    assert "python -m rlbench report mine.yaml" in page
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))


def test_the_page_has_the_slides_then_the_chapters_then_a_users_experiments(report):
    Path("mine.py").write_text(MODULE + "ORDER = 1\n")
    for name in ("ab_batch", "driving_home", "tracking"):
        shutil.copytree(ROOT / "results" / name, f"results/{name}")
    about = Path("results/ab_batch/about.json")
    about.write_text(json.dumps(json.loads(about.read_bytes()) | {"order": 1802}))
    report()
    contents, body = Path("results/index.html").read_text(encoding="utf-8").split("<main>")
    titles = ["The lecture slides", "Driving home", "Tracking a change"]
    titles += ["Chapter 8: Planning and learning", "You are the predictor"]
    titles += ["Other experiments", "&lt;b&gt;Mine&lt;/b&gt;"]
    assert re.findall(r"<h[23].*?>(.*)</h", body) == titles
    links = re.findall(r'<a href="#(.*?)">(.*?)</a>', contents.partition("</nav>")[0])
    assert links == list(zip(re.findall(' id="(.*?)"', body), titles, strict=True))


def test_equal_numbers_change_no_file(report, monkeypatch):
    report()
    before = files()
    shutil.rmtree("results/mine")
    monkeypatch.setattr(running, "CODE", "edited")
    assert "ran in" in report()
    assert files() == before
    forbid_running(monkeypatch)
    assert "drawn" not in report()


def test_a_fresh_clone_runs_nothing(report, monkeypatch):
    report()
    shutil.rmtree("results/.report")
    forbid_running(monkeypatch)
    assert "drawn" not in report()


@pytest.mark.parametrize(
    ("file", "text", "runs"),
    [
        ("mine.yaml", ARMS + "alpha: 0.2\n", True),
        ("mine.yaml", ARMS.replace("30", "31"), True),
        ("mine.py", MODULE + "def keep(tables): return {'runs': tables.runs}\n", True),
        ("results/mine/runs.csv", "", True),
        ("results/mine/manifest.json", "{", True),
        ("mine.py", MODULE.replace("def line", "def curve"), False),
        ("results/mine/line.png", "", False),
        ("results/mine/about.json", "[]", False),
    ],
    ids=lambda value: value if len(str(value)) < 30 else "",
)
def test_only_what_an_edit_touches_is_made_again(report, file, text, runs):
    report()
    Path("results/mine/notes.txt").write_text("mine")
    Path(file).write_text(text)
    output = report()
    assert ("ran in" in output) == runs
    assert len(rlbench.load("results/mine").runs) >= 60
    assert all(png.stat().st_size for png in Path("results/mine").glob("*.png"))
    assert runs or "drawn" in output
    assert len(list(Path("results/mine").glob("*.png"))) == 1
    assert Path("results/mine/notes.txt").read_text() == "mine"


def test_an_edit_to_what_keep_calls_is_stale(report):
    keep = "def first(runs): return runs[:rows]\ndef keep(t): return {'runs': first(t.runs)}\n"
    for rows in (60, 40):
        Path("mine.py").write_text(f"{MODULE}rows = {rows}\n{keep}")
        report()
        assert len(rlbench.load("results/mine").runs) == rows


def test_an_edited_input_file_is_stale(report):
    Path("mine.yaml").write_text(ARMS + "env: mdp.csv\nmax_episode_steps: 5\n")
    table = (Path(__file__).parent / "data/mdp.csv").read_text()
    for reward in ("-10", "-11"):
        Path("mdp.csv").write_text(table.replace("-10", reward))
        assert "ran in" in report()


def test_redrawing_judges_the_stored_tables(report, monkeypatch):
    report()
    before = files()
    runs = pd.read_csv("results/mine/runs.csv")
    runs.assign(algo=runs["algo"][::-1].to_numpy()).to_csv("results/mine/runs.csv", index=False)
    manifest = json.loads(Path("results/mine/manifest.json").read_text(encoding="utf-8"))
    write_manifest(manifest, Path("results/mine"))
    forbid_running(monkeypatch)
    output = report("mine.yaml", "--redraw", "style=dark_background")
    assert "1 contradicted" in output
    assert "may be stale" in output
    assert files()[Path("mine/line.png")] != before[Path("mine/line.png")]
    assert "What did not reproduce" in Path("results/index.html").read_text(encoding="utf-8")


def test_without_torch_stored_dqn_results_are_still_drawn(report, monkeypatch):
    pytest.importorskip("torch")
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/net.yaml").write_text("algo: dqn\nsteps: 8\nseeds: 2\n")
    monkeypatch.setattr("rlbench.workflows.regenerate.experiment_names", lambda _: ["net"])
    report("--config-dir", "conf")
    Path("results/net/curves.png").unlink()
    monkeypatch.setattr(running, "CODE", "edited")
    monkeypatch.setattr("rlbench.families.deep.runner.find_spec", lambda name: None)
    assert "needs torch" in report("--config-dir", "conf")
    assert Path("results/net/curves.png").is_file()
    assert "--redraw" in report("net", "--config-dir", "conf", status=2)


def test_a_users_folders_are_laid_out_like_ours(report):
    for file, folder in (("mine.yaml", "conf/experiment"), ("mine.py", "experiments")):
        Path(folder).mkdir(parents=True)
        shutil.move(file, folder)
    assert "1 supported" in report("mine", "--config-dir", "conf", "seeds=20", "out=other")
    command = json.loads(Path("other/mine/manifest.json").read_text())["command"]
    assert command == "python -m rlbench report mine seeds=20 out=FOLDER --config-dir conf"
    assert not Path("results").exists()


def test_other_processes_draw_the_same_files(report):
    names = ["a.yaml", "b.yaml", "c.yaml"]
    for name in names:
        Path(name).write_text(ARMS)
        Path(name).with_suffix(".py").write_text(MODULE)
    report(*names, "n_jobs=1", "out=one")
    report(*names, "n_jobs=2", "out=two")
    assert files("one") == files("two")


def test_compiling_ahead_warms_each_variant_once_and_starts_from_the_last(monkeypatch):
    warmed = []
    monkeypatch.setattr(
        TabularRunner, "warm_up", lambda self: warmed.append(self.algorithm.identity)
    )
    regenerate._compile([find_experiment(name) for name in ("n_step", "cliff_walking")], {})
    assert warmed == ["sarsa", "q_learning", "expected_sarsa", "nstep_td"]


def test_a_broken_module_is_pointed_at_and_costs_no_tables(report):
    Path("mine.py").write_text(MODULE.replace("new_figure(1, 1)", "1 / 0"))
    assert "mine.py, line 17: ZeroDivisionError" in report("mine.yaml", status=2)
    Path("mine.py").write_text(MODULE)
    assert "ran in" not in report()


def test_failed_runs_leave_stored_results_alone(report, monkeypatch):
    report()
    before = files()
    monkeypatch.setattr(TabularRunner, "warm_up", lambda self: None)
    monkeypatch.setattr(TabularRunner, "run", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in report("mine.yaml", "--force", status=1)
    assert files() == before


def test_only_report_writes_its_folders(report, capsys):
    report()
    before = files()
    assert main(["experiment=mine.yaml", "out=results/mine", "overwrite=true"]) == 2
    assert "Only `report` writes" in capsys.readouterr().err
    assert files() == before


@pytest.mark.parametrize("name", ["index.html", "stamps.json", "mine/runs.csv", "mine"])
def test_foreign_files_are_never_replaced(report, name):
    Path("results", name).parent.mkdir(parents=True)
    Path("results", name).write_text("mine")
    assert "not written by" in report("mine.yaml", status=2)
    assert files() == {Path(name): b"mine"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["clif_walking"], "Did you mean cliff_walking?"),
        (["mine.yaml", "seeds=5"], "Add out=FOLDER"),
        (["mine.yaml", "style=slide"], "Did you mean slides?"),
        (["mine.yaml", "--force", "--redraw"], "Choose one"),
        (["mine.yaml", "sedes=5", "out=x"], "Did you mean seeds?"),
        (["mine.yaml", "alpha=0.1,0.2"], "Add out=FOLDER"),
        (["experiment=mine.yaml"], "as words"),
        (["mine.yaml", "./mine.yaml"], "same name"),
        (["mine.yaml", "--redraw"], "no tables to draw"),
        (["mine.yaml", "out=mine.py/x"], "Cannot write"),
    ],
)
def test_bad_input_is_refused_before_any_work(report, arguments, message):
    assert message in report(*arguments, status=2)
    assert not files()


def test_the_constants_of_an_imported_keep_count_too(monkeypatch):
    experiment = find_experiment("n_step")
    plan = experiment.plan({"n": [1], "alpha": [0.5]})
    before = running.table_inputs(experiment, plan)
    monkeypatch.setattr(step_sizes, "SCORE", "final_rms")
    assert running.table_inputs(experiment, plan) != before
