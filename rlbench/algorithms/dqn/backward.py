"""Step 12 of the slide: the gradient of the loss, layer by layer, then one step of Adam.

Autograd gives the same numbers, but builds a graph and allocates every tensor at each update.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from rlbench.algorithms.dqn.matrices import Operation, product, zeros
from rlbench.algorithms.dqn.network import Network

# The derivative of each loss with respect to the error Q(s, a) - y.
LOSS_SLOPES: dict[str, Callable[[Tensor], Tensor]] = {
    "mse": lambda error: 2 * error,
    "huber": lambda error: error.clamp(-1, 1),
}


class Optimiser:
    """Adam with torch's default constants. Its state is per weight, so seeds stay apart."""

    def __init__(self, q: Network, batch_size: int, loss: str) -> None:
        self._parameters = q.parameters
        self._slope = LOSS_SLOPES[loss]
        self._forward = q.forward_pass(batch_size)
        self._gradient, self._mean, self._square = (
            torch.zeros_like(q.parameters) for _ in range(3)
        )
        self._updates = q.parameters.new_zeros(())
        self._backward = self._plan_backward_pass(q, batch_size)

    def _plan_backward_pass(self, q: Network, batch_size: int) -> list[Operation]:
        """The chain rule from the last layer down. `delta` is dL/d(a layer's linear output)."""
        *inputs, delta = self._forward.outputs
        gradients = q.layers_of(self._gradient)
        ones = zeros(q.seed_count, 1, batch_size, q.device).fill_(1)
        plan = []
        for i, x in reversed(list(enumerate(inputs))):
            plan.append(product(x.mT, delta, out=gradients[i].weight))
            plan.append(product(ones, delta, out=gradients[i].bias))
            if i > 0:
                below = zeros(q.seed_count, batch_size, x.shape[2], q.device)
                plan.append(product(delta, q.layers[i].weight.mT, out=below))
                plan.append(partial(_through_relu, below, x, 0, grad_input=x))
                delta = x  # x has served, and reusing its memory keeps the pass in the cache
        return plan

    def minimise_loss(self, s: Tensor, a: Tensor, y: Tensor, lr: float) -> None:
        """One step down L = mean over the batch of loss(Q(s, a) - y)."""
        q, a = self._forward(s), a.long()
        slope = self._slope(q.gather(2, a) - y) / y.shape[1]
        q.zero_().scatter_(2, a, slope)  # now dL/dQ, where the backward pass starts
        for operation in self._backward:
            operation()
        self._updates += 1
        # The kernel behind torch.optim.Adam(fused=True), whose wrapper costs more than it does.
        torch._fused_adam_(
            [self._parameters],
            [self._gradient],
            [self._mean],
            [self._square],
            [],
            [self._updates],
            lr=lr,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
        )


_through_relu = torch.ops.aten.threshold_backward.grad_input
