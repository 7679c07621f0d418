"""The usual Atari preprocessing, from any source: skipped frames, small pictures, stacks.

ALE does most of it in C++ when asked through a `View`. What a camera or another environment gives
is brought to the same form here, so that one policy can play in all of them.
"""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, model_validator

from agent.hyperparameters import Hyperparameters, Precision
from agent.interface import Task, Timestep, UnsuitableTaskError, View
from agent.observations import AreaResize
from agent.replay import Fields

Pixels = Annotated[int, Field(ge=0, le=1024)]
StackDepth = Annotated[int, Field(ge=1, le=32)]
RewardRule = Literal["sign", "clipped", "raw"]

NATURE_LAYERS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
"""The convolutions that such pictures usually go through."""
OWN_SIZE = {"picture_height": 0, "picture_width": 0, "crop_top": 0, "crop_bottom": 0}

_LUMA = np.array([0.2989, 0.587, 0.114], np.float32)  # ALE's.


class DecisionSettings(Hyperparameters):
    frame_skip: Annotated[int, Field(ge=1, le=60)] = 4
    brighter_of_two: bool = True
    picture_height: Pixels = 84
    picture_width: Pixels = 84
    crop_top: NonNegativeInt = 0
    crop_bottom: NonNegativeInt = 0
    grey: bool = True
    stacked_frames: StackDepth = 4
    rewards: RewardRule = "clipped"
    precision: Precision = "auto"

    @model_validator(mode="after")
    def _check_crop(self) -> Self:
        crop = self.crop_top + self.crop_bottom
        if crop and crop >= self.picture_height:
            raise ValueError("crop_top and crop_bottom must leave some of picture_height")
        return self

    def view(self) -> View:
        height, width = self.size_from(View.height, View.width)
        two_frames = self.brighter_of_two and self.frame_skip > 1
        return View(height, width, self.grey, self.frame_skip, two_frames)

    def size_from(self, height: int, width: int) -> tuple[int, int]:
        """Before cropping. A size of 0 stands for the frame's own."""
        return self.picture_height or height, self.picture_width or width

    def picture_shape(self, task: Task) -> tuple[int, int, int]:
        """Channels, height and width."""
        if task.parts:
            raise UnsuitableTaskError("it needs a picture. For other observations, use ppo")
        height, width = self.size_from(*task.frame_shape[:2])
        channels = 1 if self.grey else task.frame_shape[2]
        return channels, height - self.crop_top - self.crop_bottom, width

    def stack_shape(self, task: Task) -> tuple[int, int, int]:
        channels, height, width = self.picture_shape(task)
        return self.stacked_frames * channels, height, width

    def steps_per_decision(self, task: Task) -> float:
        return max(1, self.frame_skip / task.frames_per_step) if task.frames_per_step else 1


class Cadence:
    """Which steps are decisions, and what was earned between them.

    Every turn is a decision. On a rig, they are `frame_skip` console frames apart on average.
    """

    def __init__(self, task: Task, settings: DecisionSettings) -> None:
        self._steps_per_decision, self._rule = settings.steps_per_decision(task), settings.rewards
        self._steps_left = np.zeros(1)
        self._earned = np.zeros(task.streams, np.float32)
        self.held = np.zeros(task.streams, np.int64)
        self.arrays: Fields = {
            "steps_left": self._steps_left,
            "earned": self._earned,
            "held": self.held,
        }

    def links(self, timestep: Timestep) -> Fields | None:
        """If it is time to decide, the fields of replay that lead here from the last decision."""
        self._earned += timestep.rewards
        self._steps_left -= 1
        if self._steps_left[0] > 0 and timestep.follows.all():
            return None
        self._steps_left[0] = (self._steps_left[0] % -1) + self._steps_per_decision
        rewards = self._earned * timestep.follows
        self._earned[:] = 0
        if self._rule != "raw":
            rewards = np.sign(rewards) if self._rule == "sign" else rewards.clip(-1, 1)
        terminal = np.asarray(timestep.terminal)
        return {"reward": rewards, "follows": timestep.follows, "terminal": terminal}


class PictureStack:
    """Each stream's last few decisions' pictures. After a gap, the first one repeats."""

    def __init__(self, task: Task, settings: DecisionSettings) -> None:
        shape = settings.picture_shape(task)
        source, size = task.frame_shape[:2], settings.size_from(*task.frame_shape[:2])
        self._resize = None if size == source else AreaResize(source, size)
        self._rows = slice(settings.crop_top, settings.crop_top + shape[1])
        self.pictures = np.zeros((task.streams, settings.stacked_frames, *shape), np.uint8)
        """[stream, time, channel, height, width]"""

    def see(self, timestep: Timestep) -> NDArray[np.uint8]:
        """Returns the newest pictures."""
        self.pictures[:, :-1] = self.pictures[:, 1:]
        self.pictures[:, -1] = self._planes(timestep.frames)[:, :, self._rows]
        if not timestep.follows.all():
            self.pictures[~timestep.follows] = self.pictures[~timestep.follows, -1:]
        return self.pictures[:, -1]

    def _planes(self, frames: NDArray[np.uint8]) -> NDArray[np.uint8] | NDArray[np.float32]:
        channels = self.pictures.shape[2]
        if self._resize:
            planes = self._resize(np.broadcast_to(frames, (*frames.shape[:3], 3)))
        elif frames.shape[3] == channels:
            return frames.transpose(0, 3, 1, 2)
        else:
            planes = frames.transpose(0, 3, 1, 2).astype(np.float32, order="C")
        if channels == 1:
            planes = np.einsum("c,schw->shw", _LUMA, planes)[:, None]
        return np.rint(planes, out=planes)
