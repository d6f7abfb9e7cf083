"""Just enough of a marketplace to have something to announce."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.db import models, router, transaction
from django.dispatch import Signal

from notifications.api import Recipient

OrderT = TypeVar("OrderT", bound=models.Model)

orders_bulk_created = Signal()  # `bulk_create` sends no `post_save`


class SavedWithItsHooks(models.Model):
    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Django sends `post_save` after its own write has committed, unless a transaction is open."""
        using = kwargs.get("using") or router.db_for_write(type(self), instance=self)
        with transaction.atomic(using, savepoint=False):
            super().save(*args, **kwargs)


class Seller(SavedWithItsHooks):
    name = models.CharField(max_length=200)
    email = models.CharField(max_length=254, blank=True)
    phone = models.CharField(max_length=40, blank=True)
    wants_sms = models.BooleanField("order alerts by SMS", default=False)
    locale = models.CharField(max_length=20, default="en")
    timezone = models.CharField(max_length=60, default="UTC")
    region = models.CharField(max_length=40, blank=True)

    sms_choice_changed = False  # set by the save hook

    def __str__(self) -> str:
        return self.name

    @property
    def recipient(self) -> Recipient:
        return Recipient(
            id=f"seller:{self.pk}",
            email=self.email,
            phone=self.phone,
            name=self.name,
            locale=self.locale,
            timezone=self.timezone,
            region=self.region,
        )


class Listing(models.Model):
    seller = models.ForeignKey(Seller, on_delete=models.CASCADE)
    title = models.CharField(max_length=300)
    price = models.DecimalField(max_digits=12, decimal_places=3)
    currency = models.CharField(max_length=3, default="EUR")

    def __str__(self) -> str:
        return self.title


class OrderQuerySet(models.QuerySet[OrderT]):
    def bulk_create(self, objs: Iterable[OrderT], *args: Any, **kwargs: Any) -> list[OrderT]:
        with transaction.atomic(self.db, savepoint=False):
            orders = super().bulk_create(objs, *args, **kwargs)
            orders_bulk_created.send(Order, orders=[order for order in orders if order.pk], using=self.db)
        return orders


class Order(SavedWithItsHooks):
    listing = models.ForeignKey(Listing, on_delete=models.PROTECT)
    item_count = models.PositiveIntegerField(default=1)
    placed_at = models.DateTimeField(auto_now_add=True)

    objects = OrderQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Order {self.pk}"

    @property
    def event(self) -> str:
        return f"order:{self.pk}"
