"""The email backend. It stores mail, and the workers send it."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.db import DEFAULT_DB_ALIAS, Error, transaction

from notifications.exceptions import NotificationsError
from notifications.logs import log_event
from notifications.mail.reading import Mail, MailRefused, forbid_header_injection, read_mail
from notifications.mail.storing import store

# A log handler may mail the admins about whatever is logged while we store, including our own failure.
_is_storing = ContextVar("is_storing", default=False)


class MailNotStored(NotificationsError):
    """The database did not take the mail, so it will not be sent."""


class EmailBackend(BaseEmailBackend):
    def __init__(self, fail_silently: bool = False, *, using: str = DEFAULT_DB_ALIAS, **kwargs: Any) -> None:
        super().__init__(fail_silently=fail_silently, **kwargs)
        self.using = using

    def send_messages(self, email_messages: Iterable[EmailMessage]) -> int:
        """Returns how many messages the ledger now holds, counting a keyed repeat."""
        if _is_storing.get():
            return 0
        messages = [message for message in email_messages if message.recipients()]
        for message in messages:
            forbid_header_injection(message)
        token = _is_storing.set(True)
        try:
            mails = [mail for message in messages if (mail := self._read(message))]
            return len(mails) if mails and self._store(mails) else 0
        finally:
            _is_storing.reset(token)

    def _read(self, message: EmailMessage) -> Mail | None:
        try:
            return read_mail(message)
        except MailRefused as error:
            if not self.fail_silently:
                raise
            log_event(logging.ERROR, "mail.refused", why=error)
            return None

    def _store(self, mails: Sequence[Mail]) -> bool:
        try:
            # A savepoint, so that a failure which the caller never hears of cannot break its transaction.
            with transaction.atomic(self.using) if self.fail_silently else nullcontext():
                store(self.using, mails)
            return True
        except Exception as error:
            if not (self.fail_silently or isinstance(error, Error)):
                raise
            cause = type(error.__cause__ or error).__name__
        # Outside the handler: a database error may quote the message, and the traceback should show the
        # error that the caller was reporting instead.
        if not self.fail_silently:
            raise MailNotStored(f"The database did not take the mail ({cause}).")
        log_event(logging.ERROR, "mail.not_stored", messages=len(mails), error=cause)
        return False
