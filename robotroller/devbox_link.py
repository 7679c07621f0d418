"""The rig's side of the devbox's HTTP API."""

import time

import httpx

from robotroller.api_link import ApiLink
from robotroller.config import DevboxSettings
from robotroller.errors import RigError

_CLOCK_READINGS = 8


class DevboxLink(ApiLink):
    def __init__(self, settings: DevboxSettings) -> None:
        super().__init__(settings.url, settings.token, httpx.Timeout(5, connect=2))

    def silence(self, error: httpx.TransportError) -> RigError:
        return RigError(f"The devbox at {self.url} does not answer: {error}.")

    def refusal(self, status: int, body: bytes | bytearray) -> RigError:
        return RigError(f"The devbox at {self.url} refused: {body[:200].decode(errors='replace')}")

    def clock_lead_ns(self) -> int:
        """How far the devbox's clock is ahead of ours, from the quickest of a few round trips."""
        trips = []
        for _ in range(_CLOCK_READINGS):
            sent_ns = time.monotonic_ns()
            theirs_ns = int(self.request("GET", "/clock")["now_ns"])
            back_ns = time.monotonic_ns()
            trips.append((back_ns - sent_ns, theirs_ns - (sent_ns + back_ns) // 2))
        return min(trips)[1]
