"""Webhooks, the unsubscribe page, metrics and health. The HTTP API is mounted separately."""

from notifications.http import monitoring, unsubscribe, webhooks

app_name = "notifications"
urlpatterns = [*webhooks.urlpatterns, *unsubscribe.urlpatterns, *monitoring.urlpatterns]
