"""Mail transactions on a connection that is already greeted, secured and authenticated.

aiosmtplib opens the connection, but cannot pipeline (RFC 2920) or stop before the final dot.
"""

import asyncio
import re
from collections.abc import Callable, Collection
from contextlib import suppress

from notifications.evidence import Evidence
from notifications.providers.smtp_replies import Step, acceptance, refusal, silence
from notifications.states import Cause, Outcome

# Routers forget a quiet connection without telling either end, and a send on it would wait in vain.
IDLE_SECONDS = 30.0
MAX_REPLY_BYTES = 64 * 1024
CHUNK_BYTES = 64 * 1024

_LEADING_DOT = re.compile(rb"\n\.")  # found in half the time that bytes.replace takes
_ENVELOPE_STEPS = ((Step.MAIL, "2"), (Step.RCPT, "2"), (Step.DATA, "354"))


class Session(asyncio.Protocol):
    """Carries one message at a time."""

    def __init__(
        self, transport: asyncio.Transport, extensions: Collection[str], timeout: float, final_timeout: float
    ) -> None:
        self.extensions = frozenset(extensions)
        self.is_open = True
        self.was_stale = False  # the last transaction failed as one does on a connection past its time
        self._transport = transport
        self._timeout, self._final_timeout = timeout, final_timeout
        self._loop = asyncio.get_running_loop()
        self._closed: asyncio.Future[None] = self._loop.create_future()
        self._waiter: asyncio.Future[None] | None = None
        self._unread = b""
        self._replies: list[str] = []
        self._replies_due = 0
        self._why_closed = "connection lost"
        self._needs_reset = self._is_congested = False
        self._deadline = self._loop.time() + IDLE_SECONDS
        self._watch_deadline()
        transport.set_protocol(self)

    async def submit(
        self, mail: bytes, rcpt: bytes, payload: bytes, still_ours: Callable[[], bool]
    ) -> Evidence:
        try:
            evidence = await self._send_envelope(mail, rcpt) or await self._send_data(payload, still_ours)
        except BaseException:
            self._abort()  # cancelled: a reply on its way would be taken for the next message's
            raise
        self._deadline = self._loop.time() + IDLE_SECONDS
        return evidence

    async def close(self) -> None:
        self._quit()
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(self._closed), 1)
        self._abort()

    async def _send_envelope(self, mail: bytes, rcpt: bytes) -> Evidence | None:
        if self._needs_reset:
            self._needs_reset = False
            await self._ask(b"RSET\r\n", 1, self._timeout)
        commands = (mail, rcpt, b"DATA\r\n")
        pipelined = "pipelining" in self.extensions
        if pipelined:
            await self._ask(b"".join(commands), len(commands), self._timeout)
        for command, (step, hoped_for) in zip(commands, _ENVELOPE_STEPS, strict=True):
            if not pipelined:
                await self._ask(command, 1, self._timeout)
            reply = self._replies.pop(0) if self._replies else None
            if reply is None or not reply.startswith(hoped_for):
                return self._failed(step, reply)
        return None

    async def _send_data(self, payload: bytes, still_ours: Callable[[], bool]) -> Evidence:
        data = _LEADING_DOT.sub(b"\n..", payload)
        # A long upload comes first, so that the lease is checked when only a moment's writing is left.
        sent = 0
        while self.is_open and (self._is_congested or len(data) - sent > CHUNK_BYTES):
            if self._is_congested:
                await self._wait(self._timeout)
            else:
                self._write(data[sent : sent + CHUNK_BYTES])
                sent += CHUNK_BYTES
        if not self.is_open:
            return self._failed(Step.DATA, self._replies[0] if self._replies else None)
        if not still_ours():
            self._abort()  # the only way to withdraw a message after DATA
            return Evidence(Outcome.REFUSED, Cause.TOO_LATE, "stopped before the final dot")
        await self._ask(data[sent:] + b".\r\n", 1, self._final_timeout)
        reply = self._replies[0] if self._replies else None
        if reply and reply.startswith("25") and reply[:3].isdigit():
            return acceptance(reply)
        return self._failed(Step.END, reply)

    def _failed(self, step: Step, reply: str | None) -> Evidence:
        evidence = silence(step, self._why_closed) if reply is None else refusal(step, reply)
        self.was_stale = (
            step is Step.MAIL and self._why_closed != "timeout" and evidence.cause is not Cause.RATE_LIMITED
        )
        # Some servers invite the data although they refused the recipient.
        awaits_data = any(later.startswith("354") for later in self._replies)
        if reply and reply.startswith("5") and step in (Step.RCPT, Step.END) and not awaits_data:
            self._needs_reset = True
        else:
            self._abort()
        return evidence

    def _ask(self, data: bytes, replies: int, timeout: float) -> asyncio.Future[None]:
        self._replies, self._replies_due = [], replies
        self._write(data)
        return self._wait(timeout)

    def _write(self, data: bytes) -> None:
        if self._transport.is_closing():
            self._abort()
        else:
            self._transport.write(data)

    def _wait(self, timeout: float) -> asyncio.Future[None]:
        self._deadline = self._loop.time() + timeout
        self._waiter = waiter = self._loop.create_future()
        if not self.is_open:
            self._wake()
        return waiter

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter and not waiter.done():
            waiter.set_result(None)

    def _watch_deadline(self) -> None:
        """One timer for the session's life: setting and cancelling one for each reply costs far more."""
        left = self._deadline - self._loop.time()
        if left > 0:
            pause = min(left, self._timeout, self._final_timeout, IDLE_SECONDS)
            self._timer = self._loop.call_later(pause, self._watch_deadline)
        elif self._waiter:
            self._abort("timeout")
        else:
            self._quit()

    def _quit(self) -> None:
        if self._waiter:
            self._abort()
        elif self.is_open:
            self._write(b"QUIT\r\n")
            self.is_open = False
            self._transport.close()

    def _abort(self, why: str = "connection lost") -> None:
        if self.is_open:
            self.is_open, self._why_closed = False, why
        self._transport.abort()
        self._wake()

    def data_received(self, data: bytes) -> None:
        data = self._unread + data
        if len(data) > MAX_REPLY_BYTES:
            self._abort("endless reply")
            return
        *lines, self._unread = data.split(b"\n")
        continued = b""
        for line in lines:
            if line[3:4] == b"-":
                continued += line + b"\n"
            else:
                self._replies.append((continued + line).rstrip().decode(errors="replace"))
                self._replies_due -= 1
                continued = b""
        self._unread = continued + self._unread
        if self._replies_due < 0:
            self._abort()  # the server spoke unasked, usually to say that it is hanging up
        elif self._replies_due == 0:
            self._wake()

    def pause_writing(self) -> None:
        self._is_congested = True

    def resume_writing(self) -> None:
        self._is_congested = False
        if not self._replies_due:
            self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False
        self._timer.cancel()
        self._wake()
        self._closed.set_result(None)
