"""From MongoDB to a run's folder, which is made or brought up to date but never set back."""

import re
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from itertools import islice
from pathlib import Path, PurePosixPath

from gridfs.errors import CorruptGridFile, NoFile

from devbox.errors import UserError
from harness.mongo.database import BATCH_RECORDS, OWN_FIELDS_LEFT_OUT, Database, Document
from harness.mongo.files import StoredFiles
from harness.store.folder import RunFolder, created, is_unused
from harness.store.header import age_of, check_whole, read_notes
from harness.store.journal import append_records, cut_journal, records_from, skim

_PIECE = re.compile(r"[\w-]+\.safetensors\.gz")
_ATTEMPTS = 3


class Depth(IntEnum):
    """How much of a run is wanted. Each includes those before it."""

    RECORDS = 0
    CHECKPOINT = 1
    REPLAY = 2


def place_in(store: Path, name: str, run_id: str) -> Path:
    """Where a stored run belongs: under its name, unless something else has that."""
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts or not relative.parts:
        raise UserError(f"A stored run is called {name!r}, which cannot be a folder's name.")
    path = store / relative
    return path if _is_for(path, run_id) else path.with_name(f"{path.name}-{run_id[:8]}")


def download_family(
    database: Database, run: Document, path: Path, depth: Depth
) -> Iterator[RunFolder]:
    """A run, and then its evaluations and adaptations."""
    yield (folder := download(database, run["_id"], path, depth))
    prefix = f"{run['settings']['name']}/"
    for child in database.find_runs({"settings.parent": run["_id"]}):
        name = child["settings"]["name"]
        within = name.removeprefix(prefix) if name.startswith(prefix) else f"elsewhere/{name}"
        place = place_in(folder.path, within, child["_id"])
        yield from download_family(database, child, place, depth)


def download(database: Database, run_id: str, path: Path, depth: Depth) -> RunFolder:
    folder = RunFolder(path.absolute())
    if not (folder.exists() and _is_for(path, run_id)):
        with created(path, database.settings_of(run_id)):
            pass
    if folder.is_being_written():  # Then this is the original.
        return folder
    with folder.locked():
        stored = database.record_count(run_id)
        count, end, last = skim(folder.journal, stored)
        if last:
            database.check_same_history(run_id, count - 1, last[-1])
        if any(records_from(folder.journal, end)):  # This copy is further on.
            return folder
        cut_journal(folder.journal, end)
        # Files first: with records alone, the folder would seem up to date when it is not.
        if depth >= Depth.CHECKPOINT:
            _download_files(database, run_id, folder, depth)
            if (latest := database.record_count(run_id)) > stored:  # It may have ended meanwhile.
                stored = latest
                _download_files(database, run_id, folder, depth)
        newer = {"run_id": run_id, "n": {"$gte": count, "$lt": stored}}
        found = database.records.find(newer, OWN_FIELDS_LEFT_OUT, batch_size=BATCH_RECORDS)
        found.sort("n")
        while records := list(islice(found, BATCH_RECORDS)):
            append_records(folder.journal, records)
    return folder


def _is_for(path: Path, run_id: str) -> bool:
    folder = RunFolder(path)
    return folder.read_settings()["id"] == run_id if folder.exists() else is_unused(path)


def _download_files(database: Database, run_id: str, folder: RunFolder, depth: Depth) -> None:
    files = StoredFiles(database, run_id)
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            stored = database.checkpoint_of(run_id)
            if stored and not _has_checkpoint(folder, stored["age"]):
                files.fetch(stored["file"], folder.checkpoint)
            break
        except (NoFile, CorruptGridFile):  # A run in progress has replaced it meanwhile.
            if not attempts_left:
                raise
    if depth < Depth.REPLAY or not folder.checkpoint.exists():
        return
    names = files.names()
    with folder.checkpoint.open("rb") as file:
        pieces = read_notes(file)["replay"]
    for piece in filter(_PIECE.fullmatch, pieces):
        name = f"{folder.replay.name}/{piece}"
        if name in names and not (folder.replay / piece).exists():
            folder.replay.mkdir(exist_ok=True)
            with suppress(NoFile):  # A run in progress has outgrown it meanwhile.
                files.fetch(files.id_of(name), folder.replay / piece)
    for path in folder.replay.glob("*"):
        if path.name not in pieces:
            path.unlink()


def _has_checkpoint(folder: RunFolder, age: list[float]) -> bool:
    """A whole one, at least as far on."""
    with suppress(FileNotFoundError, UserError), folder.checkpoint.open("rb") as file:
        check_whole(file)
        return age_of(read_notes(file)) >= age
    return False
