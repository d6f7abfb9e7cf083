"""`path("notifications/api/", include("notifications.http.api.urls"))`"""

from django.contrib.auth.decorators import login_not_required
from django.db import connections, transaction
from django.urls import URLPattern, path

from notifications.http.api.views import api

_urls = api.urls
for _pattern in _urls[0]:
    if isinstance(_pattern, URLPattern):
        login_not_required(_pattern.callback)
        # Under ATOMIC_REQUESTS, counting a request would lock its token's row until the response.
        for _alias in connections:
            transaction.non_atomic_requests(_alias)(_pattern.callback)

urlpatterns = [path("v1/", _urls)]
