"""Searches of a graph whose edges lead from `source` to `target`.

SciPy is imported only when needed: it would add a tenth to a command on a small problem.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from rlbench.arrays import Bools, Ints
from rlbench.compiling import Kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


PLAIN_SIZE = 5_000
FEW_EDGES = 500
_kernel = cache(Kernel)


def sized[**P, R](function: Callable[P, R], size: int) -> Callable[P, R]:
    """`function` compiled, unless nodes and edges are too few to repay loading machine code."""
    return function if size <= PLAIN_SIZE else _kernel(function)


def offsets(key: Ints, groups: int) -> Ints:
    """Where each group starts once items are sorted by key, and where the last one ends."""
    return np.concatenate(([0], np.bincount(key, minlength=groups).cumsum()))


def spread(source: Ints, target: Ints, seeds: Bools) -> Bools:
    """The seeds, and every node that the edges lead to from them."""
    found, n = seeds.copy(), len(seeds)
    if not (seeds[source] > seeds[target]).any():
        return found
    if len(source) <= FEW_EDGES:
        while len(new := target[found[source] > found[target]]):
            found[new] = True
        return found
    from scipy.sparse.csgraph import breadth_first_order

    # SciPy searches from one node, so add a node that leads to every seed.
    source = np.append(source, np.full(np.count_nonzero(seeds), n))
    graph = _graph(source, np.append(target, np.flatnonzero(seeds)), n + 1)
    found[breadth_first_order(graph, n, return_predecessors=False)[1:]] = True
    return found


def strong_components(source: Ints, target: Ints, nodes: int) -> Ints:
    """A number for each node, shared by the nodes that all lead to each other."""
    from scipy.sparse.csgraph import connected_components

    graph = _graph(source, target, nodes)
    return connected_components(graph, connection="strong")[1].astype(np.int64)


def _graph(source: Ints, target: Ints, nodes: int) -> csr_array[np.float64]:
    from scipy.sparse import csr_array

    return csr_array(
        (np.ones(len(source)), (source.astype(np.int32), target.astype(np.int32))),
        shape=(nodes, nodes),
    )
