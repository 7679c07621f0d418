"""Fetching what a command was given by name."""

import sys
import time
from pathlib import Path

from devbox.errors import UserError
from harness.mongo.database import LEASE, Database, Document, MongoError, connect, writer_name
from harness.mongo.download import Depth, download_family, place_in
from harness.store.folder import DEFAULT_STORE, RunFolder


class WrittenElsewhereError(UserError):
    """Another machine, or another folder of this one, has the run in progress."""


def fetch_run(uri: str, name: str, copy: RunFolder | None, to_write: bool) -> RunFolder | None:
    """One run, into the default store. A `copy` already there is brought up to date."""
    try:
        with connect(uri) as database:
            name, found = _look_up(database, copy.read_settings()["id"] if copy else name)
            if not found:
                return None
            run, settings = found[0], found[0]["settings"]
            if not copy and name not in (run["_id"], settings["name"]):
                raise UserError(
                    f"{name} is a sweep. Give one of its runs: {settings['name']}, say."
                )
            path = copy.path if copy else place_in(DEFAULT_STORE, settings["name"], run["_id"])
            return fetch(database, run, path, to_write=to_write)
    except MongoError as error:
        if copy is None:
            raise
        print(f"{error} Using the copy in {copy.path}.", file=sys.stderr)
        return copy


def fetch(database: Database, run: Document, path: Path, *, to_write: bool) -> RunFolder:
    if to_write and run["live"] and run["writer"] != writer_name(RunFolder(path)):
        raise WrittenElsewhereError(
            f"{run['settings']['name']} is being written at {run['writer']}. Stop it there. If "
            f"that machine has died, wait {LEASE.seconds} seconds."
        )
    depth = Depth.REPLAY if to_write else Depth.CHECKPOINT
    folder, *_ = download_family(database, run, path, depth)
    return folder


def fetch_all(uri: str, name: str, store: Path, out: Path | None, depth: Depth) -> list[RunFolder]:
    """A run or a sweep with all that is inside it, into `out` or else under its name in `store`."""
    folders: list[RunFolder] = []
    with connect(uri) as database:
        name, found = _look_up(database, name)
        for run in found:
            own_name = run["settings"]["name"]
            if out is None:
                path = place_in(store, own_name, run["_id"])
            elif name in (run["_id"], own_name):
                path = out
            else:
                path = place_in(out, own_name.removeprefix(f"{name}/"), run["_id"])
            folders += download_family(database, run, path, depth)
    return folders


def fetch_when_free(uri: str, run_id: str, path: Path, patience_seconds: float) -> None:
    """A run and all inside it, if it is stored, once its last writer has gone."""
    deadline = time.monotonic() + patience_seconds
    with connect(uri) as database:
        while found := database.named(run_id):
            try:
                fetch(database, found[0], path, to_write=True)
                return
            except WrittenElsewhereError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)


def _look_up(database: Database, typed: str) -> tuple[str, list[Document]]:
    """The name that is meant, and its runs. People type a run's folder too, as in `runs/pong/`."""
    plain = str(Path(typed)).removeprefix(f"{DEFAULT_STORE}/")
    found = database.named(typed)
    return (typed, found) if found or plain == typed else (plain, database.named(plain))
