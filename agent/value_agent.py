"""The base of the agents that choose by their actions' values."""

from torch import Tensor

from agent.interface import Actions
from agent.network_agent import NetworkAgent
from agent.networks import Network


class ValueAgent(NetworkAgent[Network]):
    def _epsilon_greedy(self, values: Tensor, exploration: float) -> Actions:
        """From [stream, action], each stream's place in `task.actions`."""
        choices: Actions = values.cpu().numpy().argmax(axis=1)
        explores = self._exploring.random(len(choices)) < exploration
        if explores.any():
            choices[explores] = self._exploring.integers(len(self._actions), size=explores.sum())
        return choices
