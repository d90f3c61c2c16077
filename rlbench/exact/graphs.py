"""Searches of a graph whose edges from node s lead to `target[first[s]:first[s + 1]]`."""

from collections.abc import Callable
from functools import cache
from typing import ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from rlbench.arrays import Bools, Ints
from rlbench.compiling import Kernel, inlined

P = ParamSpec("P")
R = TypeVar("R")
Indices = NDArray[np.uint32]  # for hot loops: compact, and never checked for being negative

PLAIN_SIZE = 5_000
_kernel = cache(Kernel)


def sized(function: Callable[P, R], size: int) -> Callable[P, R]:
    """`function` compiled, unless nodes and edges are too few to repay loading machine code."""
    return function if size <= PLAIN_SIZE else _kernel(function)


@inlined
def group_by(key: Ints, groups: int) -> tuple[Ints, Ints]:
    """`first` and `order`, such that the items with key k are `order[first[k]:first[k + 1]]`."""
    first = np.zeros(groups + 2, np.int64)
    order = np.empty(len(key), np.int64)
    for k in key:
        first[k + 2] += 1
    for k in range(groups):
        first[k + 2] += first[k + 1]
    for item in range(len(key)):
        slot = key[item] + 1
        order[first[slot]] = item
        first[slot] += 1
    return first[:-1], order


def offsets(key: Ints, groups: int) -> Ints:
    """Where each group starts once items are sorted by key, and where the last one ends."""
    return np.concatenate(([0], np.bincount(key, minlength=groups).cumsum()))


def spread(source: Ints, target: Ints, seeds: Bools) -> Bools:
    """The seeds, and every node that edges from `source` to `target` lead to from them."""
    found = seeds.copy()
    first, target = offsets(source, len(seeds)), target[np.argsort(source, kind="stable")]
    sized(_flood, len(seeds) + len(target))(first, target, found)
    return found


def _flood(first: Ints, target: Ints, found: Bools) -> None:
    pending = [s for s in range(len(found)) if found[s]]
    while pending:
        s = pending.pop()
        for t in target[first[s] : first[s + 1]]:
            if not found[t]:
                found[t] = True
                pending.append(t)


@inlined
def strong_components(first: Ints, target: Ints) -> tuple[Ints, Ints]:
    """Each node's component, and the nodes by component. Edges never lead to a later component.

    This is Tarjan's algorithm with an explicit stack.
    """
    n = len(first) - 1
    work = np.zeros((7, n), np.int64)
    component, order, path, open_nodes = work[0], work[1], work[2], work[3]
    rank, low, next_edge = work[4], work[5], work[6]
    seen = opened = closed = components = 0
    for root in range(n):
        depth = -1 if rank[root] else 0
        path[0] = root
        while depth >= 0:
            s = path[depth]
            if rank[s] == 0:
                seen += 1
                rank[s] = low[s] = seen
                next_edge[s] = first[s]
                open_nodes[opened] = s
                opened += 1
            if next_edge[s] < first[s + 1]:
                t = target[next_edge[s]]
                if rank[t]:
                    low[s] = min(low[s], low[t])
                    next_edge[s] += 1
                else:
                    depth += 1
                    path[depth] = t
                continue
            depth -= 1
            if low[s] == rank[s]:
                while low[s] <= n:
                    opened -= 1
                    t = open_nodes[opened]
                    low[t], component[t], order[closed] = n + 1, components, t
                    closed += 1
                components += 1
    return component, order
