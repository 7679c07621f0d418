"""Whether a run will fit in memory, asked before it starts."""

from collections.abc import Iterator
from pathlib import Path

from devbox.errors import UserError

_WORKING_BYTES = 400_000_000
"""Networks, batches and checkpoints in flight, beyond what the process holds already."""

# By the controllers that a line of /proc/self/cgroup names: version 2, then version 1.
_CGROUP_FILES = {
    "": ("sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"),
    "memory": (
        "sys/fs/cgroup/memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "total_inactive_file",
    ),
}


def check_fits(agent_bytes: int, root: Path = Path("/")) -> None:
    needed, available = agent_bytes + _WORKING_BYTES, available_bytes(root)
    if available is not None and needed > available:
        raise UserError(
            f"This run would grow to need {needed / 1e9:.1f} GB of memory, and "
            f"{available / 1e9:.1f} GB is available. Shorten it, free some memory, or keep less "
            "experience (1 GB holds about --set replay_decisions=30000 for nimble and 140000 for "
            "dqn or btr, whose first_update_decision must be no larger, or --set "
            "replay_steps=20000 for reactive)."
        )


def available_bytes(root: Path) -> int | None:
    """The least that the machine or any enclosing cgroup has left, if Linux will say."""
    kibibytes = _table(root / "proc/meminfo").get("MemAvailable:")
    machine = [] if kibibytes is None else [kibibytes * 1024]
    return min([*machine, *_cgroup_headrooms(root)], default=None)


def _cgroup_headrooms(root: Path) -> Iterator[int]:
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers not in _CGROUP_FILES:
            continue
        mount, limit_file, usage_file, reclaimable = _CGROUP_FILES[controllers]
        own = Path(group.lstrip("/"))
        for folder in (root / mount / level for level in (own, *own.parents)):
            limit, usage = _text(folder / limit_file), _text(folder / usage_file)
            if limit.isdigit() and usage.isdigit():
                yield int(limit) - int(usage) + _table(folder / "memory.stat").get(reclaimable, 0)


def _text(path: Path) -> str:
    return path.read_text().strip() if path.exists() else ""


def _table(path: Path) -> dict[str, int]:
    return {words[0]: int(words[1]) for words in map(str.split, _text(path).splitlines())}
