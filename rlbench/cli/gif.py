"""`python -m rlbench gif FOLDER`"""

import io
import os
from pathlib import Path
from typing import Any

lazy from gymnasium.error import DependencyNotInstalled
lazy from PIL import Image

from rlbench.cli.arguments import Parser, help_section
from rlbench.engine.keys import checked
from rlbench.errors import InputError, suggest
from rlbench.families import KEYS as EVERY_KEY
lazy from rlbench.configure.request import from_overrides
lazy from rlbench.policy import Env, Policy
lazy from rlbench.store.tables import open_tables
lazy from rlbench.store.trained import config_of, gymnasium_env, trained_policy

DESCRIPTION = "Records one greedy episode of a network that a sweep trained and saved in FOLDER."
KEYS = {
    "seed": "whose network plays; by default the first",
    "setting": "which of the sweep's settings, counted from 0",
    "out": "the file; by default FOLDER/play-SETTING-SEED.gif",
    "overwrite": "true replaces a different file at `out`",
}
MAX_FRAMES = 1000
SHORTEST_FRAME = 20  # milliseconds; browsers slow down anything shorter


def main(arguments: list[str]) -> int:
    parser = Parser("gif", DESCRIPTION, help_section("keys", KEYS), words="FOLDER [key=value]")
    words = parser.read(arguments).overrides
    if not words:
        raise InputError(
            "Give the folder of a sweep that trained networks: python -m rlbench gif FOLDER"
        )
    folder, keys = Path(words[0]).expanduser(), _keys(words[1:])

    tables, setting = open_tables(folder), keys.get("setting", 0)
    config = config_of(tables, setting)
    if "env" in tables.manifest["settings"][setting].get("from_python", ()):
        raise InputError(
            f"env={config['env']} was a Python function, which a folder does not keep. "
            "Register the environment, and train with env=MODULE:ID."
        )
    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):  # pygame needs no screen or speaker
        os.environ.setdefault(driver, "dummy")
    limit = min(config["max_episode_steps"], MAX_FRAMES)
    with gymnasium_env(config, render_mode="rgb_array", max_episode_steps=limit) as env:
        policy = trained_policy(tables, keys.get("seed"), setting, env)
        frames, total = _play(env, policy, config["env"], config.get("env.mask") is not False)
        duration = max(1000 // env.metadata.get("render_fps", 25), SHORTEST_FRAME)
    gif = io.BytesIO()
    frames[0].save(gif, "GIF", save_all=True, append_images=frames[1:], duration=duration, loop=0)

    seed = keys.get("seed", tables.manifest["settings"][setting]["seeds"][0][0])
    out = Path(keys.get("out") or folder / f"play-{setting}-{seed}.gif").expanduser()
    _write(out, gif.getvalue(), keys.get("overwrite", False))
    print(f"Wrote {out}: seed {seed} scored {total:g} in {len(frames) - 1} steps.")
    return 0


def _keys(words: list[str]) -> dict[str, Any]:
    for key in (word.partition("=")[0] for word in words):
        if key not in KEYS:
            raise InputError(f"gif has no key {key}. {suggest(key, KEYS)}")
    given = from_overrides(words, False).items()
    return {key: checked(key, value, EVERY_KEY) for key, (value,) in given if value is not None}


def _play(env: Env, policy: Policy, name: str, is_masked: bool) -> tuple[list[Image.Image], float]:
    def frame() -> Image.Image:
        try:
            pixels: Any = env.render()
        except DependencyNotInstalled:
            raise InputError('Drawing needs pygame. Install it: pip install ".[dqn]"') from None
        return Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE)

    if "rgb_array" not in env.metadata.get("render_modes", ()):
        raise InputError(f"env={name} cannot draw itself, so there is nothing to record.")
    observation, info = env.reset(seed=0)
    frames, total, ended = [frame()], 0.0, False
    while not ended:
        action = policy(observation, info if is_masked else None)
        observation, reward, terminated, truncated, info = env.step(action)
        frames.append(frame())
        total, ended = total + float(reward), terminated or truncated
    return frames, total


def _write(out: Path, data: bytes, overwrite: bool) -> None:
    partial = out.parent / f".{out.name}.{os.getpid()}"
    try:
        if out.exists() and not overwrite and out.read_bytes() != data:
            raise InputError(f"{out} exists. Choose another out=, or add overwrite=true.")
        out.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(out)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to out={out}: {error.strerror}.") from None
