"""Methods that train a network, for a stack of seeds at once."""

import re
from typing import Any

from rlbench.engine.family import Family
from rlbench.engine.keys import (
    Invalid,
    Key,
    count,
    flag,
    number,
    one_of,
    optional,
    positive,
    shared,
    unit,
    whole,
)
from rlbench.engine.quantities import POSITIVE, Quantity

MAX_LAYERS, MAX_WIDTH = 32, 65_536


def _widths(value: Any) -> list[int]:
    widths = value if isinstance(value, list | tuple) else [value]
    try:
        whole(0, MAX_LAYERS)(len(widths))
        return [whole(1, MAX_WIDTH)(width) for width in widths]
    except Invalid:
        raise Invalid(
            f"must list up to {MAX_LAYERS} layers of 1 to {MAX_WIDTH:,} units, as in [64,64]"
        ) from None


def _device(value: Any) -> str:
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", str(value).lower()):
        raise Invalid("must be cpu, cuda, or a numbered GPU such as cuda:1")
    return str(value).lower()


KEYS = {
    **shared("epsilon", "epsilon_final", "epsilon_decay", "gamma"),
    "lr": Key(unit, "DQN: Adam's learning rate at the start", label="Learning rate"),
    "lr_final": Key(optional(unit), "DQN: where lr ends, falling linearly; null keeps it"),
    "hidden": Key(_widths, "DQN: the widths of the hidden layers, as in [64,64]", is_list=True),
    "batch_size": Key(whole(1, 10**6), "DQN: transitions in one update"),
    "buffer_size": Key(positive, "DQN: how many of the latest transitions replay keeps"),
    "learning_starts": Key(count, "DQN: steps before the first update"),
    "train_every": Key(positive, "DQN: steps between updates"),
    "target_period": Key(positive, "DQN: steps between copies to the target network; 1 for none"),
    "replay": Key(flag, "DQN: false trains on the latest batch_size steps only"),
    "double": Key(flag, "DQN: true for double DQN"),
    "loss": Key(one_of("mse", "huber"), "DQN: mse or huber"),
    **shared("steps", "eval_episodes", "eval_steps"),
    "solved_return": Key(
        optional(number(-1e12, 1e12)),
        "DQN: the return that solves; by default Gymnasium's",
        is_task=True,
    ),
    "device": Key(_device, "DQN: cpu or cuda", is_task=True, is_incidental=True),
    **shared("max_episode_steps", "burn_in", "watch_state", "measure", "record_every"),
}

QUANTITIES = {
    "solved": Quantity(
        "1 if the final network reaches solved_return",
        "higher",
        heading="solved",
        note="solved: by the final network. steps to solve: over the seeds that ever did.",
        is_share=True,
    ),
    "steps_to_solve": Quantity(
        "the first evaluation that does",
        "lower",
        POSITIVE,
        heading="steps to solve",
        is_partial=True,
    ),
    "training_episodes": Quantity("the episodes that a network finished", limits=POSITIVE),
}

FAMILY = Family(
    kinds=("dqn",),
    method=f"{__name__}.method:DeepMethod",
    keys=KEYS,
    quantities=QUANTITIES,
    packages=("torch",),
    check_seeds="dqn_seeds",
)
