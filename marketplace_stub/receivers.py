"""The save hooks. Each runs inside the transaction that writes its row."""

from decimal import Decimal
from typing import Any

from django.db.models import prefetch_related_objects
from django.db.models.signals import post_save, pre_save
from django.dispatch import receiver

from marketplace_stub.models import Order, Seller, orders_bulk_created
from notifications.api import Notice, notify, notify_many, record_consent, withdraw_consent


def order_context(order: Order) -> dict[str, Any]:
    listing = order.listing
    return {
        "order_id": str(order.pk),
        "seller_name": listing.seller.name,
        "listing_title": listing.title,
        "item_count": order.item_count,
        "total": Decimal(str(listing.price)) * order.item_count,
        "currency": listing.currency,
    }


@receiver(post_save, sender=Order)
def alert_seller(*, instance: Order, created: bool, raw: bool, using: str, **_: Any) -> None:
    if created and not raw:  # `raw` is a fixture being loaded
        seller = instance.listing.seller
        notify(
            "new_order",
            event=instance.event,
            to=seller.recipient,
            context=order_context(instance),
            using=using,
        )


@receiver(orders_bulk_created, sender=Order)
def alert_sellers(*, orders: list[Order], using: str, **_: Any) -> None:
    prefetch_related_objects(orders, "listing__seller")
    notify_many(
        (
            Notice(
                "new_order",
                event=order.event,
                to=order.listing.seller.recipient,
                context=order_context(order),
            )
            for order in orders
        ),
        using=using,
    )


@receiver(pre_save, sender=Seller)
def note_sms_choice(*, instance: Seller, using: str, **_: Any) -> None:
    """Consent lifts a STOP, so it is recorded when the seller's choice changes and not on every save."""
    before = Seller.objects.using(using).filter(pk=instance.pk).values_list("wants_sms", "phone").first()
    instance.sms_choice_changed = before != (instance.wants_sms, instance.phone)


@receiver(post_save, sender=Seller)
def welcome_seller(*, instance: Seller, created: bool, raw: bool, using: str, **_: Any) -> None:
    if raw:
        return
    if instance.sms_choice_changed and not created:
        withdraw_consent(instance.recipient, "sms", source="seller settings", using=using)
    if instance.sms_choice_changed and instance.wants_sms:
        record_consent(instance.recipient, "sms", source="seller settings", using=using)
    if created:
        event, context = f"signup:{instance.pk}", {"seller_name": instance.name}
        notify("seller_welcome", event=event, to=instance.recipient, context=context, using=using)
