"""Atari scores on the human scale, and their interquartile mean over games."""

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 2000

RANDOM_AND_HUMAN = {
    "AirRaid": (400, 3000),
    "Alien": (228, 7128),
    "Amidar": (6, 1720),
    "Assault": (222, 742),
    "Asterix": (210, 8503),
    "Asteroids": (719, 47389),
    "Atlantis": (12850, 29028),
    "BankHeist": (14, 753),
    "BattleZone": (2360, 37188),
    "BeamRider": (364, 16926),
    "Berzerk": (124, 2630),
    "Bowling": (23, 161),
    "Boxing": (0, 12),
    "Breakout": (2, 30),
    "Carnival": (380, 4000),
    "Centipede": (2091, 12017),
    "ChopperCommand": (811, 7388),
    "CrazyClimber": (10780, 35829),
    "DemonAttack": (152, 1971),
    "DoubleDunk": (-19, -16),
    "ElevatorAction": (0, 3000),
    "Enduro": (0, 860),
    "FishingDerby": (-92, -39),
    "Freeway": (0, 30),
    "Frostbite": (65, 4335),
    "Gopher": (258, 2412),
    "Gravitar": (173, 3351),
    "Hero": (1027, 30826),
    "IceHockey": (-11, 1),
    "Jamesbond": (29, 303),
    "JourneyEscape": (-18000, -1000),
    "Kangaroo": (52, 3035),
    "Krull": (1598, 2666),
    "KungFuMaster": (258, 22736),
    "MontezumaRevenge": (0, 4753),
    "MsPacman": (307, 6952),
    "NameThisGame": (2292, 8049),
    "Phoenix": (761, 7243),
    "Pitfall": (-229, 6464),
    "Pong": (-21, 15),
    "Pooyan": (500, 1000),
    "PrivateEye": (25, 69571),
    "Qbert": (164, 13455),
    "Riverraid": (1338, 17118),
    "RoadRunner": (12, 7845),
    "Robotank": (2, 12),
    "Seaquest": (68, 42055),
    "Skiing": (-17098, -4337),
    "Solaris": (1236, 12327),
    "SpaceInvaders": (148, 1669),
    "StarGunner": (664, 10250),
    "Tennis": (-24, -8),
    "TimePilot": (3568, 5229),
    "Tutankham": (11, 168),
    "UpNDown": (533, 11693),
    "Venture": (0, 1188),
    "VideoPinball": (0, 17668),
    "WizardOfWor": (564, 4756),
    "YarsRevenge": (3093, 54577),
    "Zaxxon": (32, 9173),
}
"""Atari-60, from table A1 of Beyond the Rainbow, so that our figures compare with its own."""


def human_normalised(game: str, score: float) -> float | None:
    """0 for random play and 1 for a human's."""
    if game not in RANDOM_AND_HUMAN:
        return None
    random, human = RANDOM_AND_HUMAN[game]
    return (score - random) / (human - random)


def interquartile_mean(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of the last two axes, [game, run], without the lowest and highest quarters, rounded down."""
    ordered = np.sort(scores.reshape(*scores.shape[:-2], -1))
    count = ordered.shape[-1]
    return np.asarray(ordered[..., count // 4 : count - count // 4].mean(axis=-1))


def interquartile_interval(scores: NDArray[np.float64]) -> tuple[float, float] | None:
    """A 95% bootstrap interval, drawing runs anew within each game. One run a game gives none."""
    games, runs = scores.shape
    if runs == 1:
        return None
    drawn = np.random.default_rng(0).integers(runs, size=(_RESAMPLES, games, runs))
    means = interquartile_mean(scores[np.arange(games)[:, None], drawn])
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
