from typing import Any

from django.apps import AppConfig
from django.db import connections
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules


def _ensure_digest_key(*, using: str, **_: Any) -> None:
    """A signal and not a migration, because a test's flush empties the table and sends it again."""
    from notifications.ledger.digests import ensure_key
    from notifications.models import DigestKey

    if DigestKey._meta.db_table in connections[using].introspection.table_names():
        ensure_key(using)


class NotificationsConfig(AppConfig):
    name = "notifications"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from notifications import checks  # noqa: F401 - registers the system checks
        from notifications.telemetry.sentry import guard_sentry

        guard_sentry()
        post_migrate.connect(_ensure_digest_key, sender=self)
        autodiscover_modules("notification_types")
