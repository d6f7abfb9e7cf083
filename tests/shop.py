"""Making the marketplace's events, and reading what became of them."""

import time
from decimal import Decimal

from notifications.api import Notice, Recipient, notify, record_consent
from notifications.models import Intent, Observation

ORDER = {
    "order_id": "8421",
    "seller_name": "Ann",
    "listing_title": "Harbour at dusk",
    "item_count": 1,
    "total": Decimal("49.00"),
    "currency": "EUR",
}


def seller(number=73, **details):
    return Recipient(f"seller:{number}", **{"email": f"seller{number}@example.com", "name": "Ann", **details})


def order_notice(number, **details):
    context = ORDER | {"order_id": str(number)}
    return Notice("new_order", event=f"order:{number}", to=seller(number, **details), context=context)


def welcome_notice(number, **details):
    return Notice(
        "seller_welcome",
        event=f"signup:{number}",
        to=seller(number, **details),
        context={"seller_name": "Ann"},
    )


def order_email(address="ann@example.com", number=8421, type="new_order"):
    return notify(type, event=f"order:{number}", to=seller(email=address), context=ORDER)[0]


def order_sms(phone="+14155550123", number=8421, consent=True):
    to = seller(email=None, phone=phone)
    if consent:
        record_consent(to, "sms", source="test")
    return notify("new_order", event=f"order:{number}", to=to, context=ORDER)[1]


def reloaded(intent):
    return Intent.objects.using(intent._state.db).get(pk=intent.pk)


def standing(intent):
    intent = reloaded(intent)
    return intent.state, intent.reason


def heard(intent):
    observations = Observation.objects.filter(intent_id=intent.pk).order_by("observed_at")
    return list(observations.values_list("source", "outcome"))


def count(**filters):
    return Intent.objects.filter(**filters).count()


def wait_for(condition, timeout=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.03)
    return result
