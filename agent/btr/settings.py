"""`btr`'s hyperparameters, from tables C3 and C5 of its paper."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from agent.decisions import OWN_SIZE
from agent.hyperparameters import NOT_ATARI, ON_A_RIG, Presets, Share
from agent.q_settings import QSettings


class BTRSettings(QSettings):
    impala: bool = True
    impala_width: Annotated[float, Field(ge=0.125, le=16)] = 2
    spectral_norm: bool = True
    pooled_size: NonNegativeInt = 6
    layer_norm: bool = False
    hidden_units: PositiveInt = 512
    duelling: bool = True
    noise_sigma: NonNegativeFloat = 0.5

    iqn: bool = True
    quantiles: PositiveInt = 8
    cosines: PositiveInt = 64
    huber_kappa: PositiveFloat = 1.0

    munchausen: bool = True
    munchausen_temperature: PositiveFloat = 0.03
    munchausen_share: Share = 0.9
    munchausen_floor: Annotated[float, Field(le=0)] = -1.0
    munchausen_network: Literal["online", "target"] = "online"

    discount: Share = 0.997
    return_decisions: PositiveInt = 3
    batch_size: PositiveInt = 256
    replay_decisions: PositiveInt = 2**20
    first_update_decision: PositiveInt = 200_000
    decisions_per_update: PositiveInt = 64
    target_updates: PositiveInt = 500
    priority_exponent: Share = 0.2
    importance_exponent: Share = 0.0

    last_exploration: Share = 0.01
    exploration_decisions: NonNegativeInt = 500_000
    greedy_from_decision: NonNegativeInt = 25_000_000
    evaluation_exploration: Share = 0.01
    greedy_evaluation_from_decision: NonNegativeInt = 31_250_000

    learning_rate: PositiveFloat = 1e-4
    adam_epsilon: PositiveFloat = 1.95e-5
    gradient_norm: PositiveFloat = 10

    diagnosis_updates: PositiveInt = 500
    diagnosis_samples: PositiveInt = 256

    presets: ClassVar[Presets] = {
        "full": {},
        NOT_ATARI: {**OWN_SIZE, "rewards": "raw"},
        ON_A_RIG: {
            "batch_size": 32,
            "decisions_per_update": 8,
            "target_updates": 250,
            "adam_epsilon": 0.005 / 32,
            "replay_decisions": 200_000,
            "first_update_decision": 2_000,
            "exploration_decisions": 10_000,
            "diagnosis_samples": 64,
        },
        "no_impala": {"impala": False, "pooled_size": 0},
        "no_pooling": {"pooled_size": 0},
        "no_spectral_norm": {"spectral_norm": False},
        "no_iqn": {"iqn": False},
        "no_munchausen": {"munchausen": False},
        "no_vectorisation": {
            "batch_size": 32,
            "decisions_per_update": 4,
            "target_updates": 8000,
            "adam_epsilon": 0.005 / 32,
        },
    }

    def exploration(self, age_decisions: int, *, learning: bool) -> float:
        end = self.greedy_from_decision if learning else self.greedy_evaluation_from_decision
        return super().exploration(age_decisions, learning=learning) if age_decisions < end else 0
