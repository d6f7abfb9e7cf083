"""The ready-made Support and On-call groups."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import connections, router, transaction

_SUPPORT = (
    "view_intent",
    "reveal_intent",
    "resend_intent",
    "view_suppression",
    "manage_suppressions",
    "view_hold",
    "view_rollout",
)
GROUPS = {
    "Support": _SUPPORT,
    "On-call": (
        *_SUPPORT,
        "view_dashboard",
        "pause_queues",
        "view_bulkaction",
        "act_in_bulk",
        "manage_rollouts",
        "view_auditentry",
    ),
}


def create_groups(*, app_config: AppConfig, using: str, **_: Any) -> None:
    """Only while no group has any of our permissions, so the host's edits and renames last."""
    has_table = Group._meta.db_table in connections[using].introspection.table_names()
    if not has_table or not router.allow_migrate_model(using, Group):
        return
    create_permissions(app_config, using=using, verbosity=0)  # Django's own receiver may run after this one
    ours = Permission.objects.using(using).filter(content_type__app_label=app_config.label)
    groups = Group.objects.using(using)
    if groups.filter(permissions__in=ours).exists():
        return
    with transaction.atomic(using):
        for name, codenames in GROUPS.items():
            # A group of the host's own must not gain the right to read its customers' mail by its name.
            free_name = f"{name} (notifications)" if groups.filter(name=name).exists() else name
            group, created = groups.get_or_create(name=free_name)
            if created:
                group.permissions.set(ours.filter(codename__in=codenames))
