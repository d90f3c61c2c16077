"""Stacks of matrices, one for each seed, laid out and multiplied the way that is fastest."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

# BLAS and Adam round differently at different offsets into a cache line. Starting every matrix
# on a line of its own makes a seed's numbers the same wherever it is in the stack.
LINE = 16

Operation = Callable[[], object]


def room(rows: int, columns: int) -> int:
    """How many numbers one seed's matrix takes up."""
    return -(-rows * columns // LINE) * LINE


def stacked(numbers: Tensor, rows: int, columns: int) -> Tensor:
    """View flat numbers as [seed, row, column], with the longer side running through memory.

    BLAS is several times slower when it has to write many short lines.
    """
    if rows > columns:
        return stacked(numbers, columns, rows).mT
    return numbers.view(-1, room(rows, columns))[:, : rows * columns].view(-1, rows, columns)


def zeros(seeds: int, rows: int, columns: int, device: torch.device) -> Tensor:
    numbers = torch.zeros(seeds * room(rows, columns), dtype=torch.float32, device=device)
    return stacked(numbers, rows, columns)


def product(a: Tensor, b: Tensor, out: Tensor, plus: Tensor | None = None) -> Operation:
    """A function that sets `out = a @ b + plus`, from what the tensors hold when it is called."""
    _, rows, columns = out.shape
    if rows > columns:
        return product(b.mT, a.mT, out.mT, None if plus is None else plus.mT)
    if plus is None:
        return partial(torch.bmm, a, b, out=out)
    return partial(torch.baddbmm, plus, a, b, out=out)
