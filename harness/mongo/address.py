"""Which MongoDB to use, and how to speak of it without its password."""

import os
import re

from devbox.errors import UserError
from devbox.rig_files import DEFAULT_NAME, configured_rigs, rig_path

VARIABLE = "MONGODB_URI"
_OFF = "none"
_HOST = r"(?:[\w.%-]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?"
# Strict about where an @ may stand, so that no part of a password can be taken for the host.
_URI = re.compile(
    rf"mongodb(?:\+srv)?://(?:[^@/?\s]+@)?(?P<hosts>{_HOST}(?:,{_HOST})*)"
    r"(?:/[^@/?\s]*)?(?:\?[^@\s]*)?"
)
MALFORMED = (
    "That is not a MongoDB URI. Write mongodb://USER:PASSWORD@HOST:PORT/DATABASE, of which only "
    "HOST is needed, and percent-encode any of : / ? @ % + or a space in a password or option."
)


def find_mongo(given: str | None, rig: str | None = None) -> str | None:
    """`--mongo`, or else the environment's, or else the one in the rig's file."""
    uri = (given or os.environ.get(VARIABLE) or _set_up_with(rig) or _OFF).strip()
    if uri.lower() == _OFF:
        return None
    if not _URI.fullmatch(uri):
        raise UserError(MALFORMED)
    return uri


def require_mongo(given: str | None) -> str:
    if (uri := find_mongo(given)) is None:
        raise UserError(f"Say where MongoDB is, with --mongo URI or in {VARIABLE}.")
    return uri


def server_of(uri: str) -> str:
    """All of a URI that is ever shown."""
    match = _URI.fullmatch(uri)
    return f"MongoDB at {match['hosts']}" if match else "MongoDB"


def _set_up_with(rig: str | None) -> str | None:
    """Without a rig's file of its own, a run uses that of the default rig."""
    names = configured_rigs()
    default = DEFAULT_NAME if len(names) != 1 else names[0]
    path = next((p for p in map(rig_path, filter(None, (rig, default))) if p.is_file()), None)
    if path is None:
        return None

    from robotroller.settings import read_toml  # Slow to import.

    return str(read_toml(path).get("mongo_uri") or "")
