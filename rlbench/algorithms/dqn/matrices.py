"""Stacks of matrices, one for each seed, laid out and multiplied the way that is fastest."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

# BLAS and Adam round differently at different offsets into a cache line. Starting every matrix
# on a line of its own makes a seed's numbers the same wherever it is in the stack.
LINE = 16
LARGE_PRODUCT = 2**17  # multiplications for one seed, above which oneDNN repays its set-up

CPU_PRODUCTS = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]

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
    multiply = partial(torch.bmm, a, b) if plus is None else partial(torch.baddbmm, plus, a, b)
    multiply = partial(multiply, out=out)
    is_large = a.shape[2] * rows * columns >= LARGE_PRODUCT
    if is_large and out.is_cpu and out.is_contiguous() and _onednn_keeps_precision():
        return partial(_with_onednn, multiply)
    return multiply


def _with_onednn(multiply: Operation) -> None:
    """Torch's usual BLAS runs at half speed on AMD processors, and oneDNN does not.

    Torch hands it a float32 product only together with permission to round to bfloat16.
    """
    CPU_PRODUCTS.fp32_precision = "bf16"
    try:
        multiply()
    finally:
        CPU_PRODUCTS.fp32_precision = "ieee"


@cache
def _onednn_keeps_precision() -> bool:
    """oneDNN uses that permission only on processors with matrix units, where we leave it out."""
    identity = torch.eye(256, dtype=torch.float32, device="cpu").repeat(2, 1, 1)
    thirds, out = torch.full_like(identity, 1 / 3), torch.empty_like(identity)
    _with_onednn(partial(torch.bmm, identity, thirds, out=out))
    return torch.equal(out, thirds)
