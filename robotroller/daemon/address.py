"""Claims the daemon's address. This imports little, so that a mistake in it shows at once."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from socket import socket

from devbox.errors import UserError
from devbox.web_server import listening
from robotroller.config import TOKEN_VARIABLE, DaemonSettings, is_loopback


@contextmanager
def claimed_address(daemon: DaemonSettings) -> Iterator[socket]:
    if daemon.token is None and not is_loopback(daemon.host):
        raise UserError(
            f"Listening on {daemon.host} lets other machines move the robot, so it needs a token "
            f"of at least 16 characters, under [daemon] or in {TOKEN_VARIABLE}."
        )
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(listening(daemon.host, daemon.port))
        except UserError as error:
            raise UserError(
                f"{error} Set it under [daemon] in the rig's file, or give `serve` a --port."
            ) from error
        yield listener
