import subprocess
import sys

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from devbox.actions import Switches
from devbox.console import Console
from devbox.errors import UserError
from devbox.games import find_game

ENVIRONMENT = "robotroller:PhysicalAtari-v0"


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes():
    with gymnasium.make(ENVIRONMENT, game="Pong", rig="virtual") as env:
        assert env.spec.nondeterministic
        check_env(env.unwrapped)


@pytest.mark.parametrize("episodic", [False, True])
def test_the_end_of_a_game_is_signalled_once_and_only_when_asked(served, episodic):
    with gymnasium.make(ENVIRONMENT, game="Pong", rig=served.url, episodic=episodic) as env:
        env.reset()
        ahead = Console(find_game("Pong"))
        while ahead.status.score > -20:
            ahead.step(Switches.NONE)
        for _ in range(110):
            ahead.step(Switches.NONE)
        served.parts.devbox.machine.console = ahead
        steps = [env.step(0) for _ in range(50)]
    assert sum(reward for _, reward, *_ in steps) == -1
    assert sum(terminated for _, _, terminated, *_ in steps) == episodic
    assert -21 in [info.get("score") for *_, info in steps]


def test_a_wrong_game_is_refused_at_once():
    with pytest.raises(UserError, match="Pong"):
        gymnasium.make(ENVIRONMENT, game="Ping")


@pytest.mark.parametrize("order", ["robotroller, gymnasium", "gymnasium, robotroller"])
def test_it_is_registered_whichever_is_imported_first(order):
    program = f"import {order}; gymnasium.spec('PhysicalAtari-v0')"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
