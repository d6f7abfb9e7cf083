"""The pages for support and on-call. Call `register` to put them on an admin site of your own."""

from django.apps import apps
from django.contrib import admin
from django.db.models.signals import post_migrate

from notifications.admin.groups import create_groups
from notifications.admin.mixin import NotificationsMixin
from notifications.admin.pages import register

__all__ = ["NotificationsMixin", "register"]

register(admin.site)
post_migrate.connect(create_groups, sender=apps.get_app_config("notifications"))
