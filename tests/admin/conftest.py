import pytest
from django.contrib.auth.models import Group, Permission
from django.test import Client

from notifications.admin import regions
from tests.admin.browser import browser  # noqa: F401 - a fixture


@pytest.fixture(autouse=True)
def _no_region_has_failed(monkeypatch):
    monkeypatch.setattr(regions, "_failed_at", {})


@pytest.fixture
def staff(db, django_user_model):
    """`staff("sam", group="Support")` or `staff("sam", "view_intent")` is a logged-in client."""

    def log_in(name, *permissions, group=None):
        user = django_user_model.objects.create_user(name, password="secret", is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
        user.groups.set(Group.objects.filter(name=group))
        client = Client()
        client.force_login(user)
        return client

    return log_in


@pytest.fixture
def support(staff):
    return staff("support", group="Support")


@pytest.fixture
def on_call(staff):
    return staff("on-call", group="On-call")
