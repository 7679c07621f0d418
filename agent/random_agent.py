"""`random`: the floor against which learning is measured."""

import numpy as np
from pydantic import PositiveInt

from agent.hyperparameters import Hyperparameters
from agent.interface import Actions, Agent, State, Task, Timestep


class RandomSettings(Hyperparameters):
    steps_per_decision: PositiveInt = 2


class RandomAgent(Agent):
    Settings = RandomSettings
    only_atari = False

    def __init__(self, task: Task, settings: RandomSettings, seed: int) -> None:
        super().__init__(task, settings, seed)
        self._steps_per_decision = settings.steps_per_decision
        self._random = np.random.default_rng(seed)
        self._steps = 0
        self._held = np.zeros(task.streams, np.int64)

    def act(self, timestep: Timestep) -> Actions:
        if self._steps % self._steps_per_decision == 0:
            self._held = self._random.choice(self.task.actions, self.task.streams)
        self._steps += 1
        return self._held

    def state(self) -> State:
        random = self._random.bit_generator.state
        return State(values={"steps": self._steps, "held": self._held.tolist(), "random": random})

    def load_state(self, state: State) -> None:
        self._steps = state.values["steps"]
        self._held = np.array(state.values["held"], np.int64)
        self._random.bit_generator.state = state.values["random"]
