"""What `devbox run` opens, once its options have proved good, and in what order."""

import logging
import signal
import socket
from contextlib import ExitStack, closing, suppress

from devbox.api import create_api
from devbox.appliance import Appliance, tune_process
from devbox.clock import Clock
from devbox.games import Game
from devbox.gpio import GpioSwitches, on_raspberry_pi
from devbox.machine import Machine
from devbox.scores import ScoreFile
from devbox.web_server import serving, url_of
from devbox.window import Window


def run_devbox(
    game: Game,
    scores: ScoreFile,
    listener_and_token: tuple[socket.socket, str] | None,
    *,
    use_gpio: bool | None,
    fullscreen: bool,
    overlay: bool,
) -> None:
    logging.basicConfig(format="%(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    clock = Clock()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        machine = Machine(game, scores=scores)
        window = stack.enter_context(closing(Window(fullscreen=fullscreen)))
        window.overlay.shows_figures = overlay
        gpio = None
        if on_raspberry_pi() if use_gpio is None else use_gpio:
            gpio = stack.enter_context(closing(GpioSwitches(clock)))
        appliance = Appliance(machine, window, gpio, clock)
        api_news = "The API is off, as there is no --token-file."
        if listener_and_token:
            listener, token = listener_and_token
            api = create_api(appliance.loop, token, appliance.input_fault)
            stack.enter_context(serving(api, listener))
            api_news = f"The API is at {url_of(listener)}"
        inputs = "the joystick and the keyboard" if gpio else "the keyboard"
        print(f"Playing {game.title} on {window.description}, from {inputs}.")
        print(f"Scores go to {scores.path}\n{api_news}", flush=True)
        tune_process()
        appliance.run()
