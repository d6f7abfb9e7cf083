"""Any SMTP server. It has no idempotency key and no lookup: later news comes only as a bounce."""

import asyncio
import ssl
from collections.abc import Callable
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Literal, cast, get_args

import aiosmtplib
from django.core.mail import DNS_NAME

from notifications.evidence import Evidence
from notifications.exceptions import RenderError
from notifications.messages import Email
from notifications.mime import build_mime
from notifications.mime.headers import checked_address
from notifications.providers.base import Provider
from notifications.providers.smtp_pool import Pool
from notifications.providers.smtp_replies import Step, refusal, silence
from notifications.providers.smtp_session import Session
from notifications.states import Cause, Channel, Outcome

Tls = Literal["starttls", "implicit", "none"]

IMPLICIT_TLS_PORT = 465
SUBMISSION_PORT = 587
MAX_BOUNCE_LOCAL_PART = 31  # of 64, which leaves room for "+" and a reference


class Smtp(Provider[Email]):
    channel = Channel.EMAIL

    def __init__(
        self,
        host: str,
        port: int | None = None,
        username: str = "",
        password: str = "",
        tls: Tls | None = None,
        *,
        ca_file: str | Path | None = None,
        bounce_address: str = "",
        final_reply_timeout: float = 600.0,  # RFC 5321 section 4.5.3.2.6: giving up sooner causes duplicates
        local_hostname: str = "",
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.host = host
        self.port = int(port or (IMPLICIT_TLS_PORT if tls == "implicit" else SUBMISSION_PORT))
        self.tls = _default_tls(host, self.port) if tls is None else tls
        self._username, self._password = username, password
        self._ca_file = ca_file
        self._bounce_address = bounce_address
        self._final_reply_timeout = float(final_reply_timeout)
        self._local_hostname = local_hostname
        self._pool = Pool(self._open, patience=self.timeout)
        self._check_options()

    def _check_options(self) -> None:
        if not self.host or not 0 < self.port < 65536:
            raise ValueError("SMTP needs a host, and a port from 1 to 65535.")
        if self.tls not in get_args(Tls):
            raise ValueError(f"tls must be one of: {', '.join(get_args(Tls))}.")
        if bool(self._username) != bool(self._password):
            raise ValueError("Give both username and password, or neither.")
        if self._username and self.tls == "none" and not _is_loopback(self.host):
            raise ValueError('tls="none" would send the password in clear. Use "starttls" or "implicit".')
        if self._final_reply_timeout <= 0:
            raise ValueError("final_reply_timeout must be a positive number of seconds.")
        if self._bounce_address and not _can_carry_reference(self._bounce_address):
            raise ValueError(
                f"bounce_address must be a plain address with at most {MAX_BOUNCE_LOCAL_PART} characters "
                "before the @, such as bounces@example.com."
            )

    def build(self, message: Email) -> bytes:
        checked_address(message.destination)
        return build_mime(message)

    async def send(self, message: Email, payload: bytes, still_ours: Callable[[], bool]) -> Evidence:
        if session := await self._pool.reuse():
            evidence = await self._submit(session, message, payload, still_ours)
            if not session.was_stale:  # if it was, nothing of the message was sent
                return evidence
        opened = await self._pool.open()
        if isinstance(opened, Evidence):
            return opened
        return await self._submit(opened, message, payload, still_ours)

    async def check_credentials(self) -> Evidence:
        opened = await self._open()
        if isinstance(opened, Evidence):
            return opened
        await opened.close()
        return Evidence(Outcome.ACCEPTED, status="logged in" if self._username else "connected")

    async def close(self) -> None:
        await self._pool.close()

    async def _submit(
        self, session: Session, message: Email, payload: bytes, still_ours: Callable[[], bool]
    ) -> Evidence:
        mail = f"MAIL FROM:<{self._return_path(message)}>"
        rcpt = f"RCPT TO:<{message.destination}>"
        if not (payload.isascii() and rcpt.isascii()):
            if "smtputf8" not in session.extensions:
                self._pool.idle.append(session)
                return Evidence(Outcome.REFUSED, Cause.REJECTED, "a non-ASCII address needs SMTPUTF8")
            mail += " SMTPUTF8 BODY=8BITMIME" if "8bitmime" in session.extensions else " SMTPUTF8"
        if "dsn" in session.extensions:
            mail += f" RET=HDRS ENVID={message.reference}"
            rcpt += " NOTIFY=FAILURE,DELAY"
        evidence = await session.submit(f"{mail}\r\n".encode(), f"{rcpt}\r\n".encode(), payload, still_ours)
        if session.is_open:
            self._pool.idle.append(session)
        return evidence

    def _return_path(self, message: Email) -> str:
        if self._bounce_address:
            return self._bounce_address.replace("@", f"+{message.reference}@")
        return message.sender.address

    async def _open(self) -> Session | Evidence:
        try:
            tls_context = None if self.tls == "none" else self._tls_context
        except OSError as error:
            return Evidence(Outcome.REFUSED, Cause.ACCOUNT, "ca_file is unreadable", str(error))
        try:
            async with asyncio.timeout(self.timeout):
                return await self._handshake(tls_context)
        except (aiosmtplib.SMTPException, OSError, ValueError) as error:
            return _failure_to_open(error)

    async def _handshake(self, tls_context: ssl.SSLContext | None) -> Session:
        self._local_hostname = self._local_hostname or await asyncio.to_thread(DNS_NAME.get_fqdn)
        client = aiosmtplib.SMTP(
            hostname=self.host,
            port=self.port,
            local_hostname=self._local_hostname,
            use_tls=self.tls == "implicit",
            start_tls=self.tls == "starttls",
            tls_context=tls_context,
            timeout=None,
        )
        try:
            await client.connect()
            await _greet(client)
            if self._username:
                await client.login(self._username, self._password)
            if not client.is_connected:
                raise ConnectionResetError
        except BaseException:
            if client.transport:  # a polite TLS close would wait for the server, with nobody to see it out
                cast(asyncio.Transport, client.transport).abort()
            client.close()
            raise
        transport = cast(asyncio.Transport, client.transport)
        return Session(transport, client.esmtp_extensions, self.timeout, self._final_reply_timeout)

    @cached_property
    def _tls_context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self._ca_file)


async def _greet(client: aiosmtplib.SMTP) -> None:
    try:
        await client.ehlo()
    except aiosmtplib.SMTPHeloError as error:
        if error.code < 500:
            raise
        await client.helo()


def _failure_to_open(error: Exception) -> Evidence:
    if isinstance(error, aiosmtplib.SMTPResponseException):
        return refusal(Step.CONNECT, f"{error.code:d} {error.message}")
    root = error.__cause__ or error
    if isinstance(root, ssl.SSLCertVerificationError):
        return Evidence(Outcome.REFUSED, Cause.ACCOUNT, "TLS certificate not trusted", str(root))
    if isinstance(root, ssl.SSLError) and not isinstance(root, ssl.SSLEOFError):
        return Evidence(Outcome.REFUSED, Cause.ACCOUNT, "TLS handshake failed", str(root))
    if isinstance(error, OSError):
        return silence(
            Step.CONNECT, "timeout" if isinstance(error, TimeoutError) else "no connection", str(error)
        )
    if isinstance(error, ValueError):  # its text may quote the password
        return Evidence(Outcome.REFUSED, Cause.ACCOUNT, "host, local_hostname or credentials are malformed")
    return Evidence(Outcome.REFUSED, Cause.ACCOUNT, "STARTTLS or AUTH is not offered", str(error))


def _default_tls(host: str, port: int) -> Tls:
    if port == IMPLICIT_TLS_PORT:
        return "implicit"
    return "none" if _is_loopback(host) else "starttls"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _can_carry_reference(address: str) -> bool:
    try:
        checked_address(address)
    except RenderError:
        return False
    return address.isascii() and '"' not in address and address.index("@") <= MAX_BOUNCE_LOCAL_PART
