"""The shop's own Celery app. All that `notifications` asks of it is a place in the beat schedule."""

import os

from celery import Celery

from notifications.queues import beat_schedule

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

app = Celery("config")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.beat_schedule = {**app.conf.beat_schedule, **beat_schedule()}
