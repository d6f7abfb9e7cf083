"""The mixin on the marketplace's pages, and the ready-made groups."""

import pytest
from django.apps import apps
from django.contrib.auth.models import Group
from django.db.models import QuerySet

from marketplace_stub.models import Listing, Order, Seller
from notifications.admin.groups import GROUPS, create_groups
from notifications.ledger.audit import Staff
from notifications.operations.pausing import pause
from tests.admin.site import text_of

ORDERS = "/admin/marketplace_stub/order/"


@pytest.fixture
def order(db):
    seller = Seller.objects.create(name="Ann", email="ann@example.com")
    return Order.objects.create(listing=Listing.objects.create(seller=seller, title="<b>Dusk</b>", price=49))


def migrate():
    create_groups(app_config=apps.get_app_config("notifications"), using="default")
    return {group.name: {each.codename for each in group.permissions.all()} for group in Group.objects.all()}


def test_an_order_and_its_seller_show_what_became_of_their_notifications(admin_client, order):
    of_order = text_of(admin_client.get(f"{ORDERS}{order.pk}/change/"))
    of_seller = text_of(admin_client.get(f"/admin/marketplace_stub/seller/{order.listing.seller_id}/change/"))

    assert "The email is waiting to be sent." in of_order
    assert "seller_welcome" not in of_order
    assert f"order:{order.pk} new_order" in of_seller
    assert "seller_welcome" in of_seller


def test_orders_that_were_saved_past_the_hooks_are_listed_and_explained(admin_client, order):
    [silent] = QuerySet(Order).bulk_create([Order(listing=order.listing)])

    for choice in ("missing", "never"):
        assert list(admin_client.get(ORDERS, {"notification": choice}).context["cl"].result_list) == [silent]
    assert "No event was recorded" in admin_client.get(f"{ORDERS}{silent.pk}/change/").text


def test_the_panel_and_the_filter_need_the_right_to_view_intents(staff, order):
    clerk = staff("clerk", "view_order")

    assert "waiting to be sent" not in clerk.get(f"{ORDERS}{order.pk}/change/").text
    assert "None recorded" not in clerk.get(ORDERS).text


def test_a_hold_shows_on_the_hosts_pages_which_still_save(admin_client, order):
    pause("default", Staff("kim", "wrong prices"), queue="send")
    for model in ("order", "seller", "listing"):
        for page in ("", "add/"):
            assert (
                "Paused: the send queue." in admin_client.get(f"/admin/marketplace_stub/{model}/{page}").text
            )

    admin_client.post(f"{ORDERS}add/", {"listing": order.listing_id, "item_count": 2})
    assert Order.objects.count() == 2


def test_the_groups_are_made_with_every_permission_that_they_name(db):
    Group.objects.all().delete()
    assert migrate() == {name: set(codenames) for name, codenames in GROUPS.items()}


def test_migrating_again_keeps_the_hosts_edits_renames_and_deletions(db):
    Group.objects.filter(name="On-call").delete()
    Group.objects.update(name="Helpdesk")
    helpdesk = Group.objects.get()
    helpdesk.permissions.remove(helpdesk.permissions.get(codename="reveal_intent"))

    assert migrate() == {"Helpdesk": set(GROUPS["Support"]) - {"reveal_intent"}}


def test_a_group_of_the_hosts_own_gains_nothing_from_its_name(db):
    Group.objects.all().delete()
    Group.objects.create(name="Support")
    groups = migrate()

    assert (groups["Support"], groups["Support (notifications)"]) == (set(), set(GROUPS["Support"]))
