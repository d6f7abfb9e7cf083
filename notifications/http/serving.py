"""What our views have in common."""

from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from django.conf import settings as django_settings
from django.db.transaction import non_atomic_requests
from django.http import HttpResponse, HttpResponseBase

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


def never_atomic(view: View) -> View:
    """Under ATOMIC_REQUESTS, Django would connect to every region first, and fail if one is down."""
    for alias in django_settings.DATABASES:
        view = non_atomic_requests(alias)(view)
    return view


def plain(status: HTTPStatus, text: str) -> HttpResponse:
    return HttpResponse(f"{text}\n", content_type="text/plain; charset=utf-8", status=status)
