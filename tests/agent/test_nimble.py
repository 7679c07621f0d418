from collections import deque

import numpy as np
import pytest
import torch
from torch.nn.functional import conv2d

from agent.convolutions import in_pairs
from agent.interface import Task
from agent.nimble.agent import Nimble
from agent.nimble.network import DuellingHead, NimbleNetwork
from agent.nimble.settings import NimbleSettings
from agent.value_histogram import ValueHistogram
from tests.agent.playing import ACTIONS, noise, play, small, step


def test_it_learns_to_answer_a_cue_whose_reward_comes_late():
    agent = small(
        Nimble,
        learning_rate=1e-2,
        adam_rate_share=2,
        batch_size=64,
        target_rate=0.3,
        exploration=0.2,
        discount=0.5,
        return_decisions=2,
    )
    cues = np.zeros((2, 32, 32, 3), np.uint8)
    cues[0, 8:24, 8:24, 0] = cues[1, 8:24, 8:24, 2] = 255
    on_their_way, right = deque([0, 0]), []
    for cue in np.random.default_rng(0).integers(2, size=750):
        (action,) = step(agent, cues[cue], on_their_way.popleft(), follows=bool(right))
        step(agent, cues[cue])
        right.append(action == ACTIONS[1 + cue])
        on_their_way.append(right[-1])
    assert np.mean(right[-150:]) > 0.75  # Any one action gets a half; exploring caps it at 0.87.


def test_it_stores_each_decision_with_what_led_to_it():
    agent = small(Nimble, exploration=1)
    actions = [step(agent, noise(time), 2**time, time not in (0, 5)) for time in range(9)]
    rows = {name: field[:, 0] for name, field in agent.replay.read_rows(0, 5).items()}
    assert rows["follows"].tolist() == [False, True, True, False, True]
    assert rows["reward"][rows["follows"]].tolist() == [2 + 4, 8 + 16, 128 + 256]
    assert [[ACTIONS[choice]] for choice in rows["choice"]] == actions[::2]
    assert actions[1] == actions[0]
    # A decision's history ends with the decision before, as it did when the network chose.
    pushing_right = rows["history"][:, 8 + 5].astype(bool).tolist()
    assert pushing_right[1:3] == [actions[0] == [3], actions[2] == [3]]


def test_it_earns_one_update_every_four_decisions_from_the_twentieth():
    agent = small(Nimble)
    play(agent, range(38))
    assert agent.updates_due == 0
    play(agent, range(38, 56))
    assert agent.updates_due == agent.updates == 3


def test_by_default_it_has_the_documented_size_and_always_fits_in_8_gb():
    minute, year = (Task((210, 160, 3), tuple(range(18)), steps) for steps in (1800, 10**9))
    weights = NimbleNetwork(minute, NimbleSettings()).parameters()
    assert round(sum(weight.numel() for weight in weights) / 1e6, 1) == 0.5
    assert Nimble.memory_bytes(minute, NimbleSettings()) < 50e6
    assert 6e9 < Nimble.memory_bytes(year, NimbleSettings()) < 7e9


@pytest.mark.parametrize("sign", [-1, 1])
def test_its_values_reach_those_of_a_game_that_pays_on_every_console_frame(sign):
    settings = NimbleSettings()
    value = sign * 2 * settings.steps_per_decision / (1 - settings.discount)
    histogram = ValueHistogram(
        settings.value_bins, settings.value_limit, settings.value_sigma_bins, torch.device("cpu")
    )
    logits = histogram.probabilities(torch.tensor([value])).log()
    assert histogram.values(logits).item() == pytest.approx(value, rel=1e-3)


def test_pixels_in_pairs_convolve_as_they_would_with_a_stride_of_two():
    pictures, weight = torch.randn(2, 8, 12, 5), torch.randn(3, 4, 4, 5)
    plain = conv2d(pictures.permute(0, 3, 1, 2), weight.permute(0, 3, 1, 2), stride=2)
    paired = conv2d(in_pairs(pictures), in_pairs(weight), stride=(2, 1))
    torch.testing.assert_close(paired, plain, rtol=0, atol=1e-4)


def test_duelling_head_adds_a_centred_advantage_for_each_feature_that_varies():
    action_features = torch.tensor([[0.0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]])
    head = DuellingHead(1, action_features, bins=1)
    assert not head.dense(torch.ones(1, 1)).any()
    assert (head.mixture @ torch.tensor([10.0, 2, 6])).tolist() == [6, 8, 12, 14]


def test_it_acts_with_the_target_network_as_it_is_after_each_update():
    agent = small(Nimble, precision="bfloat16")
    play(agent, range(56))
    fresh = agent._target.working.operands(torch.bfloat16)
    torch.testing.assert_close(agent._target_operands, fresh, rtol=0, atol=0)


def test_the_acting_network_follows_ever_more_slowly_down_to_its_least_rate(monkeypatch):
    agent, rates = small(Nimble, target_rate=0.6, settling_updates=2, least_target_rate=0.25), []
    monkeypatch.setattr(agent._target, "follow", rates.append)
    play(agent, range(72))
    assert rates == pytest.approx([0.6, 0.4, 0.3, 0.25, 0.25])
