"""From a run's folder to MongoDB. Cut short anywhere and begun again, it ends the same."""

import math
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from devbox.errors import UserError
from harness.mongo.database import Database, connect, file_id, files_of, writer_name
from harness.store.files import holding, sync
from harness.store.folder import Facts, RunFolder
from harness.store.header import age_of, read_notes
from harness.store.journal import Record, latest_totals, read_from

_BATCH_RECORDS = 2000
"""Few enough that a slow server answers before the socket times out."""
_CHUNK_BYTES = 1 << 20
_LOCK_PATIENCE_SECONDS = 60


class Upload:
    """Remembers how far it has got. After an error, make a new one."""

    def __init__(self, database: Database, folder: RunFolder) -> None:
        self.records_added = self.files_added = 0
        self._database, self._folder = database, folder
        settings = folder.read_settings()
        self._id: str = settings["id"]
        self._count = self._offset = 0
        """Records stored, and bytes of the journal read."""
        self._waiting: list[Record] = []
        self._checkpoint: str | None = None
        """The one known to be stored, with all its replay."""
        database.runs.update_one(
            {"_id": self._id}, {"$setOnInsert": {"settings": settings}}, upsert=True
        )

    def catch_up(self, replay_seconds: float = math.inf) -> bool:
        """Returns whether all is stored. Replay gets only so long, lest it hold up the weights."""
        refusal = f"Another process is pushing {self._folder.path}."
        with ExitStack() as stack:
            lock, path = self._folder.path / ".push-lock", self._folder.checkpoint
            stack.enter_context(holding(lock, _LOCK_PATIENCE_SECONDS, refusal))
            # Opened first, so that the stored records never end before the stored checkpoint.
            checkpoint = stack.enter_context(path.open("rb")) if path.exists() else None
            if not self._read_records():
                return True
            # `end` goes last, so that a run stored as ended has its final weights.
            has_ended = bool(self._waiting) and self._waiting[-1]["kind"] == "end"
            self._add_records(len(self._waiting) - has_ended)
            if checkpoint and not self._add_files(checkpoint, replay_seconds):
                return False
            if checkpoint and not os.path.samestat(os.fstat(checkpoint.fileno()), path.stat()):
                return False
            self._add_records(len(self._waiting))
        return True

    def announce(self) -> None:
        """Say that the run is being written here, now."""
        change = {"$set": {"writer": writer_name(self._folder)}, "$currentDate": {"seen_at": True}}
        self._database.runs.update_one({"_id": self._id}, change)

    def withdraw(self) -> None:
        ours = {"_id": self._id, "writer": writer_name(self._folder)}
        self._database.runs.update_one(ours, {"$set": {"writer": None}})

    def _read_records(self) -> bool:
        """Returns False if the stored copy is further on than this one."""
        journal, stored = self._folder.journal, self._database.record_count(self._id)
        if stored == self._count:
            records, self._offset = read_from(journal, self._offset)
            self._waiting += records
        else:  # At first, or because another process has pushed.
            records, offset = read_from(journal, 0)
            self._database.check_same_history(self._id, stored, records)
            if stored > len(records):
                return False
            self._sum_up(records[:stored], 0)  # That may have been cut short.
            self._count, self._offset, self._waiting = stored, offset, records[stored:]
        if self._waiting:
            sync(journal)  # What a power cut could take back must not be stored.
        return True

    def _add_records(self, count: int) -> None:
        records, self._waiting = self._waiting[:count], self._waiting[count:]
        stored = [{**r, "run_id": self._id, "n": n} for n, r in enumerate(records, self._count)]
        for first in range(0, count, _BATCH_RECORDS):
            self._database.records.insert_many(stored[first : first + _BATCH_RECORDS])
        self._sum_up(records, self._count)
        self._count += count
        self.records_added += count

    def _sum_up(self, records: Sequence[Record], first: int) -> None:
        """Spare queries the work of applying restarts, and of finding the last totals."""
        for number, record in enumerate(records, first):
            if record["kind"] == "restart":
                undone = [{"steps": {"$gt": record["steps"]}}, {"partial": True}]
                earlier = {"run_id": self._id, "n": {"$lt": number}, "$or": undone}
                self._database.records.update_many(earlier, {"$set": {"void": True}})
        if latest := latest_totals(records):
            self._database.runs.update_one({"_id": self._id}, {"$set": {"latest": latest}})

    def _add_files(self, checkpoint: BinaryIO, replay_seconds: float) -> bool:
        database, notes = self._database, read_notes(checkpoint)
        name = f"checkpoint-{notes['sha256']}.safetensors"
        current = database.checkpoint_of(self._id)
        if name == self._checkpoint or (current and current["age"] > age_of(notes)):
            return True
        stored = set(database.files.distinct("_id", {"_id": files_of(self._id)}))
        pieces = [f"{self._folder.replay.name}/{piece}" for piece in notes["replay"]]
        missing = [piece for piece in pieces if file_id(self._id, piece) not in stored]
        deadline = time.monotonic() + replay_seconds
        while missing and time.monotonic() < deadline:
            piece = missing.pop()  # The newest first: a resume can use any unbroken tail.
            # A later checkpoint may have deleted it, or a pull have left it out.
            with suppress(FileNotFoundError), Path(self._folder.path, piece).open("rb") as file:
                self._add_file(piece, file)
        if file_id(self._id, name) not in stored:
            checkpoint.seek(0)
            self._add_file(name, checkpoint)
        entry = {"file": file_id(self._id, name), "age": age_of(notes)}
        database.runs.update_one({"_id": self._id}, {"$set": {"checkpoint": entry}})
        _delete_files(database, self._id, keep=[name, *pieces])
        self._checkpoint = None if missing else name
        return not missing

    def _add_file(self, name: str, file: BinaryIO) -> None:
        """GridFS lists a file only once all of it is there."""
        database, identity = self._database, file_id(self._id, name)
        database.chunks.delete_many({"files_id": identity})  # Of an attempt that was cut short.
        database.bucket.upload_from_stream_with_id(
            identity, name, file, _CHUNK_BYTES, metadata={"run_id": self._id}
        )
        self.files_added += 1


def push_runs(
    uri: str, folders: Iterable[RunFolder], *, replace: bool = False
) -> tuple[list[Facts], list[str]]:
    """What was added of each run, and why any was refused."""
    pushed: list[Facts] = []
    refused = []
    with connect(uri) as database:
        database.create_indexes()
        for folder in folders:
            try:
                _check_whole(folder, database, replacing=replace)
                if replace:
                    _forget(database, folder.read_settings()["id"])
                upload = Upload(database, folder)
                while not upload.catch_up():
                    continue
                if not folder.is_being_written():  # Its follower may have been cut short.
                    upload.withdraw()
            except UserError as error:
                refused.append(f"{folder.path} was not pushed. {error}")
            else:
                added = {"records": upload.records_added, "files": upload.files_added}
                pushed.append({"run": str(folder.path), **added})
    return pushed, refused


def _check_whole(folder: RunFolder, database: Database, *, replacing: bool) -> None:
    """A push deletes what it replaces, which may be the only good copy."""
    from harness.store.checkpoint import load_checkpoint  # The follower has no need of torch.

    if folder.checkpoint.exists():
        load_checkpoint(folder.checkpoint)
    elif replacing and database.checkpoint_of(folder.read_settings()["id"]):
        raise UserError(f"It has no checkpoint, and the copy in {database.server} has one.")
    if replacing:
        read_from(folder.journal, 0)


def _forget(database: Database, run_id: str) -> None:
    database.runs.delete_one({"_id": run_id})
    database.records.delete_many({"run_id": run_id})
    _delete_files(database, run_id, keep=[])


def _delete_files(database: Database, run_id: str, keep: Sequence[str]) -> None:
    """The listing goes first, so that no listed file ever lacks a chunk."""
    wanted = {file_id(run_id, name) for name in keep}
    for collection, key in ((database.files, "_id"), (database.chunks, "files_id")):
        present = collection.distinct(key, {key: files_of(run_id)})
        if unwanted := list(set(present) - wanted):
            collection.delete_many({key: {"$in": unwanted}})
