"""The figures behind the plots, as rows."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from operator import itemgetter
from pathlib import Path

import numpy as np

from harness.report.benchmark import Aggregate
from harness.report.conditions import Conditions
from harness.report.history import TOTALS, History
from harness.store.files import replacing

_NAMES = ("name", "id")
_OVERVIEW = (
    *(*_NAMES, "purpose", "game", "agent", "seed", "rig_kind", "place", "state"),
    *("steps", "rig_seconds", "reward_per_minute", "movements_per_minute"),
)
_EVALUATION = ("mark_frames", "mean_score", "standard_error", "human_normalised")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    name: str
    headings: Sequence[str]
    rows: Iterable[Sequence[object]]

    def write(self, path: Path) -> None:
        with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(map(_as_text, self.headings))
            writer.writerows(self.rows)


def tables(
    runs: Sequence[History], conditions: Conditions, aggregates: Sequence[Aggregate]
) -> list[Table]:
    samples = sorted({name for run in runs for name in run.samples})
    summaries = (
        [*(run.overview[key] for key in _OVERVIEW), last_half(run), conditions.label(run)]
        for run in runs
    )
    games = (
        (*_names(run), seconds, f"{score:.12g}", int(count))
        for run in runs
        for seconds, score, count in np.c_[run.game_seconds, run.scores, run.game_counts].tolist()
    )
    faults = (
        (
            *_names(run),
            mark.kind.lower(),
            mark.start_seconds,
            mark.end_seconds,
            _as_text(mark.words),
        )
        for run in runs
        for mark in run.marks
    )
    evaluations = [
        (*_names(run), *(record[key] for key in _EVALUATION), len(record["scores"]))
        for run in runs
        for record in run.evaluations.values()
    ]
    normalised = [list(map(_as_text, astuple(row))) for row in aggregates]
    of_training = [
        Table("evaluations", (*_NAMES, *_EVALUATION, "episodes"), evaluations),
        Table("human_normalised", [field.name for field in fields(Aggregate)], normalised),
    ]
    return [
        Table(
            "runs",
            (*_OVERVIEW, "reward_per_minute_last_half", "condition"),
            ([_as_text(cell) for cell in row] for row in summaries),
        ),
        Table("progress", (*_NAMES, *TOTALS, "average_reward", *samples), _progress(runs, samples)),
        Table("games", (*_NAMES, "rig_seconds", "score", "count"), games),
        Table("faults", (*_NAMES, "kind", "start_seconds", "end_seconds", "what"), faults),
        *(table for table in of_training if table.rows),
    ]


def last_half(run: History) -> float | None:
    end = run.seconds[-1:]
    return 60 * run.ratio("reward", "rig_seconds", end / 2, end).item() if end.item() else None


def _progress(runs: Sequence[History], samples: Sequence[str]) -> Iterator[Sequence[object]]:
    for run in runs:
        names, absent = _names(run), np.full(len(run.progress), np.nan)
        measured = np.array([run.samples.get(sample, absent) for sample in samples]).T
        cells = np.where(np.isnan(measured), None, measured).tolist()  # type: ignore[call-overload]
        averages = (run.totals["reward"][1:] / run.totals["steps"][1:]).round(9).tolist()
        totals = map(itemgetter(*TOTALS), run.progress)
        for counts, average, rest in zip(totals, averages, cells, strict=True):
            yield (*names, *counts, average, *rest)


def _names(run: History) -> list[object]:
    return [_as_text(run.settings[key]) for key in _NAMES]


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name that looks like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
