"""Picks the subcommand, and turns errors into messages and exit statuses."""

import atexit
import gc
import importlib
import logging
import os
import sys

from rlbench.errors import InputError, RunError, suggest
from rlbench.printing import SPELL_OUT

COMMANDS = {
    "report": "regenerates results/: the tables, claims and figures of each experiment",
    "check": "reruns experiments or sweep folders, and compares with what is stored",
    "compare": "tunes each algorithm, then says which is better on fresh seeds",
    "gif": "records a trained network playing an episode",
    "verify": "checks your own algorithm against a built-in one, and names its mistake",
    "list": "the algorithms, environments and experiments",
}


def main(arguments: list[str]) -> int:
    """0 is fine; 1 means that a run, a check or a verification failed; 2 is bad usage or input."""
    word = arguments[0] if arguments else ""
    resumes = word in ("compare", "report") or word not in COMMANDS
    afresh = [each for each in arguments if each.lower() in ("overwrite=true", "--force")]
    without = f", without {afresh[0]}," if afresh else ""
    advice = f" The same command{without} goes on from where it stopped." * resumes
    try:
        if word in COMMANDS:
            module, arguments = word, arguments[1:]
        elif word.isidentifier():
            raise InputError(f"{word} is no command, nor a key=value. {suggest(word, COMMANDS)}")
        else:
            module = "sweep"
        status: int = importlib.import_module(f"rlbench.cli.{module}").main(arguments)
    except InputError as error:
        print(f"rlbench: {error}", file=sys.stderr)
        return 2
    except RunError as error:
        print(f"rlbench: {error}{advice}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"\nInterrupted.{advice}", file=sys.stderr)
        return 130
    return status


def run() -> None:
    """The entry point of a process of its own."""
    # Runs last at exit. Shutting Python down under a thread that Ctrl-C left in torch would abort.
    status = 1
    atexit.register(lambda: status == 130 and os._exit(status))
    # Imports make many objects and little garbage, so collecting them as usual only costs time.
    gc.set_threshold(200_000, 50, 100)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors=SPELL_OUT)  # type: ignore[union-attr]
    sys.path.append("")  # so that the console script finds env=MODULE:ID where `python -m` does
    logger = logging.getLogger("rlbench")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    gc.freeze()
    sys.exit(status)
