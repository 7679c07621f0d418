"""Fits a rig's camera settings to the camera that is there, and to the screen that it sees."""

from contextlib import closing

from robotroller.camera.camera import Camera
from robotroller.camera.settings import CameraSettings
from robotroller.errors import RigError
from robotroller.setup.person import Person
from robotroller.setup.tuning import Knob, Tuner, settled_view
from robotroller.setup.view import View
from robotroller.vision.detector import TagDetector
from robotroller.vision.eye import Eye
from robotroller.vision.switch_witness import SwitchWitness

_SMALL_SIZE = {"width": 640, "height": 480}
# The defaults are in a Kiyo Pro's units. On any camera, they mean this share of the range.
_NEUTRAL_SHARES = {"zoom": 0.0, "brightness": 0.5, "contrast": 0.5}
_ADVICE_ON_EXPOSURE = {
    "dark": "The picture is dark. Turn the screen's brightness up, or raise `gain` under "
    "[camera.controls].",
    "bright": "The picture is overexposed. Turn the screen's brightness down, or lower `gain` "
    "under [camera.controls].",
}


def fit_camera(settings: CameraSettings, person: Person) -> tuple[CameraSettings, View]:
    """Without the screen in view, exposure and focus stay as they were."""
    camera, settings = _open(settings)
    with camera:
        mode = camera.mode
        person.tell(
            f"The camera gives {mode.width}x{mode.height} {mode.format} at {mode.fps:.4g} fps. "
            "Looking for the devbox's screen."
        )
        knobs = {}
        for name, share in _NEUTRAL_SHARES.items():
            chosen = name in settings.controls.model_fields_set
            if not chosen or camera.controls[name].outcome == "clamped":
                knob = knobs[name] = Knob(camera, name)
                knob.turn(knob.values[0] + share * knob.span)
        detector = TagDetector()
        tuner = Tuner(camera, lambda: settled_view(camera, detector))
        view = tuner.tune()
        if view.found:
            knobs |= {"exposure": tuner.exposure, "focus": tuner.focus}
            _tell_of(view, camera, person)
        for name in ("exposure", "focus"):
            if (outcome := camera.controls[name].outcome) not in ("set", "clamped"):
                person.tell(f"The camera's {name} control is {outcome}, so it is left as it is.")
    controls = settings.controls.model_copy(update={n: knob.value for n, knob in knobs.items()})
    return settings.model_copy(update={"controls": controls}), view


def _tell_of(view: View, camera: Camera, person: Person) -> None:
    corners = f"The camera sees {len(view.corners)} of the screen's 4 corner tags"
    with closing(Eye(camera)) as eye:
        try:
            SwitchWitness(eye)
            person.tell(f"{corners}, and its ledger.")
        except RigError as error:
            person.tell(f"{corners}. {error}")
    if view.exposure != "good":
        person.tell(_ADVICE_ON_EXPOSURE[view.exposure])


def _open(settings: CameraSettings) -> tuple[Camera, CameraSettings]:
    """At the size in the settings or, if nobody chose that, at one that any webcam has."""
    try:
        return Camera(settings), settings
    except RigError as error:
        if settings.model_fields_set & _SMALL_SIZE.keys():
            raise
        small = settings.model_copy(update=_SMALL_SIZE)
        try:
            return Camera(small), small
        except RigError:
            raise error from None
