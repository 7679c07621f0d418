import numpy as np
import pytest

from harness.bench.synthetic_runs import write_run
from harness.report.benchmark import aggregates
from harness.report.conditions import Conditions
from harness.report.history import History
from harness.store.journal import append_records
from harness.training.scores import human_normalised, interquartile_interval, interquartile_mean


def test_btrs_atari_5_scores_give_the_iqm_that_its_paper_prints():
    scores = {"BattleZone": 151877, "DoubleDunk": 23, "NameThisGame": 28710}
    scores |= {"Phoenix": 367284, "Qbert": 45034}
    normalised = np.array([[human_normalised(*pair)] for pair in scores.items()])
    assert interquartile_mean(normalised) == pytest.approx(7.627, abs=0.001)
    assert interquartile_interval(normalised) is None


def test_the_interval_comes_from_runs_and_not_from_differences_between_games():
    assert interquartile_interval(np.array([[0.0, 0], [1, 1], [3, 3], [9, 9]])) == (2, 2)
    assert interquartile_interval(np.array([[0.0, 1]])) == (0, 1)


def test_games_weigh_alike_at_marks_that_all_have_reached_whatever_their_presets(tmp_path):
    def trained(game, seed, values, frame_skip=4, rate=1):
        facts = {"agent_settings": {"frame_skip": frame_skip, "rate": rate}}
        facts["presets"] = {game: {"frame_skip": frame_skip}} if frame_skip != 4 else {}
        folder = write_run(tmp_path / f"{game}{seed}", 10, game=game, seed=seed, **facts)
        for mark, value in enumerate(values, 1):
            record = {"mark_frames": mark, "human_normalised": value, "rig_seconds": 0}
            append_records(folder.journal, [{"kind": "evaluation", "steps": mark, **record}])
        return History(folder)

    runs = [trained("Pong", 0, [1, 5]), trained("Pong", 1, [100, 100])]
    runs.append(trained("SpaceInvaders", 0, [3], 3))
    (row,) = aggregates(runs, Conditions(runs))
    assert (row.frames, row.games, row.runs_per_game, row.iqm) == (1, 2, 1, 2)

    unlike = [*runs[:2], trained("SpaceInvaders", 1, [3], 3, rate=2)]
    assert {row.games for row in aggregates(unlike, Conditions(unlike))} == {1}
    runs.append(trained("Qbert", 0, []))
    assert not list(aggregates(runs, Conditions(runs)))
