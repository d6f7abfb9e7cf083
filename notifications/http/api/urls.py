"""`path("notifications/api/", include("notifications.http.api.urls"))`"""

from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, path

from notifications.http.api.views import api
from notifications.http.serving import never_atomic

_urls = api.urls
for _pattern in _urls[0]:
    if isinstance(_pattern, URLPattern):
        login_not_required(_pattern.callback)
        # Under ATOMIC_REQUESTS, counting a request would lock its token's row until the response.
        _pattern.callback = never_atomic(_pattern.callback)

urlpatterns = [path("v1/", _urls)]
