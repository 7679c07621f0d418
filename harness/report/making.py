"""From runs to the files of a report."""

from collections.abc import Container, Sequence
from pathlib import Path

import matplotlib as mpl

from harness.report.benchmark import Aggregate, aggregates, evaluation_plots
from harness.report.conditions import Conditions
from harness.report.curves import Plot, agent_figures, curves, timing
from harness.report.destination import page_path_for
from harness.report.drawing import STYLE
from harness.report.history import History
from harness.report.page import page
from harness.report.studies import adaptation, transfer
from harness.report.tables import tables
from harness.store.files import replacing
from harness.store.folder import RunFolder

_OPTIONAL_FILES = (
    *("transfer.png", "adaptation.png", "agent_figures.png"),
    *("evaluation_scores.png", "human_normalised.png", "evaluations.csv", "human_normalised.csv"),
)


def make_report(folders: Sequence[RunFolder], out: Path, live_ids: Container[str]) -> list[Path]:
    """The page first. If `out` is an .html file, it is the only one.

    `live_ids` are of the runs that are being written elsewhere.
    """
    page_path = page_path_for(out)
    runs = _one_copy_of_each([History(folder, live_ids) for folder in folders])
    conditions = Conditions(runs)
    summaries = list(aggregates(runs, conditions))
    plots = _plots(runs, conditions, summaries)
    page_path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(page_path) as draft:
        text = page(runs, conditions, plots, summaries)
        draft.write_text(text, encoding="utf-8", errors="replace")
    written = [page_path]
    if page_path != out:
        for name in _OPTIONAL_FILES:  # Of an earlier report on other runs.
            (out / name).unlink(missing_ok=True)
        for plot in plots:
            written.append(out / f"{plot.name}.png")
            written[-1].write_bytes(plot.png)
        for table in tables(runs, conditions, summaries):
            written.append(out / f"{table.name}.csv")
            table.write(written[-1])
    return written


def _one_copy_of_each(runs: Sequence[History]) -> list[History]:
    """Or a run named twice would count as two seeds."""
    furthest = {run.settings["id"]: run for run in sorted(runs, key=lambda run: run.seconds[-1])}
    return sorted(furthest.values(), key=lambda run: run.settings["name"])


def _plots(
    runs: Sequence[History], conditions: Conditions, summaries: Sequence[Aggregate]
) -> list[Plot]:
    learning = [run for run in runs if run.settings["purpose"] == "learn"] or runs
    with mpl.rc_context(STYLE):
        return [
            *evaluation_plots(runs, conditions, summaries),
            *curves(learning, conditions),
            *transfer(runs, conditions),
            *adaptation(runs, conditions),
            timing(learning, conditions),
            *agent_figures(learning, conditions),
        ]
