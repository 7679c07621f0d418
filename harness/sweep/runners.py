"""Where a sweep's jobs run: on this machine, or on a Ray cluster."""

import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from devbox.errors import UserError
from harness.memory import available_bytes
from harness.plan import SIM
from harness.store.folder import Facts
from harness.sweep.job import Job, Launcher

_CORES_ON_A_RIG = 2
_MOST_QUEUED_ON_RAY = 1000


@dataclass(frozen=True)
class Runner:
    submit: Callable[[Job], Future[Facts]]
    slots: int


@contextmanager
def local_runner(jobs: Sequence[Job], slots: int | None) -> Iterator[Runner]:
    """By default, as many at once as there are cores for, and memory once they have grown."""
    if slots is None:
        slots = len(os.sched_getaffinity(0)) // max(map(_cores, jobs))
        if (memory := available_bytes(Path("/"))) is not None:
            slots = min(slots, memory // max(job.memory_bytes for job in jobs))
    launcher, slots = Launcher(), max(1, slots)
    with ThreadPoolExecutor(slots) as threads:
        try:
            yield Runner(lambda job: threads.submit(launcher.run, job), slots)
        finally:
            launcher.stop()


@contextmanager
def ray_runner(
    jobs: Sequence[Job], slots: int | None, address: str, gpus: float
) -> Iterator[Runner]:
    """Leaving ends the workers, and Ray kills their jobs, which keep their last checkpoints."""
    _check_answers(address)
    try:
        import ray
    except ImportError as error:
        raise UserError("--ray needs Ray: pip install 'physical-atari[ray]'.") from error
    with redirect_stdout(sys.stderr), ExitStack() as stack:  # Ray prints the cluster's news.
        try:
            ray.init(address=address, logging_level=logging.WARNING)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise UserError(f"Cannot join the Ray cluster at {address}: {error}") from error
        stack.callback(ray.shutdown)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        needs = {job.step.name: _needs(job, gpus, nodes) for job in jobs}
        task = ray.remote(_launch)

        def submit(job: Job) -> Future[Facts]:
            rest = dict(needs[job.step.name])
            cores, gpu, memory = (rest.pop(key) for key in ("CPU", "GPU", "memory"))
            options = task.options(
                num_cpus=cores, num_gpus=gpu, memory=memory, resources=rest, max_retries=0
            )
            future: Future[Facts] = options.remote(job).future()
            return future

        yield Runner(submit, slots or _MOST_QUEUED_ON_RAY)


def _launch(job: Job) -> Facts:
    return Launcher().run(job)


def _cores(job: Job) -> int:
    return 1 if job.step.plan.place.rig == SIM else _CORES_ON_A_RIG


def _needs(job: Job, gpus: float, nodes: Sequence[Facts]) -> dict[str, float]:
    """Ray would wait for ever for what no node has, so that is refused here."""
    needs = {"CPU": 1, "GPU": gpus, "memory": job.memory_bytes}
    if job.step.rig:
        needs[rig := f"rig:{job.step.rig}"] = 1
        if sum(node.get(rig, 0) for node in nodes) != 1:
            raise UserError(
                f"Exactly one node must offer the rig {job.step.rig}. Start it with "
                f"`ray start --resources='{{\"{rig}\": 1}}' ...`."
            )
    fitting = [node for node in nodes if all(node.get(k, 0) >= n for k, n in needs.items())]
    if not fitting:
        raise UserError(f"No node of the cluster has all that {job.step.name} needs: {needs}.")
    return needs | {"CPU": min(_cores(job), max(node["CPU"] for node in fitting))}


def _check_answers(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("give HOST:PORT, ray://HOST:PORT or auto")
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except (OSError, ValueError) as error:
        raise UserError(f"No Ray cluster answers at {address}: {error}.") from error
