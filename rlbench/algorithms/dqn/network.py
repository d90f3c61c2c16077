"""The Q-network: for each seed, a multilayer perceptron with ReLUs and weights of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from rlbench.algorithms.dqn.matrices import product, room, stacked, zeros
from rlbench.algorithms.dqn.streams import Purpose, generators
from rlbench.arrays import Bools, Ints, Singles


@dataclass(frozen=True, eq=False)
class Shape:
    """What a network takes and gives."""

    units: Sequence[int]  # the inputs, each hidden layer, the actions
    one_hot: bool = False  # a state is one number: which of the inputs is 1
    legal: Bools | None = None  # [state, action], where some actions are not
    is_masked: bool = False  # a state ends in a 1 for each legal action, and a 0 for the others

    @property
    def rooms(self) -> list[int]:
        """The numbers that one seed takes for each layer's weights, then for its biases."""
        return [room(rows, out) for inputs, out in pairwise(self.units) for rows in (inputs, 1)]


class Layer(NamedTuple):
    weight: Tensor  # [seed, input, output]
    bias: Tensor  # [seed, 1, output]


class Network:
    """All the parameters lie in one flat tensor, so that Adam or a copy is one operation."""

    def __init__(self, shape: Shape, seed_count: int, device: torch.device) -> None:
        self.shape, self.seed_count, self.device = shape, seed_count, device
        size = seed_count * sum(shape.rooms)
        self.parameters = torch.zeros(size, dtype=torch.float32, device=device)
        self.layers = self.layers_of(self.parameters)
        self.illegal = None if shape.legal is None else torch.tensor(~shape.legal, device=device)
        self._passes: dict[int, ForwardPass] = {}

    @classmethod
    def random(cls, shape: Shape, seeds: Ints, device: torch.device) -> Network:
        """Weights and biases are uniform within 1 / sqrt(inputs), as in `torch.nn.Linear`."""
        network = cls(shape, len(seeds), device)
        for seed, stream in enumerate(generators(seeds, Purpose.WEIGHTS)):
            for layer in network.layers:
                bound = layer.weight.shape[1] ** -0.5
                for part in layer:
                    part[seed] = torch.from_numpy(stream.uniform(-bound, bound, part.shape[1:]))
        return network

    def copy(self) -> Network:
        other = Network(self.shape, self.seed_count, self.device)
        other.parameters.copy_(self.parameters)
        return other

    def layers_of(self, flat: Tensor) -> list[Layer]:
        """Views of a tensor that is laid out like the parameters."""
        parts = iter(flat.split_with_sizes([self.seed_count * size for size in self.shape.rooms]))
        return [
            Layer(stacked(next(parts), inputs, outputs), stacked(next(parts), 1, outputs))
            for inputs, outputs in pairwise(self.shape.units)
        ]

    def forward_pass(self, rows: int) -> ForwardPass:
        if rows not in self._passes:
            self._passes[rows] = ForwardPass(self, rows)
        return self._passes[rows]

    def __call__(self, s: Tensor) -> Tensor:
        """Q(s, .) as [seed, row, action], valid until the next call with as many rows."""
        return self.forward_pass(s.shape[1])(s)

    def values(self, s: Singles) -> Singles:
        """Q(s, .) as [row, action] in NumPy, where each seed has an equal run of the rows."""
        states = torch.from_numpy(s.reshape(self.seed_count, -1, s.shape[1]))
        return self(states.to(self.device)).numpy(force=True).reshape(len(s), -1)


class ForwardPass:
    """Runs a network on a fixed number of states for each seed, keeping every layer's output."""

    def __init__(self, network: Network, rows: int) -> None:
        self._one_hot, self._illegal = network.shape.one_hot, network.illegal
        self._is_masked = network.shape.is_masked
        self.outputs = [
            zeros(network.seed_count, rows, units, network.device) for units in network.shape.units
        ]
        self._layers = [
            product(x, layer.weight, out, plus=layer.bias)
            for layer, (x, out) in zip(network.layers, pairwise(self.outputs), strict=True)
        ]

    def __call__(self, s: Tensor) -> Tensor:
        x, *hidden, q = self.outputs
        if self._is_masked:
            s, mask = s.tensor_split([-q.shape[2]], dim=2)
        if self._one_hot:
            s = s.long()
            x.zero_().scatter_(2, s, 1.0)
        else:
            x.copy_(s)
        for layer, h in zip(self._layers, hidden, strict=False):
            layer()
            h.relu_()
        self._layers[-1]()
        if self._illegal is not None:
            q.masked_fill_(self._illegal[s[..., 0]], -torch.inf)
        if self._is_masked:
            q.masked_fill_(mask == 0, -torch.inf)
        return q
