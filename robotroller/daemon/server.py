"""Opens a rig's devices and serves them."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import cv2

from devbox.web_server import serving, url_of
from robotroller.camera.camera import Camera
from robotroller.config import RigConfig
from robotroller.daemon.address import claimed_address
from robotroller.daemon.app import create_app
from robotroller.daemon.station import Station
from robotroller.devbox_link import DevboxLink
from robotroller.joystick import Joystick
from robotroller.vision.eye import Eye


@contextmanager
def serve(config: RigConfig) -> Iterator[str]:
    """Yields the daemon's URL. On the way out, the servos lose torque."""
    with ExitStack() as stack:
        listener = stack.enter_context(claimed_address(config.daemon))
        joystick = None
        if config.calibration:
            joystick = Joystick(config.servo_port, config.calibration, config.servos)
            stack.callback(joystick.close)
        eye = stack.enter_context(closing(Eye(stack.enter_context(Camera(config.camera)))))
        station = stack.enter_context(closing(Station(eye, joystick)))
        devbox = stack.enter_context(closing(DevboxLink(config.devbox))) if config.devbox else None
        stack.enter_context(serving(create_app(config, station, devbox), listener))
        yield url_of(listener)


def keep_opencv_on_its_callers_threads() -> None:
    """Call before any device opens: OpenCV crashes if this changes while a thread is inside it."""
    cv2.setNumThreads(0)


def tune_process() -> None:
    """For a process that does nothing but serve, once it has started."""
    gc.freeze()  # A full collection of the imported libraries would take longer than a frame.
    atexit.register(gc.unfreeze)  # Or ALE would report its frozen objects as leaks.
    sys.setswitchinterval(0.0005)
