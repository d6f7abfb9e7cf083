"""The audit log."""

from django.db.models import Q
from django.http import HttpResponse

from notifications.admin.visits import Visit
from notifications.models import AuditEntry
from notifications.models.audit import IN_THE_LOG
from notifications.reports.listings import page_of


def audit_log(visit: Visit) -> HttpResponse:
    action = visit.request.GET.get("action", "")
    entries = AuditEntry.objects.using(visit.using).filter(IN_THE_LOG)
    listing = page_of(entries, visit.before, Q(action=action) if action else None)
    return visit.render("audit", "Audit log", listing=listing, action=action)
