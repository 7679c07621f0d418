"""All the checks, in an order in which a fault's cause comes before its effects."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from robotroller.camera.camera import Camera
from robotroller.config import DevboxSettings, RigConfig
from robotroller.daemon_link import DaemonLink, running_daemon
from robotroller.devbox_link import DevboxLink
from robotroller.doctor.check import Check, unreachable, verdict
from robotroller.doctor.host import check_host, check_permissions
from robotroller.doctor.servos import check_servos, check_switches
from robotroller.doctor.sight import check_camera, check_tags
from robotroller.errors import RigError
from robotroller.setup.tuning import settled_view
from robotroller.vision.detector import TagDetector
from robotroller.vision.eye import Eye


def examine(config: RigConfig) -> Iterator[Check]:
    yield check_host()
    yield check_permissions(config)
    if config.devbox:
        yield _check_devbox(config.devbox)
    try:
        daemon = running_daemon(config)
    except RigError as error:
        yield Check("daemon", False, str(error))
        return
    if daemon:
        with closing(daemon):
            yield _check_daemon(daemon)
    else:
        yield from _check_devices(config)


def _check_devbox(settings: DevboxSettings) -> Check:
    with closing(DevboxLink(settings)) as devbox:
        try:
            devbox.request("GET", "/status")
        except RigError as error:
            remedy = "Check its network, and [devbox] in the rig's file."
            return Check("devbox", False, f"{error} {remedy}")
    return Check("devbox", True, f"It answers at {settings.url}.")


def _check_daemon(daemon: DaemonLink) -> Check:
    """It owns the devices, and may be in the middle of a run."""
    status = daemon.request("GET", "/status")
    problems = [fault["message"] for fault in status["faults"] + status["alarms"]]
    found = f"It runs at {daemon.url} and reports no fault. Stop it to have each device checked."
    return verdict("daemon", problems, found)


def _check_devices(config: RigConfig) -> Iterator[Check]:
    servos = check_servos(config)
    yield from servos
    with ExitStack() as stack:
        try:
            camera = stack.enter_context(Camera(config.camera))
            view = settled_view(camera, TagDetector())
        except RigError as error:
            yield Check("camera", False, str(error))
            yield from (unreachable(name, "the camera") for name in ("tags", "switches"))
            return
        yield check_camera(camera)
        yield check_tags(view)
        if not all(check.ok for check in servos):
            yield unreachable("switches", "the servos")
        elif not view.found:
            yield unreachable("switches", "the screen in view")
        else:
            yield from check_switches(config, stack.enter_context(closing(Eye(camera))))
