"""Sweeps beside MushroomRL, a plain C loop, Hydra's own multirun and pandas' CSV writer.

python -m venv peers && peers/bin/pip install mushroom-rl==1.10.1
python benchmarks/tabular.py --peers peers/bin/python
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from measure import fastest, process, show

import rlbench
from rlbench.store.csv_files import write_csv

HERE = Path(__file__).resolve().parent
CLIFF = {"algo": "q_learning", "raw": False, "progress": False}
EMPTY_HYDRA_JOB = "import hydra\nhydra.main(version_base=None)(lambda config: None)()\n"


def steps_per_second(*command: object) -> float:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return float(done.stdout.split()[0])


def cliff_runs(seeds: int, n_jobs: int, **budget: int) -> float:
    result = rlbench.sweep(**CLIFF, seeds=seeds, n_jobs=n_jobs, **budget)
    assert len(result.curves) and len(result.values)
    return result.runs.total_steps.sum()


def one_core(scratch: Path, peers: str | None, c_source: Path) -> None:
    subprocess.run(["cc", "-O3", "-march=native", c_source, "-o", scratch / "loop"], check=True)
    steps, c_rates = cliff_runs(2000, 1), []
    seconds, by_steps, _ = fastest(
        lambda: cliff_runs(2000, 1),
        lambda: cliff_runs(2000, 1, steps=round(steps / 2000)),
        lambda: c_rates.append(steps_per_second(scratch / "loop")),
        repeats=9,
    )
    show("Q-learning, 2,000 seeds, one core", f"{steps / seconds / 1e6:.0f}M steps/s")
    show(f"  against {c_source.name}", f"{steps / seconds / max(c_rates):.2f}x", "0.6x")
    show("  under a budget of as many steps", f"{steps / by_steps / max(c_rates):.2f}x", "0.6x")
    if peers:
        rate = steps_per_second(peers, HERE / "mushroom_peer.py")
        show("  against MushroomRL", f"{steps / seconds / rate:,.0f}x", "2,000x")


def two_cores() -> None:
    one, two = fastest(lambda: cliff_runs(20_000, 1), lambda: cliff_runs(20_000, 2), repeats=3)
    show("20,000 seeds, two cores against one", f"{one / two:.2f}x", "1.8x")
    few, many = (
        process("-c", f"import rlbench; rlbench.sweep(**{CLIFF}, seeds={seeds}).runs")[1]
        for seeds in (20_000, 200_000)
    )
    row = rlbench.sweep(**CLIFF, seeds=1000).runs.memory_usage(deep=True).sum() / 1000
    growth = (many - few) * 2**20 / 180_000
    show("  memory a further seed; a row of `runs` takes", f"{growth:.0f}; {row:.0f} bytes")


def many_settings(scratch: Path) -> None:
    (scratch / "empty.py").write_text(EMPTY_HYDRA_JOB)
    few, many = (process("empty.py", "-m", f"+x=range({n})", cwd=scratch)[0] for n in (1, 101))
    hydra = (many - few) / 100
    show("Hydra's multirun, an empty job", f"{hydra * 1e3:.0f} ms")

    def command(settings: int, out: str) -> float:
        alphas = f"alpha=range(0,{settings / 1000},0.001)"
        return process("-m", "rlbench", "-m", alphas, "seeds=1", f"out={out}", cwd=scratch)[0]

    few, many = (min(command(n, f"{n}-{i}") for i in range(3)) for n in (2, 1000))
    each = (many - few) / 998
    show(
        "1,000 settings of one seed, command line, a setting",
        f"{each * 1e3:.2f} ms, {hydra / each:.0f}x less",
        "100x",
    )
    [seconds] = fastest(lambda: rlbench.sweep(alpha="range(0,1,0.001)", seeds=1).curves)
    show(
        "  from Python, a setting", f"{seconds:.2f} ms, {hydra * 1000 / seconds:.0f}x less", "100x"
    )


def history_file(scratch: Path) -> None:
    job = ("algo=q_learning", "seeds=10000")
    _, megabytes = process("-m", "rlbench", *job, "progress=false", "out=history", cwd=scratch)
    history = rlbench.sweep(*job, progress=False).history
    chunks = [history[start : start + 200_000] for start in range(0, len(history), 200_000)]
    ours, theirs = fastest(
        lambda: write_csv(chunks, scratch / "ours.csv"),
        lambda: history.to_csv(scratch / "theirs.csv", index=False),
        repeats=2,
    )
    show(
        f"history.csv of {len(history):,} rows, against to_csv",
        f"{ours:.1f} s, {theirs / ours:.1f}x",
        "3x",
    )
    show("  peak memory of the whole command", f"{megabytes:.0f} MB", "1,000 MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", help="a Python that has MushroomRL")
    parser.add_argument("--c-loop", type=Path, default=HERE / "plain_loop.c")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        two_cores()
        many_settings(Path(folder))
        one_core(Path(folder), arguments.peers, arguments.c_loop)
        history_file(Path(folder))
