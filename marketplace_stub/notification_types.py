"""The marketplace's messages. Their text is in templates/."""

from datetime import timedelta
from decimal import Decimal

from notifications.api import NotificationType, RetryPolicy

NEW_ORDER = NotificationType(
    "new_order",
    channels=["email", "sms"],
    variables={
        "order_id": str,
        "seller_name": str,
        "listing_title": str,
        "item_count": int,
        "total": Decimal,
        "currency": str,
    },
    urgent=True,
    sms_shorten="listing_title",
    samples=[
        {
            "order_id": "8421",
            "seller_name": "Ann",
            "listing_title": "Harbour at dusk",
            "item_count": 1,
            "total": Decimal("49.00"),
            "currency": "EUR",
        }
    ],
)

SELLER_WELCOME = NotificationType(
    "seller_welcome",
    variables={"seller_name": str},
    objective=timedelta(minutes=30),
    retry=RetryPolicy(
        attempts=12,
        retry_for=timedelta(days=3),
        first_delay=timedelta(minutes=1),
        max_delay=timedelta(hours=12),
    ),
    samples=[{"seller_name": "Ann"}],
)

SELLER_TIPS = NotificationType(
    "seller_tips",
    variables={"seller_name": str},
    purpose="marketing",
    objective=timedelta(hours=6),
    expires_after=timedelta(days=7),
    samples=[{"seller_name": "Ann"}],
)
