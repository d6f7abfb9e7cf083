import environ
from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("notifications/", include("notifications.urls")),
]
if environ.Env().bool("HTTP_API", default=False):
    urlpatterns.append(path("notifications/api/", include("notifications.http.api.urls")))
