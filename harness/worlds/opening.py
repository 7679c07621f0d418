"""From a plan to the rig or `sim` that it is played in."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import tomlkit

import robotroller
from devbox.games import Game
from harness.plan import SIM, Plan
from harness.worlds.rig import RigWorld
from harness.worlds.sim import SimWorld
from harness.worlds.world import World
from robotroller.settings import validated
from robotroller.virtual.body import Body


@contextmanager
def open_world(plan: Plan) -> Iterator[World]:
    place = plan.place
    assert isinstance(plan.game, Game)
    body = None if place.body is None else validated(Body, place.body, "The run's body")
    if place.rig == SIM:
        assert body is not None
        yield SimWorld(plan.game, body, plan.seed)
        return
    with ExitStack() as stack:
        with tempfile.TemporaryDirectory() as folder:
            body_file = None
            if body is not None:
                body_file = Path(folder, "body.toml")
                body_file.write_text(tomlkit.dumps(body.model_dump(mode="json", exclude_none=True)))
            rig = robotroller.connect(place.rig, plan.game.title, body=body_file, seed=plan.seed)
            stack.enter_context(rig)
        if place.by_default and rig.is_virtual:
            print("No physical rig is configured, so this run is virtual.", file=sys.stderr)
        yield RigWorld(rig)
