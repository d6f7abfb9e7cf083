"""The simulator's SMTP server. Benchmarks count at it, so it does little for each message."""

import asyncio
import re
import ssl
from base64 import b64encode
from collections.abc import Collection
from typing import Self, cast

from notifications.mime import REFERENCE_HEADER
from notifications.simulator.record import TAKEN, Account, Answer, Fate, fate_of

EXTENSIONS = ("PIPELINING", "DSN", "SMTPUTF8", "8BITMIME")
MAX_MESSAGE_BYTES = 50_000_000
MAX_COMMAND_BYTES = 4096

_OK = b"250 2.0.0 Ok\r\n"
_OUT_OF_ORDER = b"503 5.5.1 Bad sequence of commands\r\n"
_REPLIES = {
    Answer.RUBBISH: b"certainly not SMTP\r\n",
    Answer.SERVER_ERROR: b"421 4.3.0 Service not available\r\n",
    Answer.RATE_LIMIT: b"451 4.7.1 Rate limit exceeded\r\n",
    Answer.TEMPORARY: b"451 4.3.0 Try again later\r\n",
    Answer.BAD_ADDRESS: b"550 5.1.1 User unknown\r\n",
    Answer.MAILBOX_FULL: b"552 5.2.2 Mailbox full\r\n",
    Answer.OPTED_OUT: b"550 5.7.1 The recipient refuses your mail\r\n",
    Answer.CONTENT_REJECTED: b"554 5.7.1 Message rejected as spam\r\n",
    Answer.ACCOUNT_REFUSED: b"553 5.7.1 Sender address rejected: not owned by this account\r\n",
}
_DROPS = frozenset({Answer.DOWN, Answer.RESET, Answer.LOSE_REPLY})
_AFTER_THE_DATA = TAKEN | {Answer.CONTENT_REJECTED}
# These tell a repeat from a new message, so they wait for its headers.
_JUDGED_LATE = frozenset({Fate.RATE_LIMITED_ONCE, Fate.TEMPORARY_ONCE, Fate.REPLY_LOST_ONCE})
_MALFORMED = b"555 5.5.4 Malformed address or unsupported parameter\r\n"
_PARAMETERS = {"DSN": rb"(?:RET|ENVID|NOTIFY|ORCPT)=\S+", "SMTPUTF8": b"SMTPUTF8", "8BITMIME": rb"BODY=\w+"}
_REFERENCE = re.compile(rb"\n%b: (\S+)" % REFERENCE_HEADER.encode())
_MESSAGE_ID = re.compile(rb"\nmessage-id:\s*(\S+)", re.IGNORECASE)


class SmtpServer:
    """`async with SmtpServer(account) as server:` listens on `server.port`.

    A `tls_context` offers STARTTLS, or with `implicit_tls` encrypts from the first byte. `credentials`, a
    username and a password, make AUTH PLAIN compulsory.
    """

    def __init__(
        self,
        account: Account,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        extensions: Collection[str] = EXTENSIONS,
        tls_context: ssl.SSLContext | None = None,
        implicit_tls: bool = False,
        credentials: tuple[str, str] | None = None,
    ) -> None:
        self.account, self.host, self.port = account, host, port
        self.extensions, self.credentials = extensions, credentials
        self.tls_context, self.implicit_tls = tls_context, implicit_tls
        self.connections: set[_Connection] = set()
        self.connections_made = 0
        self.connection_limit: int | None = None
        offered = b"|".join(pattern for name, pattern in _PARAMETERS.items() if name in extensions)
        self.envelope_line = re.compile(rb"(?i:MAIL FROM|RCPT TO): ?<([^>]*)>(?: (?i:%b))*" % offered)

    async def __aenter__(self) -> Self:
        tls_context = self.tls_context if self.implicit_tls else None
        self._listener = await asyncio.get_running_loop().create_server(
            lambda: _Connection(self), self.host, self.port, ssl=tls_context, backlog=1024
        )
        self.port = self._listener.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()
        self.hang_up()
        await asyncio.sleep(0)  # lets the sockets close

    def hang_up(self) -> None:
        for connection in list(self.connections):
            connection.drop()


class _Connection(asyncio.Protocol):
    def __init__(self, server: SmtpServer) -> None:
        self._server, self._account = server, server.account
        self._loop = asyncio.get_running_loop()
        self._unread = bytearray()
        self._offers_starttls = bool(server.tls_context) and not server.implicit_tls
        self._may_send = server.credentials is None
        self._recipients: list[tuple[str, Answer | None]] | None = None  # a list once MAIL was given
        self._in_data = self._in_handshake = self._is_leaving = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._server.connections.add(self)
        self._server.connections_made += 1
        if self._account.down:
            self.drop()
        elif len(self._server.connections) > (self._server.connection_limit or len(self._server.connections)):
            self._say(b"421 4.7.0 Too many connections\r\n")
            self._transport.close()
        else:
            self._say(b"220 simulator ESMTP\r\n")

    def connection_lost(self, exc: Exception | None) -> None:
        self._server.connections.discard(self)

    def drop(self) -> None:
        self._transport.abort()

    def _say(self, replies: bytes) -> None:
        if replies and not self._transport.is_closing():
            self._transport.write(replies)

    def data_received(self, data: bytes) -> None:
        unread, replies = self._unread, b""
        searched = max(len(unread) - 4, 0)
        unread += data
        while unread and not (self._in_handshake or self._is_leaving or self._transport.is_closing()):
            ending = b"\r\n.\r\n" if self._in_data else b"\r\n"
            end = unread.find(ending, searched)
            if end < 0:
                if len(unread) > (MAX_MESSAGE_BYTES if self._in_data else MAX_COMMAND_BYTES):
                    replies += b"552 5.3.4 Too long\r\n"
                    self._is_leaving = True
                break
            piece, searched = bytes(unread[:end]), 0
            del unread[: end + len(ending)]
            replies += self._end_of_data(piece) if self._in_data else self._command(piece)
        self._say(replies)
        if self._is_leaving:
            self._transport.close()

    def _command(self, line: bytes) -> bytes:
        match line[:4].upper():
            case b"MAIL":
                return self._mail(line)
            case b"RCPT":
                return self._rcpt(line)
            case b"DATA" if self._recipients:
                self._in_data = True
                self._unread[:0] = b"\r\n"  # so that the first line starts like every other
                return b"354 End with a dot\r\n"
            case b"DATA":
                return _OUT_OF_ORDER
            case b"RSET" | b"HELO":
                self._recipients = None
                return _OK
            case b"NOOP":
                return _OK
            case b"EHLO":
                return self._ehlo()
            case b"STAR" if self._offers_starttls:
                self._offers_starttls, self._in_handshake = False, True
                self._unread.clear()
                self._transport.pause_reading()
                self._handshake = self._loop.create_task(self._start_tls())
                return b"220 2.0.0 Ready\r\n"
            case b"AUTH" if self._server.credentials:
                expected = b64encode("\0".join(("", *self._server.credentials)).encode())
                self._may_send = line.split()[-1] == expected
                return b"235 2.7.0 Ok\r\n" if self._may_send else b"535 5.7.8 Authentication failed\r\n"
            case b"QUIT":
                self._is_leaving = True
                return b"221 2.0.0 Bye\r\n"
        return b"502 5.5.2 Command not recognised\r\n"

    def _ehlo(self) -> bytes:
        self._recipients = None
        lines = ["simulator", *self._server.extensions]
        lines += ["STARTTLS"] * self._offers_starttls + ["AUTH PLAIN"] * bool(self._server.credentials)
        return "".join(f"250-{line}\r\n" for line in lines).encode() + b"250 ENHANCEDSTATUSCODES\r\n"

    async def _start_tls(self) -> None:
        context = cast(ssl.SSLContext, self._server.tls_context)
        try:
            secured = await self._loop.start_tls(self._transport, self, context, server_side=True)
        except OSError:  # the client did not trust the certificate
            secured = None
        if secured:
            self._transport, self._in_handshake = secured, False
            self.data_received(b"")
        else:
            self.connection_lost(None)

    def _mail(self, line: bytes) -> bytes:
        if not self._may_send:
            return b"530 5.7.0 Authentication required\r\n"
        if self._recipients is not None:
            return _OUT_OF_ORDER
        if not self._server.envelope_line.fullmatch(line):
            return _MALFORMED
        self._recipients = []
        return _OK

    def _rcpt(self, line: bytes) -> bytes:
        if self._recipients is None:
            return _OUT_OF_ORDER
        if not (well_formed := self._server.envelope_line.fullmatch(line)):
            return _MALFORMED
        destination = well_formed[1].decode(errors="replace")
        answer = None if fate_of(destination) in _JUDGED_LATE else self._account.judge(destination)
        if answer and answer not in _AFTER_THE_DATA:
            return self._words_for(answer)
        self._recipients.append((destination, answer))
        return _OK

    def _end_of_data(self, data: bytes) -> bytes:
        account, recipients = self._account, self._recipients or []
        self._in_data, self._recipients = False, None
        payload = data.replace(b"\n.", b"\n")[2:] + b"\r\n" if account.keep_payloads else b""
        head = data[: data.find(b"\r\n\r\n")]
        reference = _first(_REFERENCE, head)
        message_id = reference or _first(_MESSAGE_ID, head)
        reply = b""
        for destination, early_answer in recipients:
            answer = early_answer or account.judge(destination, message_id)
            if answer in TAKEN:
                identity = message_id and f"{message_id} {destination}"
                received = account.accept(reference, destination, payload, identity=identity)
                reply = b"250 2.0.0 Ok: queued as %b\r\n" % received.provider_id.encode()
            if answer is not Answer.ACCEPT:
                reply = self._words_for(answer)
        if not account.latency:
            return reply
        self._loop.call_later(account.latency, self._say, reply)
        return b""

    def _words_for(self, answer: Answer) -> bytes:
        if answer in _DROPS:
            self.drop()
        return _REPLIES.get(answer, b"")


def _first(pattern: re.Pattern[bytes], head: bytes) -> str:
    found = pattern.search(head)
    return found[1].decode(errors="replace") if found else ""
