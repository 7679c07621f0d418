"""The slips that people make in an agent of their own."""

import numpy as np
import pytest
import torch

from agent.interface import Agent, State
from tests.harness.fakes import Counter

RUN = f"run --game Pong --rig sim --steps 3 --out run --agent {__name__}:Slipped"


@pytest.mark.parametrize(
    ("member", "slip", "message"),
    [
        ("Settings", dict, "Settings must be a subclass"),
        ("__init__", lambda *_: None, "must call super"),
        ("act", lambda *_: 0, "NumPy array of integers"),
        ("act", lambda *_: torch.zeros(1, dtype=torch.long), "NumPy array of integers"),
        ("act", lambda *_: np.zeros(1), "NumPy array of integers"),
        ("learn", Agent.learn, "learn must be defined"),
        ("learn", lambda _: {}, "add one to self.updates"),
        ("learn", lambda agent: Counter.learn(agent) and None, "dictionary of numbers"),
        ("state", lambda _: {}, "agent.interface.State"),
        ("state", lambda _: State({"w": np.zeros(1)}), "'w' as a torch tensor"),
        ("state", lambda _: State(values={"n": np.int64(1)}), "such as JSON holds"),
    ],
)
def test_each_is_named(harness, monkeypatch, member, slip, message):
    monkeypatch.setitem(globals(), "Slipped", type("Slipped", (Counter,), {member: slip}))
    assert message in harness.complaint(RUN)


def test_a_learner_that_cannot_take_its_state_back_is_not_resumed(harness, monkeypatch):
    monkeypatch.setitem(globals(), "Slipped", Counter)
    harness(RUN)
    assert "does not define load_state" in harness.complaint("resume run --steps 6")
