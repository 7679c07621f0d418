"""How long the commands take on a synthetic week-long run, and on 1,000 runs of ten minutes."""

from collections.abc import Iterator
from pathlib import Path

from harness.bench.figure import Effort, Figure, at_most
from harness.bench.invoking import invoke
from harness.bench.mongo_server import running_mongod
from harness.bench.synthetic_runs import write_run

_GAMES = ("Pong", "Seaquest", "MsPacman", "Assault", "Asterix", "Kangaroo")


def measure(effort: Effort) -> Iterator[Figure]:
    write_run(Path("week").absolute(), 7 * 86_400)
    for seed in range(1000):
        write_run(Path(f"runs/{seed}").absolute(), 600, seed=seed, game=_GAMES[seed % len(_GAMES)])
    yield _timed("Report on a week-long run", "report week")
    yield _timed("List 1,000 runs", "runs")
    yield Figure("Report on 1,000 runs", "s", invoke("harness report runs").seconds)
    with running_mongod() as port:
        stored, elsewhere = f"--mongo mongodb://127.0.0.1:{port}", Path("elsewhere")
        elsewhere.mkdir()
        yield Figure("Push them all", "s", invoke(f"harness push week runs {stored}").seconds)
        yield _timed("Report on the week, from MongoDB", f"report week {stored}", elsewhere)
        yield _timed("List them, from MongoDB", f"runs {stored}", elsewhere)


def _timed(name: str, words: str, folder: Path = Path()) -> Figure:
    return Figure(name, "s", invoke(f"harness {words}", folder).seconds, target=at_most(5))
