"""How long the commands take on a synthetic week-long run, and on 1,000 runs of ten minutes.

python -m benchmarks.large_stores
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.bench.mongo_server import running_mongod
from harness.bench.synthetic_runs import write_run

_GAMES = ("Pong", "Seaquest", "MsPacman", "Assault", "Asterix", "Kangaroo")


def timed(what: str, folder: Path, *words: str) -> None:
    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, cpu = time.monotonic(), cpu_seconds()
    command = [sys.executable, "-m", "harness", *words]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    wall, cpu = time.monotonic() - wall, cpu_seconds() - cpu
    print(f"{what:<36}{wall:6.2f} s, and {cpu:5.2f} s of the command's CPU time", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, running_mongod() as port:
        here, elsewhere = Path(scratch), Path(scratch, "elsewhere")
        elsewhere.mkdir()
        write_run(here / "week", 7 * 86_400)
        for seed in range(1000):
            write_run(here / f"runs/{seed}", 600, seed=seed, game=_GAMES[seed % len(_GAMES)])
        local, stored = ("--mongo", "none"), ("--mongo", f"mongodb://127.0.0.1:{port}")
        timed("list the week", here, "runs", "week", *local)
        timed("report on the week", here, "report", "week", *local)
        timed("list 1,000 runs", here, "runs", *local)
        timed("push the week", here, "push", "week", *stored)
        timed("report on the week, from MongoDB", elsewhere, "report", "week", *stored)
        timed("push 1,000 runs", here, "push", *stored)
        timed("list 1,000 runs, from MongoDB", elsewhere, "runs", *stored)
        timed("report on 1,000 runs", here, "report", "runs", *local)


if __name__ == "__main__":
    main()
