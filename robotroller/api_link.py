"""What the clients of the daemon's and the devbox's HTTP APIs have in common."""

from abc import ABC, abstractmethod
from typing import Any

import httpx

from robotroller.errors import RigError


class ApiLink(ABC):
    def __init__(self, url: str, token: str | None, timeout: httpx.Timeout) -> None:
        self.url = url
        """Without the token, so it is safe to print and store."""
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        secure = httpx.URL(url).scheme == "https"  # Otherwise, loading certificates is time lost.
        self._http = httpx.Client(base_url=url, timeout=timeout, trust_env=False, verify=secure)

    def request(self, method: str, path: str, **body: object) -> Any:
        try:
            response = self._http.request(method, path, headers=self.headers, json=body or None)
        except httpx.TransportError as error:
            raise self.silence(error) from error
        if response.is_error:
            raise self.refusal(response.status_code, response.content)
        try:
            return response.json() if response.content else None
        except ValueError as error:
            raise self.refusal(response.status_code, response.content) from error

    @abstractmethod
    def silence(self, error: httpx.TransportError) -> RigError: ...

    @abstractmethod
    def refusal(self, status: int, body: bytes | bytearray) -> RigError:
        """Also for an answer that is not JSON."""

    def close(self) -> None:
        self._http.close()
