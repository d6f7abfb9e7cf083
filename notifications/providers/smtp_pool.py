"""The connections to one SMTP server, and taking turns on them when it allows no more."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from notifications.evidence import Evidence
from notifications.providers.smtp_session import Session
from notifications.states import Cause

LIMIT_REMEMBERED_FOR = 60.0
LOOK_EVERY = 0.002


class Pool:
    def __init__(self, connect: Callable[[], Awaitable[Session | Evidence]], patience: float) -> None:
        self.idle: list[Session] = []
        self._connect, self._patience = connect, patience
        self._sessions: list[Session] = []
        self._connecting = 0
        self._full_until = 0.0
        self._line = asyncio.Lock()  # first come, first served

    async def reuse(self) -> Session | None:
        """An open connection that nobody is using."""
        if self._full_until and time.monotonic() < self._full_until:
            return await self._wait_for_one()
        return self._take_idle()

    async def open(self) -> Session | Evidence:
        """A new connection. If the server says that there are too many, the next of ours to come free."""
        self._connecting += 1
        try:
            opened = await self._connect()
        finally:
            self._connecting -= 1
        if isinstance(opened, Session):
            self._sessions = [*(session for session in self._sessions if session.is_open), opened]
        elif opened.cause is Cause.RATE_LIMITED:
            self._full_until = time.monotonic() + LIMIT_REMEMBERED_FOR
            return await self._wait_for_one() or opened
        return opened

    async def close(self) -> None:
        sessions, self.idle = self.idle, []
        await asyncio.gather(*(session.close() for session in sessions))

    def _take_idle(self) -> Session | None:
        while self.idle:
            if (session := self.idle.pop()).is_open:
                return session
        return None

    async def _wait_for_one(self) -> Session | None:
        give_up_at = time.monotonic() + self._patience
        async with self._line:
            while not (session := self._take_idle()):
                may_come_free = self._connecting or any(ours.is_open for ours in self._sessions)
                if not may_come_free or time.monotonic() > give_up_at:
                    break
                await asyncio.sleep(LOOK_EVERY)
        return session
