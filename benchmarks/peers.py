"""Training speed beside Stable-Baselines3's DQN and sb3-contrib's RecurrentPPO.

pip install stable-baselines3 sb3-contrib
python -m benchmarks.peers

Both sides get the same game, protocol, network, optimiser, batches and number of updates. Ours
goes through the loop of `harness train`, and theirs through `learn`. They take turns, a stretch
at a time, after warming up. Speed is by CPU time on one thread, the emulators' included.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from itertools import islice
from typing import Any

import ale_py
import gymnasium
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, MaxAndSkipEnv, WarpFrame
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack
from torch import Tensor, nn

from agent.dqn.settings import DQNSettings
from agent.ppo.settings import PPOSettings
from devbox.games import Game, find_game
from harness.host import tune_process
from harness.learners import Learner
from harness.loop import play
from harness.plan import SIM, Duration, Home, Place, Plan, Training
from harness.preparation import Preparation
from harness.training.environments import STICKY_ACTION_CHANCE

Trainer = Callable[[int], int]
"""Plays this many more decisions, and returns how many gradient steps it has made in all."""

_FRAME_SKIP = 4
_DQN = {
    "picture_height": 84,
    "crop_top": 0,
    "crop_bottom": 0,
    "brighter_of_two": True,
    "replay_decisions": 20_000,
    "first_update_decision": 100,
    "first_exploration": 0.1,
    "held_out_states": 0,
}
# Theirs learns from stretches of whole rollouts.
_PPO = {"sequence_decisions": 128}
_CASES: dict[str, tuple[str, int, Mapping[str, object], int]] = {
    "dqn, 1 environment, an update a decision": ("dqn", 1, _DQN, 256),
    "dqn, 4 environments, an update in 4": ("dqn", 4, _DQN | {"decisions_per_update": 4}, 1024),
    "ppo, 8 environments": ("ppo", 8, _PPO, 1024),
}
"""Agent, environments, settings, and the decisions in a stretch."""


class _Network2013(BaseFeaturesExtractor):  # type: ignore[misc]
    def __init__(self, space: gymnasium.spaces.Box) -> None:
        super().__init__(space, 256)
        convolutions = nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()
        self.layers = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(2592, 256), nn.ReLU())

    def forward(self, pictures: Tensor) -> Any:
        return self.layers(pictures)


def _their_environments(game: Game, count: int, stacked_frames: int) -> Any:
    def make() -> Any:
        console = ale_py.AtariEnv(
            game.rom, frameskip=1, repeat_action_probability=STICKY_ACTION_CHANCE
        )
        return ClipRewardEnv(WarpFrame(MaxAndSkipEnv(console, _FRAME_SKIP)))

    vector = DummyVecEnv([make] * count)
    return VecFrameStack(vector, stacked_frames) if stacked_frames > 1 else vector


def _their_dqn(game: Game, count: int, settings: DQNSettings) -> Any:
    optimiser = {"alpha": settings.rmsprop_smoothing, "eps": settings.rmsprop_epsilon}
    return DQN(
        "CnnPolicy",
        _their_environments(game, count, settings.stacked_frames),
        learning_rate=settings.learning_rate,
        buffer_size=settings.replay_decisions,
        learning_starts=settings.first_update_decision,
        batch_size=settings.batch_size,
        train_freq=settings.decisions_per_update // count,
        # It has a target network, which is spared the cost of ever being copied to.
        target_update_interval=10**9,
        exploration_initial_eps=settings.last_exploration,
        exploration_final_eps=settings.last_exploration,
        policy_kwargs={
            "features_extractor_class": _Network2013,
            "net_arch": [],
            "optimizer_class": torch.optim.RMSprop,
            "optimizer_kwargs": optimiser,
        },
    )


def _their_ppo(game: Game, count: int, settings: PPOSettings) -> Any:
    return RecurrentPPO(
        "CnnLstmPolicy",
        _their_environments(game, count, settings.stacked_frames),
        learning_rate=settings.learning_rate,
        n_steps=settings.rollout_decisions,
        batch_size=count * settings.rollout_decisions // settings.minibatches,
        n_epochs=settings.epochs,
        clip_range=settings.clip,
        ent_coef=settings.entropy_weight,
        policy_kwargs={
            "features_extractor_kwargs": {"features_dim": settings.hidden_units},
            "lstm_hidden_size": settings.memory_units,
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "net_arch": [],
        },
    )


def theirs(game: Game, agent: str, count: int, changes: Mapping[str, object]) -> Trainer:
    if agent == "dqn":
        model = _their_dqn(game, count, DQNSettings.model_validate(changes))
    else:
        model = _their_ppo(game, count, PPOSettings.model_validate(changes))
    steps: list[None] = []
    model.policy.optimizer.register_step_post_hook(lambda *_: steps.append(None))

    def train(decisions: int) -> int:
        model.learn(decisions, reset_num_timesteps=False)
        return len(steps)

    return train


def ours(
    game: Game, agent: str, count: int, changes: Mapping[str, object], closing: ExitStack
) -> Trainer:
    place = Place(SIM, training=Training(count))
    preparation = Preparation(
        Plan(game, Duration(frames=10**7), agent, changes, place, 0, Home()), None
    )
    world = closing.enter_context(preparation.open_world())
    learner = preparation.new_agent(world)
    steps = play(world, learner, Learner(learner))

    def train(decisions: int) -> int:
        for _ in islice(steps, decisions // count):
            pass
        return learner.updates

    return train


def frames_per_second(trainers: list[Trainer], decisions: int, stretches: int) -> list[float]:
    """Each one's median."""
    updates = [train(2 * decisions) for train in trainers]
    speeds: list[list[float]] = [[] for _ in trainers]
    for _ in range(stretches):
        made = set()
        for number, train in enumerate(trainers):
            start, before = time.process_time(), updates[number]
            updates[number] = train(decisions)
            speeds[number].append(_FRAME_SKIP * decisions / (time.process_time() - start))
            made.add(updates[number] - before)
        assert len(made) == 1, f"They made different numbers of updates: {made}."
    return [statistics.median(speed) for speed in speeds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="Breakout")
    parser.add_argument("--stretches", type=int, default=5)
    options = parser.parse_args()
    game = find_game(options.game)
    tune_process(real_time=False, threads=1)
    print("| Frames a second | Theirs | Ours | Ratio | Ours in float32 | Ratio |")
    print("|---" * 6 + "|")
    for name, (agent, count, changes, decisions) in _CASES.items():
        with ExitStack() as closing:
            trainers = [
                theirs(game, agent, count, changes),
                ours(game, agent, count, changes, closing),
                ours(game, agent, count, {**changes, "precision": "float32"}, closing),
            ]
            peer, *own = frames_per_second(trainers, decisions, options.stretches)
        cells = " | ".join(f"{speed:,.0f} | {speed / peer:.2f}" for speed in own)
        print(f"| {name} | {peer:,.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
