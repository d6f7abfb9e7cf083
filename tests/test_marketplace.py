"""The stub's save hooks. These tests really commit, as a test's own transaction would hide the gap."""

import pytest
from django.db.models.signals import post_save

from marketplace_stub.models import Listing, Order, Seller
from notifications.models import Consent, Intent
from tests.shop import count

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def listing():
    seller = Seller.objects.create(name="Ann", email="ann@example.com", phone="+14155550123", wants_sms=True)
    return Listing.objects.create(seller=seller, title="Harbour at dusk", price="24.50")


def test_an_order_notifies_its_seller_once_however_often_it_is_saved(listing):
    order = Order.objects.create(listing=listing, item_count=2)
    order.save()

    email, sms = Intent.objects.filter(event__key=order.event).order_by("channel")
    assert (email.destination, sms.destination, email.context["total"]) == (
        "ann@example.com",
        "+14155550123",
        "49.00",
    )
    assert count(type="seller_welcome", urgent=False) == 1


def test_an_order_and_its_notification_commit_together_though_the_caller_opened_no_transaction(listing):
    def fail(**_):
        raise RuntimeError

    post_save.connect(fail, sender=Order)
    try:
        with pytest.raises(RuntimeError):
            Order.objects.create(listing=listing)
    finally:
        post_save.disconnect(fail, sender=Order)
    assert (Order.objects.count(), count(type="new_order")) == (0, 0)


def test_orders_created_in_bulk_are_notified_in_bulk(listing, django_assert_max_num_queries):
    with django_assert_max_num_queries(6):
        Order.objects.bulk_create(Order(listing_id=listing.pk) for _ in range(50))
    assert count(type="new_order", state="pending") == 100


def test_consent_follows_the_sellers_choice_and_number(listing):
    seller, in_force = listing.seller, Consent.objects.filter(withdrawn_at=None)
    seller.save()
    assert Consent.objects.count() == 1

    seller.phone = "+14155550124"
    seller.save()
    assert in_force.get().pk > Consent.objects.earliest("pk").pk

    seller.wants_sms = False
    seller.save()
    assert not in_force.exists()
