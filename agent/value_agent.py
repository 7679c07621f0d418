"""The base of the agents that choose by their actions' values, and learn those from replay."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from agent.hyperparameters import Hyperparameters, Precision
from agent.interface import Actions, State, Task
from agent.network_agent import NetworkAgent
from agent.networks import Network


class ValueAgent(NetworkAgent[Network]):
    def __init__(
        self,
        task: Task,
        settings: Hyperparameters,
        seed: int,
        make_network: Callable[[], Network],
        precision: Precision,
    ) -> None:
        super().__init__(task, settings, seed, make_network, precision)
        self._began_trained = torch.zeros(1, dtype=torch.bool)

    def _epsilon_greedy(self, values: Tensor, exploration: float) -> Actions:
        """From [stream, action], each stream's place in `task.actions`."""
        choices: Actions = values.cpu().numpy().argmax(axis=1)
        explores = self._exploring.random(len(choices)) < exploration
        if explores.any():
            choices[explores] = self._exploring.integers(len(self._actions), size=explores.sum())
        return choices

    def _rate_share(self, easing_transitions: int, rows_played: int) -> float:
        """At the full rate, a policy that has outlived its replay is soon unlearned.

        So its rate grows with the replay. A run from nothing that has lost no row has it all.
        """
        assert self.replay is not None
        enough = easing_transitions // self.task.streams
        if not self._began_trained:
            enough = min(enough, rows_played)
        return min(1, len(self.replay) / max(1, enough))

    def _live_tensors(self) -> dict[str, Tensor]:
        return super()._live_tensors() | {"began_trained": self._began_trained}

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        super().load_weights(weights)
        self._began_trained.fill_(True)

    def load_state(self, state: State) -> None:
        unless_said = {"began_trained": torch.zeros(1, dtype=torch.bool)}
        super().load_state(replace(state, tensors=unless_said | state.tensors))
