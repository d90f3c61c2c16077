"""Damaged files and odd machines cost time, and never a result."""

import errno
import io
import os
import random
import subprocess
import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from sweeping import tables, wait_until

import rlbench
from rlbench import InputError, compiling
from rlbench.cli.main import main
from rlbench.sources import ROOT
from rlbench.store.folder import open_folder

OUT, JOURNAL = Path("out"), Path("out/.rlbench/journal.sqlite")
MANIFEST, STAMPS = OUT / "manifest.json", OUT / ".rlbench/stamps.json"
HEAD = "import random\ndef learn(V, states, actions, rewards, terminated):\n"
TRIES = 20


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(**keys):
    small = {"alpha": [0.1, 0.2], "seeds": 3, "episodes": 4, "plot": False, "out": "out"}
    return rlbench.sweep(**small | keys)


def flipped(data, at, choices):
    """With one bit changed, or now and then a whole byte."""
    mask = choices.choice([1, 2, 4, 8, 16, 32, 64, 128, 255])
    return data[:at] + bytes([data[at] ^ mask]) + data[at + 1 :]


def damaged_versions(data, places=None):
    choices = random.Random(0)
    places = places or choices.choices(range(len(data)), k=TRIES)
    return [b"", data[: len(data) // 2], *(flipped(data, at, choices) for at in places)]


def python(*arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done


@pytest.mark.parametrize("failures", ["", "0.2"], ids=["all finished", "most finished"])
def test_failing_edits_never_evict_the_last_good_results(failures, monkeypatch):
    monkeypatch.setattr("rlbench.families.tabular.user.algorithm.IS_COMPILING", False)

    def run(body):
        Path("mine.py").write_text(f"{HEAD}    {body}\n")
        return main(["algo=mine.py", "seeds=10", "episodes=1", "plot=false", "out=out"])

    assert run(f"V[:] = 1; assert random.random() > {failures or 0}") == bool(failures)
    good = tables(OUT)
    for mistake in ("V[99] = 1", "V[98] = 1", "V[:] = 1; assert random.random() > 0.8", "1 / 0"):
        assert run(mistake) == 1
        assert tables(OUT / ".rlbench/previous") == good
    assert run("V[:] = 2") == 0
    assert tables(OUT / ".rlbench/previous") == good
    assert "ZeroDivisionError" in repr(rlbench.load(OUT / ".rlbench/failed"))


def test_no_damaged_byte_of_the_journal_reaches_the_tables():
    sweep()
    data, grown = JOURNAL.read_bytes(), tables(sweep(seeds=4, out="fresh").folder)
    used = [at for at, byte in enumerate(data) if byte]
    header = [16, 18, 19, 20, 31, 35, 39, 47, 55, 59, 67]  # where SQLite keeps its settings
    for version in damaged_versions(data, header + random.Random(1).sample(used, TRIES)):
        JOURNAL.write_bytes(version)
        sweep(seeds=4)  # so that it is written to as well
        assert tables(OUT) == grown


@pytest.mark.parametrize("file", [MANIFEST, STAMPS], ids=str)
def test_the_same_command_mends_a_damaged_record(file):
    sweep()
    clean, names = tables(OUT), set(OUT.iterdir())
    for number in range(TRIES + 2):
        file.write_bytes(damaged_versions(file.read_bytes())[number])
        sweep()
        assert (tables(OUT), set(OUT.iterdir())) == (clean, names)
        assert len(rlbench.load(OUT).runs) == 6


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[[0, 3]]", "[[0, 7]]"),
        ('"alpha": 0.1', '"alpha": 0.3'),
        ('["curves.csv"', '["burves.csv"'),
    ],
)
def test_damage_that_leaves_a_manifest_well_formed_is_mended(old, new):
    sweep()
    clean = tables(OUT)
    assert old in MANIFEST.read_text()
    MANIFEST.write_text(MANIFEST.read_text().replace(old, new))
    with pytest.raises(InputError, match="damaged"):
        rlbench.load(OUT)
    sweep()
    assert tables(OUT) == clean


def test_a_deleted_manifest_is_made_again():
    sweep()
    clean = tables(OUT)
    MANIFEST.unlink()
    with pytest.raises(InputError, match="would drop"):
        sweep(seeds=2)
    sweep()
    assert tables(OUT) == clean


def test_a_damaged_manifest_is_never_read_as_something_else():
    shown = repr(sweep())
    for version in damaged_versions(MANIFEST.read_bytes()):
        MANIFEST.write_bytes(version)
        try:
            assert repr(rlbench.load(OUT)) == shown
        except InputError as error:
            assert "manifest.json" in str(error) or "Upgrade" in str(error)
        assert main(["check", "out"]) in (0, 1, 2)


def test_a_comparison_mends_its_manifests():
    keys = {"algo": ["td0", "mc"], "alpha": [0.1, 0.2], "seeds": 6, "episodes": 4, "plot": False}
    shown = repr(rlbench.compare(**keys, out="out"))
    for file in (MANIFEST, OUT / "tuning/manifest.json"):
        file.write_text("{")
    assert repr(rlbench.compare(**keys, out="out")) == shown


@pytest.mark.parametrize("table", ["runs", "history"])
def test_a_table_that_was_cut_is_refused_and_made_again(table):
    whole = getattr(sweep(), table)
    file = OUT / f"{table}.csv"
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match=f"{table}.csv has been edited or cut short"):
        getattr(rlbench.load(OUT), table)
    sweep()
    assert getattr(rlbench.load(OUT), table).equals(whole)


def test_line_endings_from_git_are_no_damage():
    shown = repr(sweep())
    for file in (MANIFEST, *OUT.glob("*.csv")):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert repr(rlbench.load(OUT)) == shown


def double(x):
    return 2 * x


@pytest.fixture
def is_loaded(monkeypatch):
    """Calls a new kernel, and says whether it came from the cache."""
    monkeypatch.setenv("RLBENCH_CACHE", str(Path("cache").resolve()))
    announced = []
    monkeypatch.setattr(compiling, "_announce", lambda *name: announced.append(name))

    def call():
        announced.clear()
        compiling._machine.cache_clear()
        assert compiling.Kernel(double)(21) == 42
        return not announced

    yield call
    compiling._machine.cache_clear()


def test_a_damaged_compile_cache_is_made_again(is_loaded):
    assert not is_loaded()
    files = [file for file in Path("cache").rglob("*") if file.is_file()]
    assert len(files) == 3
    for file in files:
        for number in range(6):
            assert is_loaded()
            file.write_bytes(damaged_versions(file.read_bytes())[number])
            assert not is_loaded()
        file.unlink()
        assert not is_loaded()


@pytest.mark.parametrize("part", ["get_host_cpu_name", "get_host_cpu_features"])
def test_another_processor_has_its_own_machine_code(is_loaded, monkeypatch, part):
    assert not is_loaded()
    with monkeypatch.context() as patch:
        other = "other" if part.endswith("name") else compiling.llvm.FeatureMap(sse2=True)
        patch.setattr(compiling.llvm, part, lambda: other)
        assert not is_loaded()
    assert is_loaded()


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_works_and_still_takes_turns(monkeypatch, caplog, code):
    fcntl = pytest.importorskip("fcntl")
    caplog.set_level("INFO")

    def refuse(*_):
        raise OSError(code, os.strerror(code))

    sweep(out="usual")
    monkeypatch.setattr(fcntl, "flock", refuse)
    second = threading.Thread(target=sweep)
    with open_folder(OUT):
        second.start()
        wait_until(lambda: "Waiting" in caplog.text or not second.is_alive())
        assert not MANIFEST.exists()
    second.join()
    assert tables(OUT) == tables("usual")
    assert "If none is running, delete" in caplog.text


def td_without_gamma(V, states, actions, rewards, terminated, alpha):
    for t, r in enumerate(rewards):
        V[states[t]] += alpha * (r + V[states[t + 1]] - V[states[t]])


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_results_print_in_any_encoding(encoding):
    Path("λ→.csv").write_text(
        "state,action,next_state,probability,reward,terminated\n日,go,end,1,1,true\n", "utf-8"
    )
    results = [
        sweep(algo="sarsa_lambda", alpha=0.1),
        sweep(env="λ→.csv", alpha=0.1, out=None),
        rlbench.compare(algo=["td0", "mc"], alpha=[0.1, 0.2], seeds=6, episodes=4),
        rlbench.check("out"),
        rlbench.verify(td_without_gamma, against="td0"),
    ]
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as stream:
        print(*results, *map(repr, results), flush=True)
    assert b"epsilon" in stream.buffer.getvalue()


def test_it_runs_without_the_compiler_and_without_utf_8():
    Path("mine.py").write_text(f"{HEAD}    V[states[0]] += random.random()  # α\n", "utf-8")
    command = ["-m", "algo=td0,mine.py,sarsa_lambda", "seeds=2"]
    command += ["episodes=3", "plot=false"]
    variables = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    variables |= {"PYTHONIOENCODING": "cp1252", "NUMBA_DISABLE_JIT": "1", "RLBENCH_CACHE": "cache"}
    done = python("-m", "rlbench", *command, "out=plain", **variables)
    assert b"Warning" not in done.stderr and not Path("cache").exists()
    assert main([*command, "out=out"]) == 0
    plain, compiled = (rlbench.load(each).values.value for each in ("plain", "out"))
    assert plain.tolist() == pytest.approx(compiled.tolist())
