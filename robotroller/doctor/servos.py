"""Checks of the servos."""

from collections.abc import Iterator

from robotroller.config import RigConfig
from robotroller.doctor.check import Check, unreachable, verdict
from robotroller.errors import RigError
from robotroller.native import servo as native
from robotroller.rehearsal import rehearse
from robotroller.servos.bus import Bus, open_bus
from robotroller.servos.settings import Servo, ServoSettings
from robotroller.vision.eye import Eye
from robotroller.vision.switch_witness import NoLedgerError, SwitchWitness

_CALIBRATE = "`robotroller calibrate` with the same --rig"


def check_servos(config: RigConfig) -> list[Check]:
    """The servos get no torque."""
    settings = config.servos
    try:
        with open_bus(config.servo_port, settings.baud_rate) as bus:
            _expect_answers(bus, settings)
            answers = f"All three servos answer at {settings.baud_rate} baud."
            return [Check("bus", True, answers), _check_models(bus, settings)]
    except RigError as error:
        return [Check("bus", False, str(error)), unreachable("servo_models", "the bus")]


def check_switches(config: RigConfig, eye: Eye) -> Iterator[Check]:
    """Without a ledger to read, the stick still moves, for the sake of the other checks."""
    if config.calibration is None:
        yield Check("switches", False, f"There is no calibration. Run {_CALIBRATE}.")
        return
    try:
        witness = SwitchWitness(eye)
    except RigError as error:
        # The paper's devbox has neither an API nor a ledger, and is none the worse for it.
        excused = isinstance(error, NoLedgerError) and config.devbox is None
        yield Check("switches", excused, f"Not checked. {error}")
        if not excused:
            return
        witness = None
    try:
        rehearsal = rehearse(config.servo_port, config.calibration, config.servos, witness)
    except RigError as error:
        yield Check("switches", False, str(error))
        return
    if rehearsal.complaint:
        remedy = f"Check the joystick's cable and the horns, then run {_CALIBRATE}."
        yield Check("switches", False, f"{rehearsal.complaint} {remedy}")
    elif witness:
        yield Check("switches", True, f"All {rehearsal.actions_verified} actions work.")
    yield Check("currents", not rehearsal.status.reflexes, rehearsal.on_currents(config.servos))
    rate = f"The servos are polled {rehearsal.status.poll_rate_hz:.0f} times a second."
    yield verdict("servo_loop", [alarm.message for alarm in rehearsal.alarms], rate)


def _expect_answers(bus: Bus, settings: ServoSettings) -> None:
    if silent := [settings.label(s) for s in Servo if not bus.answers(settings.ids[s])]:
        raise RigError(
            f"There is no answer from the {' or the '.join(silent)}. Check the cables and the "
            "servos' power. For new servos, run `robotroller setup` with the same --rig."
        )


def _check_models(bus: Bus, settings: ServoSettings) -> Check:
    problems, models = [], set()
    for servo in Servo:
        servo_id, label = settings.ids[servo], settings.label(servo)
        number = bus.read(servo_id, native.MODEL_NUMBER)
        pwm_limit = bus.read(servo_id, native.PWM_LIMIT)
        if reason := native.why_unsuitable(number, pwm_limit, settings.reflex_ma):
            problems.append(f"The {label} {reason}")
        if errors := bus.read(servo_id, native.HARDWARE_ERROR):
            problems.append(
                f"The {label} reports {native.describe_hardware_errors(errors)}. Check the power "
                "supply and that the stick moves freely, then switch the power off and on."
            )
        if model := native.find_model(number):
            models.add(model.name)
    found = f"{' and '.join(sorted(models))}, which a reflex at {settings.reflex_ma} mA protects."
    return verdict("servo_models", problems, found)
