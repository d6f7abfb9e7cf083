"""From mail to intents: one for each recipient."""

import hmac
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from secrets import token_hex

from django.db import transaction
from django.utils import timezone

from notifications.addresses import MAX_INPUT, match_key
from notifications.conf import settings
from notifications.delivery.outbox import add_to_outbox, address_draft, end_draft
from notifications.exceptions import InvalidAddress
from notifications.ledger.intake import Draft
from notifications.mail.reading import Mail, read_mailbox
from notifications.models import DigestKey
from notifications.notification_types import DJANGO_MAIL
from notifications.states import Channel, Reason, State
from notifications.text import clean_text


def store(using: str, mails: Sequence[Mail]) -> None:
    """All or nothing, in the caller's transaction if there is one."""
    secret = cache(lambda: bytes(DigestKey.objects.using(using).get().secret))
    drafts = [draft for mail in mails for draft in _drafts(mail, secret)]
    with transaction.atomic(using, savepoint=False):
        add_to_outbox(using, drafts, batch=None, now=timezone.now())


def _drafts(mail: Mail, secret: Callable[[], bytes]) -> Iterator[Draft]:
    event, context = mail.key or f"mail:{token_hex(12)}", mail.written.as_context()
    seen = set()
    for recipient in mail.recipients:
        draft = Draft(DJANGO_MAIL.name, event, "", Channel.EMAIL, locale=settings().default_locale)
        try:
            address, draft.name = read_mailbox(recipient)
        except InvalidAddress as error:
            draft.destination = clean_text(recipient[:MAX_INPUT])  # so that support can see the typo
            end_draft(draft, DJANGO_MAIL, State.FAILED, Reason.INVALID_ADDRESS, str(error))
        else:
            address_draft(draft, address)
            draft.context, draft.sender = context, mail.sender
        if (mailbox := match_key(draft.destination)) not in seen:
            seen.add(mailbox)
            draft.recipient_id = f"mail:{_pseudonym(mail.key, mailbox, secret)}"
            yield draft


def _pseudonym(key: str, mailbox: str, secret: Callable[[], bytes]) -> str:
    """Ids reach logs, so none may lead back to an address. Only a keyed repeat needs the same one again."""
    if not key:
        return token_hex(12)
    return hmac.digest(secret(), f"{key}\0{mailbox}".encode(), "sha256")[:12].hex()
