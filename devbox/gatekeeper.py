"""Refuses a request before any of it is parsed: for its size, or by a rule of the server's."""

import secrets
from collections.abc import Callable

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from devbox.access import LARGEST_MESSAGE_BYTES

Refusal = tuple[int, str]
"""An HTTP status and the reason."""
Rule = Callable[[HTTPConnection], Refusal | None]


def token_rule(token: str) -> Rule:
    def refusal(request: HTTPConnection) -> Refusal | None:
        # A browser cannot put a header on a WebSocket, so a query parameter serves as well.
        offered = request.query_params.get("token") or request.headers.get("authorization", "")
        if secrets.compare_digest(offered.removeprefix("Bearer ").encode(), token.encode()):
            return None
        return 401, "The token is missing or wrong."

    return refusal


class Gatekeeper:
    def __init__(self, app: ASGIApp, refusal: Rule) -> None:
        self._app = app
        self._refusal = refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        refusal = self._refusal(request) or _size_refusal(request)
        answer = self._app
        if refusal:
            # Kept open, the connection would be read to the body's end, beside a real-time loop.
            answer = JSONResponse({"detail": refusal[1]}, refusal[0], {"Connection": "close"})
        await answer(scope, receive, send)


def _size_refusal(request: HTTPConnection) -> Refusal | None:
    if "transfer-encoding" in request.headers:
        return 411, "A request must state its length."
    if int(request.headers.get("content-length", 0)) > LARGEST_MESSAGE_BYTES:
        return 413, f"A request may have at most {LARGEST_MESSAGE_BYTES} bytes."
    return None
