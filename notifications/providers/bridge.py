"""Any Django email backend as a provider. Backends block, so each send has a thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Lock
from typing import Any

from django.core.mail.backends import smtp
from django.core.mail.backends.base import BaseEmailBackend
from django.db import connections
from django.utils.module_loading import import_string

from notifications.evidence import Evidence
from notifications.messages import Email
from notifications.mime import build_mime
from notifications.mime.headers import checked_address
from notifications.providers.base import Provider
from notifications.providers.bridge_errors import failure_to_open, failure_to_send
from notifications.providers.bridge_message import BridgedMessage
from notifications.states import Cause, Channel, Outcome

MAX_THREADS = 1000  # they start on demand, and the account's concurrency is the real bound
OUR_BACKEND = "notifications.mail.EmailBackend"
ANYMAIL_SES = "anymail.backends.amazon_ses.EmailBackend"


class DjangoBridge(Provider[Email]):
    """Options other than `backend` go to the backend's constructor."""

    channel = Channel.EMAIL

    def __init__(self, backend: str, *, timeout: float = 30.0, webhook_url: str = "", **options: Any) -> None:
        super().__init__(timeout=timeout, webhook_url=webhook_url)
        try:
            self._backend_class = import_string(backend)
        except ImportError as error:
            raise ValueError(f"The backend {backend!r} cannot be imported: {error}") from error
        if not (isinstance(self._backend_class, type) and issubclass(self._backend_class, BaseEmailBackend)):
            raise ValueError(f"{backend!r} is not a Django email backend.")
        self._lineage = {f"{kind.__module__}.{kind.__name__}" for kind in self._backend_class.__mro__}
        if OUR_BACKEND in self._lineage or backend == OUR_BACKEND:
            raise ValueError(f"{backend!r} would hand each message back to us. Name the backend that sends.")
        self._options = {**options, "fail_silently": False}
        if issubclass(self._backend_class, smtp.EmailBackend):
            self._options["timeout"] = timeout  # it has none by default
        self._threads: ThreadPoolExecutor | None = None

    def build(self, message: Email) -> bytes:
        checked_address(message.destination)
        return build_mime(message)

    async def send(self, message: Email, payload: bytes, still_ours: Callable[[], bool]) -> Evidence:
        if not (message.destination.isascii() and message.sender.address.isascii()):
            return Evidence(Outcome.REFUSED, Cause.REJECTED, "Django cannot send with a non-ASCII address")
        # A thread cannot be stopped. Whoever takes this first decides: the thread to send, or we to give up.
        decision = Lock()

        def may_send() -> bool:
            return still_ours() and decision.acquire(blocking=False)

        self._threads = self._threads or ThreadPoolExecutor(MAX_THREADS, "notifications-bridge")
        work = self._threads.submit(self._send_in_thread, message, payload, may_send)
        try:
            return await asyncio.wait_for(asyncio.wrap_future(work), self.timeout)
        except TimeoutError:
            never_began = decision.acquire(blocking=False)
            return Evidence(
                Outcome.REFUSED if never_began else Outcome.UNKNOWN, Cause.PROVIDER_DOWN, "timeout"
            )
        finally:
            decision.acquire(blocking=False)

    async def close(self) -> None:
        if self._threads:
            self._threads.shutdown(wait=False)
            self._threads = None

    def _send_in_thread(self, message: Email, payload: bytes, may_send: Callable[[], bool]) -> Evidence:
        try:
            bridged = BridgedMessage(message, payload)
        except ValueError as error:
            return Evidence(Outcome.REFUSED, Cause.REJECTED, "Django refused the message", str(error))
        # A connection for each message: on a reused one, a hang-up while idle looks like a lost reply.
        backend = None
        try:
            backend = self._new_backend()
            backend.open()
        except Exception as error:
            return failure_to_open(error)
        else:
            if not may_send():
                return Evidence(Outcome.REFUSED, Cause.TOO_LATE, "stopped before sending")
            return _submit(backend, bridged)
        finally:
            with suppress(Exception):  # a bad goodbye changes nothing about the message
                connections.close_all()  # any that the backend opened in this thread
                if backend:
                    backend.close()

    def _new_backend(self) -> Any:
        backend = self._backend_class(**self._options)
        if ANYMAIL_SES in self._lineage:  # boto3 would repeat a request whose reply was lost
            backend.client_params["config"].retries = {"total_max_attempts": 1}
        return backend


def _submit(backend: BaseEmailBackend, message: BridgedMessage) -> Evidence:
    try:
        count = backend.send_messages([message])
    except Exception as error:
        return _anymail_verdict(message) or failure_to_send(error)
    if count == 0:  # it may have swallowed an error
        return _anymail_verdict(message) or Evidence(Outcome.UNKNOWN, Cause.UNFAMILIAR, "backend counted 0")
    return _anymail_verdict(message) or Evidence(Outcome.ACCEPTED, status="sent")


def _anymail_verdict(message: BridgedMessage) -> Evidence | None:
    """Anymail notes the provider's answer on the message, before a signal receiver can raise."""
    noted = getattr(message, "anymail_status", None)
    if not (noted and noted.status):
        return None
    status = ",".join(sorted(noted.status))
    if noted.status <= {"invalid", "rejected", "failed"}:
        return Evidence(Outcome.REFUSED, Cause.REJECTED, status)
    provider_id = noted.message_id if isinstance(noted.message_id, str) else ""
    return Evidence(Outcome.ACCEPTED, status=status, provider_id=provider_id)
