"""The same order alerts for every contender."""

from decimal import Decimal
from functools import cache
from typing import Any

from django.utils import timezone

from notifications.api import Notice, Recipient
from notifications.catalog import get_type
from notifications.conf import settings
from notifications.messages import Email
from notifications.rendering import Inputs, freeze_context, render

PLACEHOLDER = "987654321"


def address(number: int) -> str:
    return f"seller{number}@example.com"


def phone(number: int) -> str:
    return f"+1415{2_000_000 + number}"


def context(number: int | str) -> dict[str, Any]:
    return {
        "order_id": str(number),
        "seller_name": "Ann",
        "listing_title": f"Harbour at dusk, no. {number}",
        "item_count": 1,
        "total": Decimal("49.00"),
        "currency": "EUR",
    }


def notice(number: int) -> Notice:
    seller = Recipient(id=f"seller:{number}", email=address(number), name="Ann")
    return Notice("new_order", event=f"order:{number}", to=seller, context=context(number))


def written(number: int | str) -> tuple[str, ...]:
    """The subject, text and HTML that our own templates give for that order."""
    email = _specimen()
    return tuple(part.replace(PLACEHOLDER, str(number)) for part in (email.subject, email.text, email.html))


@cache
def _specimen() -> Email:
    kind = get_type("new_order")
    return render(
        Inputs(
            type=kind.name,
            version=kind.version,
            template_hash="",
            channel="email",
            locale="en",
            timezone="",
            context=freeze_context(kind, context(PLACEHOLDER), "en")[0],
            name="Ann",
            destination=address(0),
            sender=settings().sender,
            site_url=settings().site_url,
            reference="specimen",
            created_at=timezone.now(),
        )
    )
