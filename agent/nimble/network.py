"""`nimble`'s network: a picture and the action history in, a histogram for each action out."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent.action_history import CODE_BITS, SWITCHES
from agent.interface import Task
from agent.networks import Dense, DuellingHead, pool_and_rectify
from agent.nimble.settings import NimbleSettings
from agent.observations import Shape

CHANNEL_SCALES = (1 / 128, 1 / 128, 1 / 128, 1 / 16, 1 / 16)
"""From stored bytes to inputs: three colours, then two of motion."""

_SHRINKAGE = 32
"""From a picture's side to the last feature map's."""


def picture_shape(task: Task, settings: NimbleSettings) -> Shape:
    """As near to the frame's proportions as the network's strides allow."""
    height, width, _ = task.frame_shape
    cells = max(1, round(settings.picture_size * width / height / _SHRINKAGE))
    return settings.picture_size, cells * _SHRINKAGE


def history_features(settings: NimbleSettings) -> int:
    return CODE_BITS * (1 + settings.remembered_decisions)


def _in_pairs(pixels: Tensor) -> Tensor:
    """[sample, height, width, channel] as maps, with two pixels side by side taken for one.

    The arithmetic of a stride of two is the same, and is quicker on ten channels than on five.
    """
    return torch.unflatten(pixels, 2, (-1, 2)).flatten(3).permute(0, 3, 1, 2)


class NimbleNetwork(nn.Module):
    channel_scales: Tensor

    def __init__(self, task: Task, settings: NimbleSettings) -> None:
        super().__init__()
        filters = [settings.first_filters * multiple for multiple in (1, 2, 4, 4)]
        history = history_features(settings)
        flat = filters[3] * math.prod(picture_shape(task, settings)) // _SHRINKAGE**2
        self.conv1 = nn.Conv2d(len(CHANNEL_SCALES), filters[0], 4, bias=False)
        self.conv2 = nn.Conv2d(filters[0], filters[1], 3, bias=False)
        self.conv3 = nn.Conv2d(filters[1], filters[2], 3, bias=False)
        self.conv4 = nn.Conv2d(filters[2], filters[3], 3, bias=False)
        self.history_bias = Dense(history, filters[1])
        self.dense = Dense(flat + history, settings.hidden_units)
        self.norm = nn.LayerNorm(settings.hidden_units)
        inner = math.ceil(settings.hidden_units / 2)
        self.residual1 = Dense(settings.hidden_units + history, inner)
        self.residual2 = Dense(inner, settings.hidden_units)
        switches = torch.from_numpy(SWITCHES[list(task.actions)])
        self.head = DuellingHead(settings.hidden_units, switches, settings.value_bins)
        scales = torch.tensor(CHANNEL_SCALES).view(-1, 1, 1)
        self.register_buffer("channel_scales", scales, persistent=False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def hidden_weights(self) -> dict[str, Tensor]:
        """The matrices on the way from the picture to the head."""
        layers = ("conv1", "conv2", "conv3", "conv4", "dense", "residual1", "residual2")
        return {f"{layer}.weight": self.get_parameter(f"{layer}.weight") for layer in layers}

    def forward(self, pictures: Tensor, history: Tensor, dtype: torch.dtype) -> Tensor:
        """[sample, height, width, channel] and [sample, feature] to [sample, action, bin]."""

        def convolve(maps: Tensor, weight: Tensor) -> Tensor:
            return functional.conv2d(maps, weight.to(dtype), padding=1)

        # Bytes convert faster by way of float32 than directly.
        maps = _in_pairs(pictures.float().to(dtype))
        # Scaling the few weights is the same as scaling the many pixels.
        weight = _in_pairs((self.conv1.weight * self.channel_scales).permute(0, 2, 3, 1).to(dtype))
        maps = pool_and_rectify(functional.conv2d(maps, weight, stride=(2, 1), padding=(1, 0)))
        bias = self.history_bias(history).to(dtype)[..., None, None]
        maps = pool_and_rectify(convolve(maps, self.conv2.weight).add_(bias))
        maps = pool_and_rectify(convolve(maps, self.conv3.weight))
        maps = pool_and_rectify(convolve(maps, self.conv4.weight))
        flat, history = maps.permute(0, 2, 3, 1).flatten(1), history.to(dtype)
        hidden = self.dense(torch.cat([flat, history], dim=1))
        hidden = self.norm(hidden.to(self.norm.weight.dtype)).to(dtype)
        inner = self.residual1(torch.cat([hidden.relu(), history], dim=1)).relu_()
        logits: Tensor = self.head((hidden + self.residual2(inner)).relu_())
        return logits
