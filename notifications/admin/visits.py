"""One request to one of our pages: who is asking, about which region, on which admin site."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from django.contrib.admin import AdminSite
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from notifications.admin.regions import Readings, read_regions
from notifications.conf import settings
from notifications.ledger.audit import Staff
from notifications.ledger.holds import unreleased
from notifications.models import Hold

Row = TypeVar("Row", bound=Model)


class Tab(NamedTuple):
    label: str
    page: str
    permission: str


TABS = (
    Tab("Search", "intent_changelist", "view_intent"),
    Tab("Dashboard", "dashboard", "view_dashboard"),
    Tab("Review", "review", "view_intent"),
    Tab("Holds", "hold_changelist", "view_hold"),
    Tab("Bulk actions", "bulkaction_changelist", "view_bulkaction"),
    Tab("Templates", "rollout_changelist", "view_rollout"),
    Tab("Suppressions", "suppression_changelist", "view_suppression"),
    Tab("Audit log", "auditentry_changelist", "view_auditentry"),
    Tab("Export", "export", "export_recipient"),
    Tab("Erase", "erase", "erase_recipient"),
)


@dataclass
class Visit:
    request: HttpRequest
    site: AdminSite
    tab: str = ""

    @cached_property
    def holds(self) -> Readings[list[Hold]]:
        """Those in force, in every region."""
        return read_regions(lambda using: list(unreleased(using)))

    @cached_property
    def region(self) -> str:
        """The one that the URL names, or else the first that answers."""
        region = self.request.GET.get("region") or next(iter(self.holds.found or settings().regions))
        if region not in settings().regions:
            raise Http404("No such region.")
        return region

    @property
    def using(self) -> str:
        return settings().database_of(self.region)

    @property
    def regions(self) -> list[str]:
        """Those to choose between: none, if there is only one."""
        return list(settings().regions) if len(settings().regions) > 1 else []

    @property
    def tabs(self) -> list[Tab]:
        return [tab for tab in TABS if self.may(tab.permission)]

    @property
    def before(self) -> int | None:
        text = self.request.GET.get("before", "")
        return int(text) if text.isascii() and text.isdecimal() and len(text) < 19 else None

    def may(self, permission: str) -> bool:
        return self.request.user.has_perm(f"notifications.{permission}")

    def staff(self, reason: str) -> Staff:
        return Staff(str(self.request.user.get_username()), reason)

    def get(self, rows: QuerySet[Row], pk: int) -> Row:
        """Ids repeat across regions, so the region of a single row is never guessed."""
        if self.regions and "region" not in self.request.GET:
            raise Http404("The address names no region.")
        return get_object_or_404(rows.using(self.using), pk=pk)

    def url(self, page: str, *args: object, **query: object) -> str:
        path = reverse(f"admin:notifications_{page}", args=args, current_app=self.site.name)
        query["region"] = (query.get("region") or self.region) if self.regions else None
        given = {key: value for key, value in query.items() if value not in ("", None)}
        return f"{path}?{urlencode(given, doseq=True)}" if given else path

    def redirect(self, page: str, *args: object, **query: object) -> HttpResponse:
        return HttpResponseRedirect(self.url(page, *args, **query))

    def render(self, template: str, title: str, /, status: int = 200, **context: Any) -> HttpResponse:
        """Rendered at once, so that a database that fails under a template is noticed like any other."""
        self.request.current_app = self.site.name
        shared = {**self.site.each_context(self.request), "is_nav_sidebar_enabled": False}
        context = {**shared, "visit": self, "title": title, **context}
        return render(self.request, f"admin/notifications/{template}.html", context, status=status)
