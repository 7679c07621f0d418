"""`btr`: Munchausen IQN with noisy duelling heads, from prioritised n-step replay."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from agent.btr.diagnosis import Diagnosis
from agent.btr.layers import SpectralConvolution
from agent.btr.network import BTRNetwork
from agent.btr.settings import BTRSettings
from agent.captured import Captured
from agent.interface import State, Task
from agent.losses import quantile_huber_loss
from agent.networks import TargetNetwork
from agent.optimiser import AdamW, clip_norm
from agent.priorities import Priorities
from agent.q_learner import QLearner
from agent.returns import greedy_values, munchausen_term, n_step_return, soft_values

_LEAST_ERROR = 1e-6


class BTR(QLearner[BTRNetwork, BTRSettings]):
    Settings = BTRSettings
    usual_streams = 64

    def __init__(self, task: Task, settings: BTRSettings, seed: int) -> None:
        super().__init__(task, settings, seed, lambda: BTRNetwork(task, settings))
        self._lagging = TargetNetwork(self._online, self._dtype)
        """The paper's target network."""
        self._optimiser = AdamW(self._online, settings.learning_rate, settings.adam_epsilon, 0)
        self._spectral = [m for m in self._online.modules() if isinstance(m, SpectralConvolution)]
        self._quantiles = settings.quantiles if settings.iqn else 1
        rows = 1 if self.replay is None else self.replay.capacity_rows
        self._priorities = Priorities(rows * task.streams, self._sampling)
        self._rank_actions = Captured(self._values, self._device)
        self._loss_and_gradients = Captured(self._loss, self._device, self._target.learned)

    def _draws(self, random: np.random.Generator, samples: int) -> list[NDArray[np.float32]]:
        """The fractions and the noise for one pass. An evaluation has no noise."""
        taus = random.random((samples, self._quantiles), np.float32)
        if not self._settings.iqn:
            taus[:] = 0.5  # The quantile loss is then half of Huber's.
        normals = random.standard_normal(self._online.noise_count, np.float32)
        return [taus, normals * self.task.learning]

    def _values(self, stacks: Tensor, taus: Tensor, normals: Tensor) -> tuple[Tensor]:
        return (self._target.working(stacks, taus, normals, self._dtype).mean(dim=1),)

    def _action_values(self, pictures: NDArray[np.uint8]) -> Tensor:
        return self._rank_actions(pictures, *self._draws(self._exploring, len(pictures)))[0]

    def learn(self) -> dict[str, float]:
        assert self.replay is not None
        settings, random, priorities = self._settings, self._sampling, self._priorities
        diagnosis = self._diagnosis() if self.updates % settings.diagnosis_updates == 0 else None
        batch = self.replay.sample(
            random, settings.batch_size, 0, settings.return_decisions, draw=priorities.draw
        )
        weights = priorities.importance_weights(batch.places, settings.importance_exponent)
        loss, value, errors, *gradients = self._loss_and_gradients(
            *self._arrays_of(batch), *self._loss_extras(weights, random)
        )
        clip_norm(gradients, settings.gradient_norm)
        self._optimiser.step(gradients)
        for convolution in self._spectral:
            convolution.iterate()
        self._target.follow()
        figures = self._finish_update(loss, value, **(diagnosis.figures() if diagnosis else {}))
        priorities.update(
            batch.places, (errors.cpu().numpy() + _LEAST_ERROR) ** settings.priority_exponent
        )
        if self.updates % settings.target_updates == 0:
            self._lagging.follow(1)
        return figures | {"exploration": self._exploration()}

    def _loss_extras(
        self, weights: NDArray[np.float32], random: np.random.Generator
    ) -> list[NDArray[Any]]:
        return [weights, *self._draws(random, len(weights)), *self._draws(random, len(weights))]

    def _loss(
        self,
        stack: Tensor,
        choice: Tensor,
        rewards: Tensor,
        lengths: Tensor,
        stack_last: Tensor,
        terminal_last: Tensor,
        weights: Tensor,
        taus: Tensor,
        normals: Tensor,
        lagging_taus: Tensor,
        lagging_normals: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        settings, temperature = self._settings, self._settings.munchausen_temperature

        def lagging(stacks: Tensor) -> Tensor:
            z: Tensor = self._lagging.working(stacks, lagging_taus, lagging_normals, self._dtype)
            return z

        z_last, z = lagging(stack_last), self._target.working(stack, taus, normals, self._dtype)
        q = z.detach().mean(dim=1)
        last = soft_values(z_last, temperature) if settings.munchausen else greedy_values(z_last)
        targets = n_step_return(rewards, lengths, last.T * ~terminal_last, settings.discount)
        if settings.munchausen:
            policy_q = q if settings.munchausen_network == "online" else lagging(stack).mean(dim=1)
            term = munchausen_term(policy_q, choice, temperature, settings.munchausen_floor)
            targets = targets + settings.munchausen_share * term
        taken, is_whole = z.take_along_dim(choice[:, None, None], dim=2)[..., 0], lengths > 0
        losses = quantile_huber_loss(taken, taus, targets.T, settings.huber_kappa)
        errors = (targets.T[:, None] - taken.detach()[..., None]).abs().mean(dim=(1, 2))
        return (losses * weights * is_whole).mean(), q.amax(dim=1).mean(), errors * is_whole

    def _diagnosis(self) -> Diagnosis:
        assert self.replay is not None
        pairs = self.replay.sample(self._sampling, self._settings.diagnosis_samples, 0, 1)
        stacks, later = (
            torch.as_tensor(fields["picture"], device=self._device)
            for fields in (pairs.first, pairs.last)
        )
        return Diagnosis(self._online, stacks, later, self._quantiles)

    def warm_up(self) -> None:
        settings, random = self._settings, np.random.default_rng(0)
        self._rank_actions(self._stack.pictures, *self._draws(random, self.task.streams))
        if self.replay is not None:
            blank = self.replay.blank(settings.batch_size, settings.return_decisions)
            extras = self._loss_extras(np.ones(settings.batch_size, np.float32), random)
            self._loss_and_gradients(*self._arrays_of(blank), *extras)

    def _optimiser_tensors(self) -> dict[str, Tensor]:
        lagging = {f"lagging.{name}": weight for name, weight in self._lagging.weights.items()}
        return self._optimiser.tensors | lagging

    def state(self) -> State:
        state, (held, *numbers) = super().state(), self._priorities.state()
        tensors = state.tensors | {
            "priorities": torch.from_numpy(held).clone(memory_format=torch.contiguous_format)
        }
        return replace(state, tensors=tensors, values=state.values | {"priorities": numbers})

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        super().load_weights(weights)
        self._lagging.follow(1)

    def load_state(self, state: State) -> None:
        super().load_state(state)
        self._lagging.working.load_state_dict(self._lagging.weights)
        if self.replay:  # Or none of it came back.
            held = state.tensors["priorities"].numpy()
            self._priorities.load_state(held, *state.values["priorities"])
