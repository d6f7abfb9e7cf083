from datetime import UTC, datetime

import pytest

from notifications import catalog
from notifications.catalog import NotificationType
from notifications.rendering import Inputs, freeze_context, render

SITE = "https://shop.example.com"


def inputs_for(kind, context, **changes):
    frozen, fault = freeze_context(kind, context, changes.get("locale", ""))
    assert fault == ""
    defaults = {
        "type": kind.name,
        "version": 1,
        "template_hash": "",
        "channel": "email",
        "locale": "",
        "timezone": "",
        "context": frozen,
        "name": "Ann",
        "destination": "ann@example.com",
        "sender": "Shop <orders@example.com>",
        "site_url": SITE,
        "reference": "abc123",
        "created_at": datetime(2026, 7, 1, 17, tzinfo=UTC),
    }
    return Inputs(**defaults | changes)


class Shop:
    """A project with one type, `note`, and a template folder of its own."""

    def __init__(self, root, settings):
        self.root = root
        self.settings = settings
        self.configure()

    def configure(self, **options):
        self.settings.NOTIFICATIONS = {"TEMPLATE_DIRS": [self.root], **options}

    def declare(self, variables=None, **options):
        catalog._declared.clear()
        self.kind = NotificationType("note", variables=variables or {}, **options)
        return self.kind

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.configure()

    def email(self, text="Text", html=None, subject="Subject", folder="note/v1/en"):
        parts = {"email.subject.txt": subject, "email.txt": text, "email.html": html}
        self.write({f"{folder}/{part}": content for part, content in parts.items() if content is not None})

    def render(self, context=None, **changes):
        return render(inputs_for(self.kind, context, **changes))


@pytest.fixture
def shop(tmp_path, settings):
    declared = dict(catalog._declared)
    shop = Shop(tmp_path, settings)
    shop.declare()
    yield shop
    catalog._declared.clear()
    catalog._declared.update(declared)
