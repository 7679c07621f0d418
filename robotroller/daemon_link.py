"""Reaches a rig's daemon: by URL, where its file says it listens, or by starting one."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

from devbox.access import checked_token
from devbox.errors import UserError
from robotroller.api_link import ApiLink
from robotroller.config import (
    DEFAULT_PORT,
    TOKEN_VARIABLE,
    DaemonSettings,
    RigConfig,
    is_loopback,
    token_in_environment,
)
from robotroller.errors import RigError
from robotroller.rig_choice import RigChoice, is_url

_LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class WrongTokenError(RigError):
    pass


class DaemonLink(ApiLink):
    """A daemon's REST API."""

    def __init__(self, url: str, token: str | None) -> None:
        try:
            given = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise UserError(f"That is not a daemon's URL: {error}.") from error
        if in_url := given.params.get("token"):
            token = checked_token(in_url, "the URL")
        host = _LOOPBACK_OF_WILDCARD.get(given.host, given.host)
        bare = httpx.URL(scheme=given.scheme, host=host, port=given.port)
        super().__init__(str(bare), token, httpx.Timeout(10, connect=3))

    def silence(self, error: httpx.TransportError) -> RigError:
        hint = "" if error.request.url.port else f", and give its port, usually {DEFAULT_PORT}"
        return RigError(
            f"No daemon answers at {self.url} ({error}). Start one with `robotroller serve`{hint}."
        )

    def refusal(self, status: int, body: bytes | bytearray) -> RigError:
        try:
            detail = str(json.loads(body)["detail"])
        except (ValueError, KeyError, TypeError):
            detail = f"What answers at {self.url} is not a rig's daemon (HTTP {status})."
        if status == 401:
            return WrongTokenError(
                f"{detail} Give that of {self.url}: in the URL or the rig's file, or, if they "
                f"have none, in {TOKEN_VARIABLE}."
            )
        return RigError(detail)


@contextmanager
def reach_daemon(
    rig: str | Path | None, body: str | Path | None, game: str | None, seed: int | None
) -> Iterator[DaemonLink]:
    if is_url(rig):
        if body is not None:
            raise UserError(
                "A running daemon has its body already: give it to `robotroller serve`."
            )
        with closing(DaemonLink(str(rig), token_in_environment())) as link:
            yield link
        return
    choice = RigChoice.of(rig, body, game, seed)
    daemon = choice.daemon if is_loopback(choice.daemon.host) else choice.daemon.with_token()
    if isinstance(choice.rig, RigConfig):
        if running := running_daemon(choice.rig):
            with closing(running):
                yield running
            return
    else:  # Any number of virtual rigs may run at once.
        daemon = DaemonSettings(port=0)
    choice = choice.model_copy(update={"daemon": daemon})
    with _child_daemon(choice) as url, closing(DaemonLink(url, daemon.token)) as link:
        yield link


def running_daemon(config: RigConfig) -> DaemonLink | None:
    """A link for the caller to close, if this rig's daemon answers where its file says."""
    daemon = config.daemon
    if daemon.port == 0:  # It takes any free port, so nobody can know where it is.
        return None
    url = str(httpx.URL(scheme="http", host=daemon.host, port=daemon.port))
    link = DaemonLink(url, daemon.with_token().token)
    try:
        if link.request("GET", "/rig")["servo_port"] == str(config.servo_port):
            return link
    except WrongTokenError:
        link.close()
        raise
    except (RigError, KeyError, TypeError):
        pass
    link.close()
    return None


@contextmanager
def _child_daemon(choice: RigChoice) -> Iterator[str]:
    # In a group of its own, so that Ctrl-C reaches only the parent, which then ends it in order.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "robotroller.daemon.child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as child:
        assert child.stdin is not None
        assert child.stdout is not None
        print(choice.model_dump_json(), file=child.stdin, flush=True)
        try:
            greeting = json.loads(child.stdout.readline() or "{}")
            if "url" not in greeting:
                raise RigError(greeting.get("error", "The rig's daemon failed to start."))
            yield greeting["url"]
        finally:
            farewell, _ = child.communicate("stop\n")
        if farewell:
            raise RigError(json.loads(farewell)["error"])
