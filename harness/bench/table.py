"""The benchmark's figures, as a table and as JSON values."""

import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from harness.bench.figure import Figure
from harness.bench.suite import PARTS
from harness.wording import table

Measured = Mapping[str, Sequence[Figure]]

_HEADINGS = ("", "Ours", "Baseline", "Ratio", "Target", "")
_LABEL = "Every figure is from the virtual rig or the simulator, not from hardware."


def as_facts(measured: Measured, *, quick: bool) -> dict[str, object]:
    figures = [
        {"part": name, **asdict(figure), "ratio": figure.ratio, "met": figure.met}
        for name, figures in measured.items()
        for figure in figures
    ]
    return {"label": _LABEL, "machine": _machine(), "quick": quick, "figures": figures}


def as_text(measured: Measured, *, quick: bool) -> str:
    figures = [figure for figures in measured.values() for figure in figures]
    verdicts, gaps = [figure.met for figure in figures], [f.ours for f in figures].count(None)
    met, missed = verdicts.count(True), verdicts.count(False)
    lines = [
        table(_HEADINGS, _rows(measured)),
        "",
        *(f"Baseline of {n}: {PARTS[n].baseline}." for n in measured if PARTS[n].baseline),
        f"{met} of {met + missed} targets met, and {gaps} unmeasured, on {_machine()}.",
        _LABEL,
    ]
    if quick:
        lines.append("The samples of --quick are small, so its figures are rough, p99s above all.")
    if left_out := [name for name in PARTS if name not in measured]:
        lines.append(f"Left out: {', '.join(left_out)}.")
    return "\n".join(lines)


def _rows(measured: Measured) -> Iterator[Sequence[str]]:
    for name, figures in measured.items():
        yield (f"{PARTS[name].title} ({name})", *[""] * (len(_HEADINGS) - 1))
        for figure in figures:
            verdict = {True: "met", False: "MISSED", None: ""}[figure.met]
            yield (
                f"  {figure.name}",
                _amount(figure.ours, figure.unit) or "unmeasured",
                _amount(figure.baseline, figure.unit),
                _amount(figure.ratio, "x"),
                _target(figure),
                f"{verdict} {figure.note}".strip(),
            )


def _target(figure: Figure) -> str:
    if (target := figure.target) is None:
        return ""
    return f"{target.relation} {_amount(target.bound, 'x' if target.of_ratio else figure.unit)}"


def _amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"
    return f"{number}{'' if unit in ('x', '%', '/s') else ' '}{unit}".rstrip()


def _machine() -> str:
    cores = len(os.sched_getaffinity(0))
    return f"{cores} {platform.machine()} cores, at a load average of {os.getloadavg()[1]:.1f}"
