"""Holds an agent to its interface, so that a slip in a user's own is named where it is made."""

import json
from collections.abc import Mapping

import numpy as np
import torch

from agent.interface import Actions, Agent, State
from devbox.errors import UserError


def check_can_restore(agent_class: type[Agent], name: str, *, resumed: bool) -> None:
    """Or an untrained agent would pass for the trained one."""
    if agent_class.learn is Agent.learn:
        return
    if agent_class.state is Agent.state:
        raise UserError(
            f"{name} learns but does not define state(), so what it learns is not kept, and it "
            "cannot be resumed, evaluated or adapted."
        )
    if resumed and agent_class.load_state is Agent.load_state:
        raise UserError(f"{name} learns but does not define load_state(), so it cannot be resumed.")


def check_new(agent: Agent) -> None:
    if not hasattr(agent, "task"):
        raise _broken(agent, "__init__ must call super().__init__(task, settings, seed)")


def checked_actions(agent: Agent, actions: object) -> Actions:
    task = agent.task
    if not (
        isinstance(actions, np.ndarray)
        and actions.shape == (task.streams,)
        and actions.dtype.kind in "iu"
        and all(action in task.actions for action in actions.tolist())
    ):
        raise _broken(
            agent,
            f"act returned {actions!r}. It must return a NumPy array of integers, of shape "
            f"({task.streams},), with one of {task.actions} for each stream",
        )
    return actions


def checked_update(agent: Agent) -> dict[str, float]:
    """Makes one, and gives its figures."""
    if type(agent).learn is Agent.learn:
        raise _broken(agent, "learn must be defined, since it adds to updates_due")
    settled = agent.updates + agent.updates_forgone
    figures = agent.learn()
    if agent.updates + agent.updates_forgone == settled:
        raise _broken(agent, "learn must add one to self.updates")
    if not isinstance(figures, Mapping):
        raise _broken(agent, "learn must return a dictionary of numbers, which may be empty")
    return figures


def checked_state(agent: Agent) -> State:
    state = agent.state()
    if not isinstance(state, State):
        raise _broken(agent, "state must return an agent.interface.State")
    for name, tensor in (*state.weights.items(), *state.tensors.items()):
        if not isinstance(tensor, torch.Tensor):
            raise _broken(agent, f"state must give {name!r} as a torch tensor")
    try:
        json.dumps(state.values)
    except TypeError as error:
        raise _broken(agent, f"state's values must be such as JSON holds. {error}") from error
    return state


def _broken(agent: Agent, rule: str) -> UserError:
    return UserError(f"{type(agent).__name__}.{rule}.")
