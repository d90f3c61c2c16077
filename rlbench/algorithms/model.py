"""The maximum-likelihood model of some episodes, at a cost that follows the states seen."""

from typing import NamedTuple

import numpy as np

from rlbench.algorithms.memory import Room
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined_methods, making_arrays
from rlbench.envs.model import Log
from rlbench.exact.chains import solve_chain

MOST_TRANSITIONS = 10_000_000


@inlined_methods
class Model(NamedTuple):
    """Counts of the transitions seen. States get a node number as they are met, from 1."""

    node: Ints  # by state; 0 until met
    state: Ints  # the rest of these are by node
    visits: Floats
    endings: Floats
    reward_total: Floats
    newest_edge: Ints  # edges count from 1 too, and each links to the one before
    source: Ints  # by edge
    target: Ints
    times: Floats
    older_edge: Ints
    used: Ints  # nodes, edges, episodes
    first_solved: int  # earlier episodes are not measured, so need no solution
    changes_unvisited_states: bool = True

    @classmethod
    def new(cls, room: Room) -> Model:
        nodes, problem, keys = room.size + 1, room.problem, room.keys
        edges = 1 + min(nodes**2, len(getattr(problem, "reward", ())) or MOST_TRANSITIONS)
        first_solved = 1
        if isinstance(problem, Log) and keys["watch_state"] is None:  # there is no truth to measure
            first_solved = keys.get("episodes", 0) or problem.first_step.searchsorted(
                keys.get("steps", 0)
            )

        def whole(size: int) -> Ints:
            return room.take(size).view(np.int64)

        return cls(
            node=whole(nodes),
            state=whole(nodes),
            visits=room.take(nodes),
            endings=room.take(nodes),
            reward_total=room.take(nodes),
            newest_edge=whole(nodes),
            source=np.empty(edges, np.int64),
            target=np.empty(edges, np.int64),
            times=np.empty(edges),
            older_edge=np.empty(edges, np.int64),
            used=whole(3),
            first_solved=int(first_solved),
        )

    def meet(self, s: int) -> int:
        if self.node[s] == 0:
            self.used[0] += 1
            self.node[s], self.state[self.used[0]] = self.used[0], s
        node: int = self.node[s]
        return node

    def observe(self, s: int, r: float, s_next: int, ends: bool) -> None:
        here = self.meet(s)
        self.visits[here] += 1
        self.reward_total[here] += r
        if ends:
            self.endings[here] += 1
            return
        there, edge = self.meet(s_next), self.newest_edge[here]
        while edge and self.target[edge] != there:
            edge = self.older_edge[edge]
        if not edge:
            edge = self.used[1] = self.used[1] + 1
            if edge == len(self.times):
                raise MemoryError("batch TD met more distinct transitions than it has room for")
            self.source[edge], self.target[edge], self.times[edge] = here, there, 0.0
            self.older_edge[edge], self.newest_edge[here] = self.newest_edge[here], edge
        self.times[edge] += 1

    @making_arrays
    def solve(self, V: Floats, gamma: float) -> None:
        """Set V to the model's values. Where it loops for ever on rewards, V stays as it is."""
        self.used[2] += 1
        if self.used[2] < self.first_solved:
            return
        nodes, edges = self.used[0] + 1, self.used[1] + 1
        stop, reward, probability = np.ones(nodes), np.zeros(nodes), np.empty(edges - 1)
        for node in range(1, nodes):
            visits = self.visits[node]
            stop[node] = self.endings[node] / visits if visits else 1.0
            reward[node] = self.reward_total[node] / visits if visits else V[self.state[node]]
        for edge in range(1, edges):
            probability[edge - 1] = self.times[edge] / self.visits[self.source[edge]]
        v = solve_chain(
            self.source[1:edges], self.target[1:edges], probability, stop, reward, gamma
        )
        for node in range(1, nodes):
            if not np.isnan(v[node]):
                V[self.state[node]] = v[node]
