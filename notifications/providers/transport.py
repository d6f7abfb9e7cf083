"""One HTTP request with a deadline, and an honest answer to "may it have arrived?"."""

import asyncio
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from notifications.evidence import Evidence
from notifications.states import Cause, Outcome

MAX_REPLY_BYTES = 16_000_000  # a lookup may quote the whole message


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


@dataclass(slots=True)
class _Gate:
    still_ours: Callable[[], bool] | None
    passed: bool = False


_gate: ContextVar[_Gate] = ContextVar("gate")


class _TooLate(Exception):
    pass


class _GatedRequest(aiohttp.ClientRequest):
    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        # DNS, connecting and TLS are behind us here, and no byte of the request has been written.
        gate = _gate.get()
        if gate.still_ours and not gate.still_ours():
            raise _TooLate
        gate.passed = True
        return await super().send(conn)


class Transport:
    """A pool of kept-alive connections. aiohttp repeats a GET that met a stale one, but never a POST."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._session: aiohttp.ClientSession | None = None

    def _open(self) -> aiohttp.ClientSession:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # the caller bounds concurrency
            cookie_jar=aiohttp.DummyCookieJar(),
            request_class=_GatedRequest,
            timeout=aiohttp.ClientTimeout(total=None),
        )
        # Sentry adds one that records URLs, and a search has an address in its query.
        self._session.trace_configs.clear()
        return self._session

    async def request(
        self,
        url: URL,
        headers: Mapping[str, str],
        payload: bytes | None = None,
        still_ours: Callable[[], bool] | None = None,
    ) -> Reply | Evidence:
        """POST the payload, or GET without one. Evidence (REFUSED or UNKNOWN) stands for no reply."""
        session = self._session or self._open()
        gate = _Gate(still_ours)
        _gate.set(gate)
        method = "GET" if payload is None else "POST"
        try:
            async with (
                asyncio.timeout(self._timeout),
                session.request(method, url, headers=headers, data=payload, allow_redirects=False) as reply,
            ):
                body = bytearray()
                while chunk := await reply.content.readany():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        return Evidence(Outcome.UNKNOWN, Cause.PROVIDER_DOWN, "reply_too_large")
                return Reply(reply.status, reply.headers, bytes(body))
        except _TooLate:
            return Evidence(Outcome.REFUSED, Cause.TOO_LATE, "too_late")
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            # Only the error's class: its text can quote a URL, and a search URL holds an address.
            outcome = Outcome.UNKNOWN if gate.passed else Outcome.REFUSED
            return Evidence(outcome, Cause.PROVIDER_DOWN, type(error).__name__)

    async def close(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()
