"""Time a planning update beside a step of Q-learning, in the Dyna maze and in larger ones."""

import tempfile
from pathlib import Path

from measure import fastest, show

from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request, from_overrides
from rlbench.envs.grids import DYNA_MAZE

PLANNERS = ("dyna_q planning=50", "dyna_q_plus planning=50", "prioritized_sweeping planning=50")


def update_costs(name: str, task: str) -> None:
    """A planner's real steps are charged as those of Q-learning, and the rest to its planning."""
    works, counts = [], []
    for algo in ("q_learning", *PLANNERS):
        overrides = f"algo={algo} {task} regret=false eval_steps=1".split()
        # With so low a threshold and step size, planning is most of the work.
        overrides += ["theta=1e-12", "alpha=0.01"] * ("sweeping" in algo)
        [setting] = make_plan(Request(from_overrides(overrides))).settings
        runner = setting.runner()
        works.append(lambda runner=runner, seeds=setting.seeds: runner.run(seeds, raw=False))
        totals = dict(zip(runner.layout.scores, works[-1]().scores.sum(axis=0), strict=True))
        steps, updates = totals["total_steps"], totals.get("final_update_count", 0)
        counts.append((steps, updates - steps * algo.startswith("dyna")))
    seconds = fastest(*works)
    step = seconds[0] / counts[0][0]
    show(f"{name}: a step of q_learning", f"{step * 1e9:.1f} ns")
    for algo, took, (steps, updates) in zip(PLANNERS, seconds[1:], counts[1:], strict=True):
        cost = (took - steps * step) / updates
        figure = f"{cost * 1e9:.1f} ns, {cost / step:.2f}x"
        show(f"{name}: an update of {algo.split()[0]}", figure, "2x")


def finer_maze(scale: int) -> str:
    """Each cell becomes a square of cells, of which only the first keeps the S."""
    rows = ["".join(cell * scale for cell in row) for row in DYNA_MAZE for _ in range(scale)]
    return "\n".join(rows).replace("S", "s", 1).replace("S", ".").replace("s", "S")


if __name__ == "__main__":
    update_costs("47 states", "env=dyna_maze steps=50000 seeds=10")
    with tempfile.TemporaryDirectory() as folder:
        for scale in (3, 10):
            maze = Path(folder, f"maze{scale}.txt")
            maze.write_text(finer_maze(scale))
            rewards = "env.step_reward=0 env.goal_reward=1 gamma=0.95"
            update_costs(f"{47 * scale**2:,} states", f"env={maze} {rewards} steps=500000 seeds=2")
