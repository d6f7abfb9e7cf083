"""A rendered email for tests of what carries it."""

import email.policy
from datetime import UTC, datetime

from notifications.messages import Email, Mailbox

REFERENCE = "k3v9x2m7q4w8r5t1y6u0p2a4"


def an_email(destination="ann@example.com", **changes):
    fields = {
        "reference": REFERENCE,
        "destination": destination,
        "locale": "en",
        "sender": Mailbox("orders@shop.example.com", "Example Shop"),
        "to": (Mailbox(destination, "Ann"),),
        "subject": "New order 8421",
        "text": "Hello Ann\n",
        "html": "<p>Hello Ann</p>\n",
        "date": datetime(2026, 7, 1, 17, 0, tzinfo=UTC),
    }
    return Email(**fields | changes)


def parsed(payload):
    return email.message_from_bytes(payload, policy=email.policy.default)
