from django.urls import include, path

urlpatterns = [path("notifications/api/", include("notifications.http.api.urls"))]
