"""A child process that gets its orders on standard input, and notices when its parent is gone."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_PACKAGES = Path(__file__).parents[1]


def start_child(
    module: str,
    orders: object,
    *,
    errors: IO[bytes] | None = None,
    variables: Mapping[str, str] = {},
    folder: Path | None = None,
    at_one_remove: bool = False,
) -> "subprocess.Popen[bytes]":
    """Orders may hold a password, which a command line would show to every user.

    Ctrl-C reaches only the parent. `at_one_remove` puts a shell between the two, for a parent
    that kills its own children as it ends, as a worker of Ray's does.
    """
    path = os.pathsep.join(filter(None, (str(_PACKAGES), os.environ.get("PYTHONPATH"))))
    shell = ["/bin/sh", "-c", '"$@"; exit', "sh"] if at_one_remove else []
    child = subprocess.Popen(
        [*shell, sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        cwd=folder,
        env={**os.environ, **variables, "PYTHONPATH": path},
        process_group=0,
    )
    assert child.stdin is not None
    with suppress(BrokenPipeError):  # Its exit status will tell.
        pickle.dump(orders, child.stdin)
        child.stdin.flush()
    return child


def dismiss(child: "subprocess.Popen[bytes]") -> None:
    """To the child, this is the same as its parent's death."""
    assert child.stdin is not None
    with suppress(BrokenPipeError):
        child.stdin.close()


def take_orders(on_dismissal: Callable[[], object]) -> Any:
    """In the child. `on_dismissal` is called on a thread of its own."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        on_dismissal()

    try:
        orders = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        sys.exit(1)  # The parent was killed as it started us.
    threading.Thread(target=watch, daemon=True).start()
    return orders
