"""Notifications on the host's own admin pages."""

from typing import Any

from django.contrib import admin
from django.db import router
from django.db.models import Exists, Model, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Collate, Concat
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from notifications.admin.answers import answers_about
from notifications.admin.sections import ModelAdmin
from notifications.admin.visits import Visit
from notifications.conf import settings
from notifications.identifiers import identifier
from notifications.ledger.sql import DATABASE_DOWN
from notifications.models import Event, Intent
from notifications.reports.search import latest_ids, load_intents, of_events

LATEST_ROWS = 10_000
MOST_SHOWN = 20


class NotificationsMixin(ModelAdmin):
    """Put it before `ModelAdmin`. With neither prefix set, it only shows the holds in force."""

    notification_event_prefix: str | None = None  # "order:", if a row's event is "order:8421"
    notification_recipient_prefix: str | None = None  # "seller:", if a row is the recipient "seller:73"
    notification_key_field = "pk"  # what follows the prefix

    def get_list_filter(self, request: HttpRequest) -> Any:
        filters = list(super().get_list_filter(request))
        if self.notification_event_prefix is not None and self._visit(request).may("view_intent"):
            filters.append(WithoutNotification)
        return filters

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return self._extended(request, super().changelist_view(request, extra_context))

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._extended(request, super().changeform_view(request, *args, **kwargs))

    def _visit(self, request: HttpRequest) -> Visit:
        return Visit(request, self.admin_site if self.admin_site.is_registered(Intent) else admin.site)

    def _extended(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Wraps whichever template the host chose."""
        if isinstance(response, TemplateResponse) and response.context_data and not response.is_rendered:
            visit, row = self._visit(request), response.context_data.get("original")
            response.context_data["notifications"] = {
                "parent": response.resolve_template(response.template_name),
                "visit": visit,
                "panel": self._panel(row) if row and visit.may("view_intent") else None,
            }
            response.template_name = "admin/notifications/host.html"
        return response

    def _panel(self, row: Model) -> dict[str, Any] | None:
        key, using = getattr(row, self.notification_key_field), router.db_for_write(type(row), instance=row)
        if key in ("", None) or using not in settings().databases:
            return None
        try:
            if self.notification_event_prefix is not None:
                about = of_events(using, {identifier(f"{self.notification_event_prefix}{key}", "event")})
            elif self.notification_recipient_prefix is not None:
                about = Q(recipient_id=identifier(f"{self.notification_recipient_prefix}{key}", "recipient"))
            else:
                return None
            ids = latest_ids(using, about)
            answers = answers_about({settings().region_of(using): load_intents(using, ids[:MOST_SHOWN])})
        except DATABASE_DOWN:
            return None
        found = f"{settings().region_of(using)}:{'.'.join(map(str, ids))}"
        return {"answers": answers, "all": found if len(ids) > MOST_SHOWN else ""}


class WithoutNotification(admin.SimpleListFilter):
    title = "notification"
    parameter_name = "notification"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self._prefix, self._field = model_admin.notification_event_prefix, model_admin.notification_key_field
        return [
            ("missing", f"None recorded, of the latest {LATEST_ROWS:,}"),
            ("never", "None recorded, of all"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() == "missing":
            latest = queryset.model._default_manager.order_by("-pk").values("pk")[:LATEST_ROWS]
            queryset = queryset.filter(pk__in=latest)
        elif self.value() != "never":
            return queryset

        def key(suffix: str = "") -> Collate:
            parts = Value(self._prefix), Cast(OuterRef(self._field), TextField()), Value(suffix)
            return Collate(Concat(*parts, output_field=TextField()), "C")

        return queryset.filter(
            ~Exists(Event.objects.filter(key=key())),
            ~Exists(Event.objects.filter(key__gt=key(":"), key__lt=key(";"))),
        )
