"""The one loop: perceive, act, send, learn."""

from collections.abc import Iterator
from dataclasses import replace

from agent.interface import Agent
from harness.contract import checked_actions
from harness.learners import Learner
from harness.worlds.world import Paused, Percept, World


def play(world: World, agent: Agent, learner: Learner) -> Iterator[Percept | Paused]:
    """Yields once the action is on its way, so whatever follows has until the next frame."""
    while True:
        percept = world.perceive()
        if isinstance(percept, Percept):
            actions = checked_actions(agent, agent.act(percept.timestep()))
            world.send(actions)
            learner.catch_up()
            percept = replace(percept, action=actions.copy())
        yield percept
