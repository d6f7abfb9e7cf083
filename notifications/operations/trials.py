"""An operator's test message, to a mailbox or phone of their own."""

from secrets import token_hex

from django.db import transaction
from django.utils import timezone

from notifications.addresses import read_address
from notifications.conf import settings
from notifications.delivery.outbox import add_to_outbox, address_draft
from notifications.ledger.audit import Staff, audit
from notifications.ledger.intake import Draft
from notifications.messages import Mailbox
from notifications.models import Intent
from notifications.notification_types import OPERATOR_TEST
from notifications.rendering.written import Written


def send_test(using: str, staff: Staff, address: str) -> Intent:
    """It records no consent and lifts no suppression, so a STOP still stops it."""
    channel, destination = read_address(address)
    code = token_hex(4)
    draft = Draft(OPERATOR_TEST.name, f"test:{code}", f"operator:{code}", channel)
    address_draft(draft, destination)
    text = f"Test {code} from {settings().site_url}. It needs no reply."
    draft.locale = "en"
    draft.context = Written(subject=f"Test {code}", text=text, to=(Mailbox(destination),)).as_context()
    with transaction.atomic(using):
        [intent] = add_to_outbox(using, [draft], batch=None, now=timezone.now())
        assert intent is not None  # its key is new
        audit(using, staff, "send_test", intent_id=intent.pk)
    return intent
