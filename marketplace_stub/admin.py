from django.contrib import admin

from marketplace_stub.models import Listing, Order, Seller
from notifications.admin import NotificationsMixin


@admin.register(Seller)
class SellerAdmin(NotificationsMixin):
    notification_recipient_prefix = "seller:"
    list_display = ["name", "id", "locale", "wants_sms"]
    search_fields = ["name"]


@admin.register(Listing)
class ListingAdmin(NotificationsMixin):
    list_display = ["title", "seller", "price", "currency"]
    raw_id_fields = ["seller"]
    search_fields = ["title"]


@admin.register(Order)
class OrderAdmin(NotificationsMixin):
    notification_event_prefix = "order:"
    list_display = ["__str__", "listing", "listing__seller", "item_count", "placed_at"]
    list_select_related = ["listing__seller"]
    raw_id_fields = ["listing"]
    search_fields = ["id__exact"]
    show_full_result_count = False
