"""The one loop: perceive, act, send, learn."""

from collections.abc import Iterator
from dataclasses import replace

from agent.interface import Agent
from devbox.errors import UserError
from harness.learners import Learner
from harness.worlds.world import Paused, Percept, World


def play(world: World, agent: Agent, learner: Learner) -> Iterator[Percept | Paused]:
    """Yields once the action is on its way, so whatever follows has until the next frame."""
    allowed = frozenset(agent.task.actions)
    while True:
        percept = world.perceive()
        if isinstance(percept, Percept):
            actions = agent.act(percept.timestep())
            if getattr(actions, "shape", None) != (agent.task.streams,) or not allowed.issuperset(
                actions.tolist()
            ):
                raise UserError(
                    f"{type(agent).__name__}.act returned {actions!r}. It must return an array "
                    f"with one of {agent.task.actions} for each stream."
                )
            world.send(actions)
            learner.catch_up()
            percept = replace(percept, action=actions.copy())
        yield percept
