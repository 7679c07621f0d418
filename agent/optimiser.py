"""Optimisers whose state is plain named tensors from the start."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

_MANY_STEPS = 1e9
_ABOVE_DENORMAL = 1e-13
"""Too small a decay to move a weight. It keeps dead units' squares from slow, denormal numbers."""


def clip_norm(gradients: Sequence[Tensor], most: float) -> None:
    """Scale them in place, so that together they are no longer than `most`."""
    norms = torch._foreach_norm(list(gradients), 2, torch.float32)
    norm = torch.linalg.vector_norm(torch.stack(norms))
    torch._foreach_mul_(list(gradients), (most / norm).clamp_(max=1))


class AdamW:
    """Torch's fused kernel without `torch.optim.Optimizer`, which takes a second to import."""

    def __init__(self, network: nn.Module, rate: float, epsilon: float, decay: float) -> None:
        named = {name: w for name, w in network.named_parameters() if w.requires_grad}
        self.parameters: list[Tensor] = list(named.values())
        self._rate, self._epsilon, self._decay = rate, epsilon, decay
        self._means = [torch.zeros_like(weight) for weight in self.parameters]
        self._squares = [torch.zeros_like(weight) for weight in self.parameters]
        self._steps = [weight.new_zeros(()) for weight in self.parameters]
        kinds = {"mean": self._means, "square": self._squares, "step": self._steps}
        self.tensors = {
            f"{kind}.{name}": tensor
            for kind, tensors in kinds.items()
            for name, tensor in zip(named, tensors, strict=True)
        }

    @torch.no_grad()
    def step(self, loss_gradients: Sequence[Tensor], rate_share: float = 1) -> None:
        # The fused kernel walks memory in order, so each gradient must be laid out as its weight.
        gradients = [
            gradient
            if gradient.stride() == weight.stride() and gradient.dtype == weight.dtype
            else torch.empty_like(weight).copy_(gradient)
            for weight, gradient in zip(self.parameters, loss_gradients, strict=True)
        ]
        adamw(
            self.parameters,
            gradients,
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self._rate * rate_share,
            weight_decay=self._decay,
            eps=self._epsilon,
            maximize=False,
        )


class RMSProp:
    """weight -= rate gradient / (root of the moving mean of gradient^2 + epsilon)

    That is Adam with no momentum, once its correction for early steps has died away. Torch has a
    fused kernel only for Adam.
    """

    def __init__(self, network: nn.Module, rate: float, smoothing: float, epsilon: float) -> None:
        named = {name: weight.detach() for name, weight in network.named_parameters()}
        self._rate, self._smoothing, self._epsilon = rate, smoothing, epsilon
        self._weights = list(named.values())
        self._gradients = [torch.zeros_like(weight) for weight in self._weights]
        self._steps = [weight.new_full((), _MANY_STEPS) for weight in self._weights]
        self.tensors = {f"square.{name}": torch.zeros_like(w) for name, w in named.items()}

    def step(self, loss_gradients: Sequence[Tensor], rate_share: float = 1) -> None:
        torch._foreach_copy_(self._gradients, list(loss_gradients))
        torch._fused_adam_(
            self._weights,
            self._gradients,
            self._gradients,  # Without momentum they are their own means.
            list(self.tensors.values()),
            [],
            self._steps,
            lr=self._rate * rate_share,
            beta1=0,
            beta2=self._smoothing,
            weight_decay=_ABOVE_DENORMAL,
            eps=self._epsilon,
            amsgrad=False,
            maximize=False,
        )


class MomentumSGD:
    """For one weight tensor."""

    def __init__(self, weight: Tensor, rate: float, momentum: float) -> None:
        self._weight, self._rate, self._momentum = weight.detach(), rate, momentum
        self.velocity = torch.zeros_like(self._weight)

    def step(self, loss_gradient: Tensor, rate_share: float = 1) -> None:
        self.velocity.mul_(self._momentum).add_(loss_gradient)
        self._weight.sub_(self.velocity, alpha=self._rate * rate_share)
