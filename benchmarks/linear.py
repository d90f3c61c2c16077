"""Tile-coded SARSA beside a plain C loop and MushroomRL, and linear methods at ten times the size.

python -m venv peers && peers/bin/pip install mushroom-rl==1.10.1
python benchmarks/linear.py --peers peers/bin/python
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from algorithms import step_seconds
from measure import fastest, show
from tabular import steps_per_second

import rlbench

HERE = Path(__file__).resolve().parent
CAR = "env=mountain_car features=tiles episodes=50 seeds=20 alpha=0.2"
WALK = "env=random_walk1000 features=tiles episodes=200 seeds=20 alpha=0.01"
CONTROL = "sarsa q_learning expected_sarsa nstep_sarsa sarsa_lambda q_lambda true_online_sarsa"
PREDICTION = "mc td0 nstep_td td_lambda true_online_td off_policy_td tdc emphatic_td lstd"


def car_runs() -> float:
    keys = {"features": "tiles", "seeds": 200, "n_jobs": 1, "raw": False, "progress": False}
    result = rlbench.sweep(algo="sarsa", env="mountain_car", **keys)
    assert len(result.curves) and len(result.values)
    return result.runs.total_steps.sum()


def against_peers(scratch: Path, peers: str | None, c_source: Path) -> None:
    loop = scratch / "loop"
    subprocess.run(["cc", "-O3", "-march=native", c_source, "-o", loop, "-lm"], check=True)
    steps, c_rates = car_runs(), []
    seconds, _ = fastest(car_runs, lambda: c_rates.append(steps_per_second(loop)))
    show("SARSA on tiles, 200 seeds, one core", f"{steps / seconds / 1e6:.1f}M steps/s")
    show(f"  against {c_source.name}", f"{steps / seconds / max(c_rates):.2f}x")
    if peers:
        rate = steps_per_second(peers, HERE / "mushroom_tiles_peer.py")
        show("  against MushroomRL", f"{steps / seconds / rate:,.0f}x")


def ten_times() -> None:
    """A step's time, and its growth with ten times the weights, and ten times the active ones."""
    for algos, job, finer in ((CONTROL, CAR, 27), (PREDICTION, WALK, 89)):
        for algo in algos.split():
            usual = f"algo={algo} {job}"
            if algo == "lstd":  # it takes no step size, and its time is cubic
                usual = usual.replace("seeds=20 alpha=0.01", "seeds=1")
            sizes = (usual, f"{usual} features.tiles={finer}", f"{usual} features.tilings=80")
            first, *others = step_seconds(*sizes)
            show(algo, f"{first * 1e9:.0f} ns; " + ", ".join(f"{t / first:.1f}x" for t in others))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", help="a Python that has MushroomRL")
    parser.add_argument("--c-loop", type=Path, default=HERE / "plain_tiles.c")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        against_peers(Path(folder), arguments.peers, arguments.c_loop)
    ten_times()
