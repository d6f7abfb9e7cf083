"""The HTTP API. It is off until the host includes `notifications.http.api.urls`."""

from importlib.util import find_spec

from django.core.exceptions import ImproperlyConfigured

if find_spec("ninja") is None:
    raise ImproperlyConfigured(
        "The HTTP API needs django-ninja. Install this package with its extra, as notifications[http]."
    )
