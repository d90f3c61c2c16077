"""Time a step of every tabular method, of traces in a large table, and of Gymnasium stepping."""

import gymnasium
import numpy as np
from measure import fastest, show

import rlbench
from rlbench.configure.compose import Composer
from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request, from_overrides

ONE_STEP = ("td0", "off_policy_td", "sarsa", "expected_sarsa", "off_policy_sarsa", "double_q")


def step_seconds(*sweeps: str) -> list[float]:
    """For each one-setting sweep, the time that its runs take a step."""
    works, steps = [], []
    for overrides in sweeps:
        [setting] = make_plan(Request(from_overrides(overrides.split()))).settings
        runner = setting.runner()
        works.append(lambda runner=runner, seeds=setting.seeds: runner.run(seeds, raw=False))
        steps.append(works[-1]().scores[:, runner.layout.scores.index("total_steps")].sum())
    return list(np.divide(fastest(*works), steps))


def every_method() -> None:
    composer = Composer()
    jobs = {}
    for algo in composer.choices("algo"):
        kind = composer.compose(("algo", algo))["algo"]["kind"]
        if kind == "prediction":
            jobs[algo] = f"algo={algo} env=random_walk19 episodes=100 seeds=400"
        elif kind == "control":
            jobs[algo] = (
                f"algo={algo} env=cliff_walking seeds=200 max_episode_steps=1000 regret=false"
            )
    jobs["differential_sarsa"] = "algo=differential_sarsa steps=100000 seeds=20"
    jobs["glie_mc"] += " epsilon=0.1"
    jobs["off_policy_sarsa"] += " policy=optimal"
    seconds = dict(zip(jobs, step_seconds(*jobs.values()), strict=True))
    for algo in sorted(seconds, key=seconds.get):
        figure = f"{seconds[algo] * 1e9:.1f} ns, {seconds[algo] / seconds['q_learning']:.2f}x"
        show(f"{algo}, a step, against q_learning", figure, "2x" if algo in ONE_STEP else "")


def traces_in_a_large_table() -> None:
    for algo in ("td_lambda", "true_online_td", "sarsa_lambda"):
        job = f"algo={algo} env=random_walk max_episode_steps=200 episodes=20000 seeds=1 gamma=0.9"
        job += " regret=false" * (algo == "sarsa_lambda")
        small, large = step_seconds(f"{job} env.size=1001", f"{job} env.size=100001")
        show(f"{algo}, 100,001 states against 1,001", f"{large / small:.2f}x")


def gymnasium_stepping(name: str, options: str, episodes: int) -> None:
    overrides = (
        f"algo=q_learning env={name} {options} epsilon=1 episodes={episodes} seeds=1".split()
    )
    steps = int(rlbench.sweep(*overrides).runs.mean_episode_length.sum() * episodes)
    env = gymnasium.make(name)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()

    def bare() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    ours, theirs = fastest(lambda: rlbench.sweep(*overrides, progress=False).runs, bare, repeats=3)
    show(f"{name} through rlbench.sweep, against its bare loop", f"{ours / theirs:.2f}x", "1.5x")


if __name__ == "__main__":
    every_method()
    traces_in_a_large_table()
    gymnasium_stepping("CartPole-v1", "env.bins=6 env.low=-2 env.high=2", 8000)
    gymnasium_stepping("MountainCar-v0", "env.bins=12", 800)
    gymnasium_stepping("Blackjack-v1", "", 20_000)
