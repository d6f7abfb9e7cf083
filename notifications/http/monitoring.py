"""Metrics behind a token, and health checks that say only yes or no."""

from collections.abc import Callable
from http import HTTPStatus

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from notifications.conf import settings
from notifications.http.serving import never_atomic, plain
from notifications.reports.status import heartbeats_of, silent_among
from notifications.telemetry.metrics import exposition

View = Callable[[HttpRequest], HttpResponse]


def _for_machines(view: View) -> View:
    return never_atomic(login_not_required(never_cache(require_safe(view))))


@_for_machines
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings().metrics_token:
        return plain(HTTPStatus.FORBIDDEN, "Metrics are off until NOTIFICATIONS['METRICS_TOKEN'] is set.")
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token, settings().metrics_token):
        response = plain(HTTPStatus.UNAUTHORIZED, "Send the header `Authorization: Bearer METRICS_TOKEN`.")
        response["WWW-Authenticate"] = "Bearer"
        return response
    try:
        return HttpResponse(exposition(), content_type="text/plain; version=0.0.4; charset=utf-8")
    except ImproperlyConfigured as error:
        return plain(HTTPStatus.NOT_IMPLEMENTED, str(error))


@_for_machines
def live(request: HttpRequest) -> HttpResponse:
    return _verdict(True)


@_for_machines
def ready(request: HttpRequest) -> HttpResponse:
    """One region's outage must not take the web servers away from the others."""
    return _verdict(any(_silent_in(using) is not None for using in settings().databases))


@_for_machines
def working(request: HttpRequest) -> HttpResponse:
    return _verdict(all(_silent_in(using) == [] for using in settings().databases))


def _silent_in(using: str) -> list[str] | None:
    """None if the database is down or not migrated."""
    try:
        return silent_among(heartbeats_of(using, timezone.now()))
    except (DatabaseError, InterfaceError):
        return None


def _verdict(is_well: bool) -> HttpResponse:
    return plain(HTTPStatus.OK, "ok") if is_well else plain(HTTPStatus.SERVICE_UNAVAILABLE, "not ok")


urlpatterns = [
    path("metrics", metrics, name="metrics"),
    path("health/live", live, name="live"),
    path("health/ready", ready, name="ready"),
    path("health/workers", working, name="working"),
]
