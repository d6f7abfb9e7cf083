"""The audit log."""

from django.db.models import Q
from django.http import HttpResponse

from notifications.admin.visits import Visit
from notifications.models import AuditEntry
from notifications.reports.listings import page_of

# A bulk action stands here once. Its entry for each intent is in that intent's timeline.
_LISTED = Q(intent_id__isnull=True) | ~Q(details__has_key="bulk_action")


def audit_log(visit: Visit) -> HttpResponse:
    action, entries = (
        visit.request.GET.get("action", ""),
        AuditEntry.objects.using(visit.using).filter(_LISTED),
    )
    listing = page_of(entries, visit.before, Q(action=action) if action else None)
    return visit.render("audit", "Audit log", listing=listing, action=action)
