"""Plants bugs, one at a time, in a copy of the source, and shows whether `check` catches each.

Usage: python benchmarks/check_detection.py [NAME...] [key=value...] [options]

The names are those of check_patches.py, and the keys go to `check`. DQN is checked on 4 seeds.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from check_patches import BUGS, HARMLESS, Patch
from measure import CHECKOUT

PATCHES = BUGS | HARMLESS


def rlbench(folder: Path, *words: str, **env: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "rlbench", *words, "progress=false"]
    return subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)


def check_patched(patches: list[Patch], words: list[str]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name)
        for part in ("rlbench", "conf", "experiments"):
            shutil.copytree(
                CHECKOUT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__")
            )
        for patch in patches:
            file = copy / patch.file
            file.write_text(patch.applied(file.read_text(encoding="utf-8")), encoding="utf-8")
        return rlbench(copy, "check", *words, RLBENCH_CACHE=str(copy / "cache"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="NAME|key=value")
    parser.add_argument("--reseed", action="store_true", help="also change the tabular draws")
    parser.add_argument("--quick", action="store_true", help="rerun one algorithm for each bug")
    parser.add_argument("--results", type=Path, help="the baseline; by default one is made afresh")
    parsed = parser.parse_intermixed_args()
    keys = [word for word in parsed.words if "=" in word]
    names = [word for word in parsed.words if "=" not in word] or list(PATCHES)
    if unknown := set(names) - PATCHES.keys():
        parser.error(f"there is no patch {unknown.pop()}. Choose from: {', '.join(PATCHES)}")
    if not any(key.startswith("dqn_seeds=") for key in keys):
        keys.append("dqn_seeds=4")

    wrong = []
    with tempfile.TemporaryDirectory() as scratch:
        results = (parsed.results or Path(scratch)).resolve()
        if not parsed.results:
            needed = {each for name in names for each in PATCHES[name].experiments.split()}
            rlbench(CHECKOUT, "report", *sorted(needed), f"out={results}").check_returncode()
        for name in names:
            patch, is_bug = PATCHES[name], name in BUGS
            patches = [patch] + [HARMLESS["other_random_numbers"]] * (parsed.reseed and is_bug)
            words = [*patch.experiments.split(), f"results={results}", *keys]
            done = check_patched(
                patches, words + [f"algo={patch.algo}"] * (parsed.quick and is_bug)
            )
            lines = done.stdout.splitlines()
            # A patch that only crashes, or changes nothing, does not test the statistics.
            if is_bug:
                moved = [line for line in lines if re.search(" was .*(,| is) now ", line)]
                is_right = done.returncode == 1 and bool(moved) and "failed:" not in done.stdout
                outcome, shown = "caught" if is_right else "MISSED", moved[:1]
            else:
                is_right = done.returncode == 0 and ": consistent" in done.stdout
                outcome, shown = "passed" if is_right else "NOT CONSISTENT", []
            print(f"{name}: {outcome} on {patch.experiments}")
            print(
                "".join(f"{line}\n" for line in (shown if is_right else lines)), end="", flush=True
            )
            if not is_right:
                wrong.append(name)
                print(done.stderr[-500:] * (not lines), end="")
    for kind, group in (("bugs caught", BUGS), ("harmless edits passed", HARMLESS)):
        tried = group.keys() & names
        print(f"{len(tried - set(wrong))} of {len(tried)} {kind}")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
