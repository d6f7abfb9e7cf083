"""What staff and recipients do."""

from itertools import count

from django.utils import timezone

from notifications.api import notify, record_consent
from notifications.evidence import InboundText
from notifications.ledger.audit import Staff
from notifications.ledger.suppressions import in_force
from notifications.operations.keywords import handle_inbound
from tests.shop import seller

STAFF = Staff("sam", "ticket 12")
ANN, PHONE, OUR_NUMBER = "ann@example.com", "+14155550123", "+14155550100"
_numbers = count()


def suppressed(using="default"):
    return sorted(in_force(using, timezone.now()).values_list("address", "reason"))


def text_us(words, provider_id=None, origin=PHONE):
    text = InboundText(origin, OUR_NUMBER, words, provider_id or f"SM{next(_numbers)}")
    handle_inbound("default", "twilio", text)


def agree_to_tips(address=ANN, **options):
    record_consent(seller(email=address), "email", source="test", purpose="marketing", **options)


def tips(address=ANN, using=None, **details):
    to, event = seller(email=address, **details), f"tips:{next(_numbers)}"
    return notify("seller_tips", event=event, to=to, context={"seller_name": "Ann"}, using=using)[0]
