"""A virtual rig on the bench, for set-up and calibration, with a hand to plug its cables."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robotroller.config import save_rig
from robotroller.errors import RigError
from robotroller.servos.settings import Servo
from robotroller.setup.person import Terminal
from robotroller.setup.workshop import Workshop
from robotroller.virtual.body import Body
from robotroller.virtual.practice import practice_devices
from robotroller.virtual.rig import VirtualRig
from robotroller.virtual.servos import VirtualServos

_BOOTING_S = 0.2


class VirtualHand(Terminal):
    def __init__(self, servos: VirtualServos) -> None:
        self._servos = servos

    def confirm(self, question: str, otherwise: str) -> bool:
        return True

    def attach(self, servo: Servo) -> None:
        self._attach(servo)

    def attach_all(self) -> None:
        self._attach(*Servo)

    def offer_secret(self, question: str) -> None:
        return None

    def _attach(self, *attached: Servo) -> None:
        for servo in Servo:
            self._servos.set_attached(servo, servo in attached)
        time.sleep(_BOOTING_S)


@contextmanager
def virtual_workshop(body: Body, *, factory_fresh: bool) -> Iterator[Workshop]:
    """Its file, which exists only if the servos have their IDs, goes when the rig does."""
    body = body.addressed(None) if factory_fresh else body
    with VirtualRig(body) as rig:
        devices, settings = rig.config.servo_port.parent, rig.config.servos
        path = Path(devices, f"{rig.config.name}.toml")
        if ({*body.servos.ids}, body.servos.baud_rate) == ({*settings.ids}, settings.baud_rate):
            save_rig(rig.config, path)
        yield Workshop(path, VirtualHand(rig.servos), devices, body.name, kept=False)


@contextmanager
def practice_workshop(path: Path, body: Body, source: str) -> Iterator[Workshop]:
    """`source` is how the file is to name the body. Without a file, the servos are new."""
    with practice_devices(path, body) as rig:
        if rig is None:
            raise RigError(f"Another program is using the rig {path.stem}. Stop it first.")
        yield Workshop(path, VirtualHand(rig.servos), rig.config.servo_port.parent, source)
