"""The collections, and the errors of reaching them."""

import re
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import groupby
from typing import Any
from urllib.parse import unquote

import gridfs
from bson.errors import BSONError
from pymongo import MongoClient
from pymongo.errors import ConnectionFailure, InvalidURI, OperationFailure, PyMongoError

from devbox.errors import UserError
from harness.mongo.address import MALFORMED, server_of
from harness.store.folder import Facts, RunFolder, check_version

Document = dict[str, Any]

LEASE = timedelta(seconds=15)
"""A run counts as being written for this long after its follower was last heard from."""

OWN_FIELDS_LEFT_OUT = {"_id": 0, "run_id": 0, "n": 0, "void": 0}
"""What turns a stored record back into the journal's."""

_DEFAULT_DATABASE = "physical_atari"
_TIMEOUTS = {"serverSelectionTimeoutMS": 2000, "connectTimeoutMS": 2000, "socketTimeoutMS": 20_000}
_NOT_ALLOWED_CODES = (13, 18, 8000)  # Unauthorized, AuthenticationFailed, and Atlas's for both.
_DETAILS = re.compile(r" \(configured timeouts|, Timeout: ")


class MongoError(UserError):
    """Its message never holds the URI's password."""


class Database:
    def __init__(self, client: MongoClient[Document], server: str) -> None:
        self.server = server
        self._database = database = client.get_default_database(_DEFAULT_DATABASE)
        self.runs, self.records = database.runs, database.records
        self.files, self.chunks = database.fs.files, database.fs.chunks
        self.bucket = gridfs.GridFSBucket(database)

    def create_indexes(self) -> None:
        self.records.create_index([("run_id", 1), ("n", 1)], unique=True)
        self.runs.create_index("settings.name")
        self.runs.create_index("settings.parent")

    def find_runs(self, query: Facts) -> list[Document]:
        """Each with `live`, which says whether some process is writing it now."""
        now = self._database.command("hello")["localTime"]  # Other machines' clocks may differ.
        ours = {**query, "settings.format_version": {"$exists": True}}  # Sacred has `runs` too.
        runs = list(self.runs.find(ours, {"settings.rig_description": 0, "settings.body": 0}))
        for run in runs:
            run["live"] = bool(run.get("writer")) and now - run["seen_at"] < LEASE
        return sorted(runs, key=lambda run: run["settings"]["name"])

    def named(self, name: str) -> list[Document]:
        """The run of this name or ID, or else the runs of the sweep of this name."""
        found = self.find_runs({"$or": [{"_id": name}, {"settings.name": name}]})
        within = {"settings.name": {"$regex": f"^{re.escape(name)}/"}, "settings.parent": None}
        found = found or self.find_runs(within)
        for shared, namesakes in groupby(found, lambda run: run["settings"]["name"]):
            choices = [f"\n  {r['_id']}  started {r['settings']['started']}" for r in namesakes]
            if len(choices) > 1:
                raise UserError(
                    f"{self.server} has several runs called {shared}. Give an ID:{''.join(choices)}"
                )
        return found

    def settings_of(self, run_id: str) -> Document:
        settings: Document = (self.runs.find_one(run_id) or {})["settings"]
        check_version(settings["format_version"], f"{settings['name']} in {self.server}")
        return settings

    def checkpoint_of(self, run_id: str) -> Document | None:
        """Its `file` and `age`."""
        return (self.runs.find_one(run_id, {"checkpoint": 1}) or {}).get("checkpoint")

    def record_count(self, run_id: str) -> int:
        """Records go in by order, so there are no gaps."""
        last = self.records.find_one({"run_id": run_id}, {"n": 1}, sort=[("n", -1)])
        return last["n"] + 1 if last else 0

    def check_same_history(self, run_id: str, stored: int, local: list[Document]) -> None:
        """A record holds its wall time, so two sittings cannot agree on one by chance."""
        if (last := min(stored, len(local)) - 1) < 0:
            return
        if self.records.find_one({"run_id": run_id, "n": last}, OWN_FIELDS_LEFT_OUT) != local[last]:
            raise UserError(
                f"This copy of the run and the one in {self.server} have each gone their own way. "
                "Both are kept. `harness pull --out` fetches that one, and `harness push "
                "--replace` overwrites it."
            )


def file_id(run_id: str, name: str) -> str:
    """A file's name changes with its contents, so uploading it twice makes one file."""
    return f"{run_id}/{name}"


def files_of(run_id: str) -> dict[str, str]:
    return {"$gte": f"{run_id}/", "$lt": f"{run_id}0"}  # 0 is the character after /.


def writer_name(folder: RunFolder) -> str:
    return f"{socket.gethostname()}:{folder.path.resolve()}"


@contextmanager
def connect(uri: str) -> Iterator[Database]:
    """The library's errors become ours, and are not chained, since they can quote the URI."""
    server = server_of(uri)
    timeouts: Document = {k: v for k, v in _TIMEOUTS.items() if k.lower() not in uri.lower()}
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            client: MongoClient[Document] = MongoClient(uri, **timeouts)
    except (InvalidURI, ValueError):
        raise MongoError(f"{MALFORMED} Check its options too.") from None
    except UserWarning:  # Its words could quote a secret option.
        raise MongoError(
            f"The URI of {server} has an option, after its ?, that pymongo does not know, cannot "
            "read or needs another package for."
        ) from None
    except (PyMongoError, OSError) as error:
        raise MongoError(f"{server} cannot be used: {_without_password(error, uri)}") from None
    try:
        with client:
            yield Database(client, server)
    except ConnectionFailure as error:
        reason = _DETAILS.split(_without_password(error, uri))[0]
        raise MongoError(f"{server} cannot be reached ({reason}).") from None
    except (PyMongoError, BSONError, OverflowError) as error:
        if isinstance(error, OperationFailure) and error.code in _NOT_ALLOWED_CODES:
            reason = str((error.details or {}).get("errmsg")).partition("{")[0].strip(" .")
            reason += ". Check the URI's user, password and database."
            raise MongoError(f"{server} refused: {_without_password(reason, uri)}") from None
        raise MongoError(f"{server} failed: {_without_password(error, uri)}") from None


def _without_password(error: object, uri: str) -> str:
    text = str(error)
    if password := uri.partition("://")[2].rpartition("@")[0].partition(":")[2]:
        text = text.replace(password, "***").replace(unquote(password), "***")
    return text
