"""The `harness` command."""

import sys
from itertools import pairwise

from devbox.command import new_app, run_app
from harness.commands import keeping, playing, studying

app = new_app("Run experiments on a Physical Atari rig, a virtual rig or a simulation.")

app.command()(playing.run)
app.command()(playing.train)
app.command()(playing.resume)
app.command("eval")(playing.evaluate)
app.command()(playing.adapt)
app.command()(studying.sweep)
app.command("report")(studying.report_on)
app.command()(keeping.runs)
app.command()(keeping.push)
app.command()(keeping.pull)
app.command()(keeping.export)


def main() -> None:
    # Any other complaint about a misplaced URI would quote it, password and all.
    for before, word in pairwise(sys.argv):
        is_uri = "mongodb://" in word or "mongodb+srv://" in word
        if is_uri and before != "--mongo" and not word.startswith("--mongo="):
            sys.exit("Error: A MongoDB URI goes after --mongo, or in MONGODB_URI.")
    run_app(app)
