"""Calibrating the virtual rig, and measuring its latency."""

from collections.abc import Iterator

from harness.bench.figure import Effort, Figure, at_most
from harness.bench.invoking import invoke

_PAPERS_LATENCY_MS = 165


def measure(effort: Effort) -> Iterator[Figure]:
    calibration = invoke("robotroller calibrate --rig virtual")
    yield Figure("Calibration", "s", calibration.seconds, target=at_most(120))
    pairs = effort.pick("--pairs 30", "")
    mean_ms = invoke(f"robotroller latency --rig virtual --trials 1 {pairs}").result["mean_ms"]
    name = f"Body a's latency, from the paper's {_PAPERS_LATENCY_MS} ms"
    yield Figure(name, "ms", abs(mean_ms - _PAPERS_LATENCY_MS), target=at_most(10))
