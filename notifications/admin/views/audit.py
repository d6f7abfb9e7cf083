"""The audit log."""

from django.db.models import Q
from django.http import HttpResponse

from notifications.admin.visits import Visit
from notifications.models import AuditEntry
from notifications.reports.listings import page_of


def audit_log(visit: Visit) -> HttpResponse:
    action = visit.request.GET.get("action", "")
    listing = page_of(
        AuditEntry.objects.using(visit.using), visit.before, Q(action=action) if action else None
    )
    return visit.render("audit", "Audit log", listing=listing, action=action)
