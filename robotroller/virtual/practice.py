"""A practice rig's devices. Each command builds them afresh, as the rig's file last left them."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robotroller.calibrate.stored_limits import rests_with_room
from robotroller.config import devices_note, load_rig
from robotroller.errors import RigError
from robotroller.virtual.body import Body
from robotroller.virtual.rig import VirtualRig


@contextmanager
def practice_devices(
    path: Path, body: Body, game: str = "Pong", seed: int = 0
) -> Iterator[VirtualRig | None]:
    """None if another program has built them. Either way, `load_rig(path)` now finds them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with devices_note(path).open("a", encoding="utf-8") as note:
        try:
            fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not devices_note(path).stat().st_size:
                raise RigError(f"Another program is starting the rig {path.stem}.") from None
        else:
            note.truncate(0)
            config = load_rig(path) if path.exists() else None
            body = body.addressed(config.servos if config else None)
            with VirtualRig(body, game, seed) as parts:
                port = parts.config.servo_port
                # Real servos would have kept their homing offsets.
                if config and config.calibration:
                    rests_with_room(port, config.servos)
                print(port.parent, end="", file=note, flush=True)
                try:
                    yield parts
                finally:
                    note.truncate(0)
            return
    yield None
