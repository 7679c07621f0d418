"""`dqn`: Q-learning from uniform replay, with no target network."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from agent.captured import Captured
from agent.dqn.network import DQNNetwork
from agent.dqn.settings import DQNSettings
from agent.interface import Task
from agent.optimiser import RMSProp
from agent.q_learner import QLearner
from agent.replay import Fields
from agent.returns import n_step_return

_HELD_OUT_SPACING_DECISIONS = 8


class DQN(QLearner[DQNNetwork, DQNSettings]):
    Settings = DQNSettings

    def __init__(self, task: Task, settings: DQNSettings, seed: int) -> None:
        super().__init__(task, settings, seed, lambda: DQNNetwork(task, settings))
        self._optimiser = RMSProp(
            self._online,
            settings.learning_rate,
            settings.rmsprop_smoothing,
            settings.rmsprop_epsilon,
        )
        self._rank_actions = Captured(self._values, self._device)
        self._value_held_out = Captured(self._values, self._device)
        self._loss_and_gradients = Captured(self._loss, self._device, self._target.learned)
        count = settings.held_out_states * task.learning
        self._held_out = np.zeros((count, *self._stack.pictures.shape[1:]), np.uint8)
        self._decisions_held_out = np.zeros(1, np.int64)

    def _values(self, stacks: Tensor) -> tuple[Tensor]:
        return (self._target.working(stacks, self._dtype),)

    def _action_values(self, pictures: NDArray[np.uint8]) -> Tensor:
        return self._rank_actions(pictures)[0]

    def _remember(self, row: Fields) -> None:
        """The first decisions supply the held-out states, and none of them is learned from."""
        first = int(self._decisions_held_out[0])
        if first >= len(self._held_out) * _HELD_OUT_SPACING_DECISIONS:
            super()._remember(row)
            return
        for decision, stack in enumerate(self._stack.pictures, first):
            place = decision // _HELD_OUT_SPACING_DECISIONS
            self._held_out[place : place + 1] = stack
        self._decisions_held_out += self.task.streams

    def learn(self) -> dict[str, float]:
        assert self.replay is not None
        settings = self._settings
        batch = self.replay.sample(
            self._sampling, settings.batch_size, 0, settings.return_decisions
        )
        loss, value, *gradients = self._loss_and_gradients(*self._arrays_of(batch))
        rows_played = (self._age_decisions - int(self._decisions_held_out[0])) // self.task.streams
        easing = min(settings.easing_decisions, settings.replay_decisions)
        self._optimiser.step(gradients, self._rate_share(easing, rows_played))
        self._target.follow()
        more = {}
        if len(self._held_out) and self.updates % settings.held_out_updates == 0:
            more["held_out_max_q"] = self._value_held_out(self._held_out)[0].amax(dim=1).mean()
        return self._finish_update(loss, value, **more) | {"exploration": self._exploration()}

    def _loss(
        self,
        stack: Tensor,
        choice: Tensor,
        rewards: Tensor,
        lengths: Tensor,
        stack_last: Tensor,
        terminal_last: Tensor,
    ) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            value_last = self._values(stack_last)[0].amax(dim=1) * ~terminal_last
        targets = n_step_return(rewards, lengths, value_last, self._settings.discount)
        (q,) = self._values(stack)
        errors = torch.where(lengths > 0, targets - q.gather(1, choice[:, None])[:, 0], 0)
        return errors.square().mean(), q.detach().amax(dim=1).mean()

    def warm_up(self) -> None:
        self._rank_actions(self._stack.pictures)
        if self.replay is not None:
            blank = self.replay.blank(self._settings.batch_size, self._settings.return_decisions)
            self._loss_and_gradients(*self._arrays_of(blank))
            if len(self._held_out):
                self._value_held_out(self._held_out)

    def _optimiser_tensors(self) -> dict[str, Tensor]:
        return self._optimiser.tensors

    def _acting_arrays(self) -> Fields:
        held_out: Fields = {
            "held_out": self._held_out,
            "held_out_decisions": self._decisions_held_out,
        }
        return super()._acting_arrays() | held_out
