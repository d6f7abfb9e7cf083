"""The example project with the rivals installed. Our own workers run on `config.settings` itself."""

import os

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS
from notifications.simulator.dialects.base import API_KEY

INSTALLED_APPS = [*INSTALLED_APPS, "post_office", "benchmarks.rivals"]

MEDIA_ROOT = os.environ["RIVAL_MEDIA_ROOT"]  # where post_office keeps attachments
EMAIL_HOST = "127.0.0.1"
EMAIL_PORT = int(os.environ.get("RIVAL_SMTP_PORT", "0"))
POST_OFFICE = {
    "BATCH_SIZE": int(os.environ.get("RIVAL_BATCH_SIZE", "100")),
    "THREADS_PER_PROCESS": int(os.environ.get("RIVAL_THREADS", "5")),
}
if resend_port := os.environ.get("RIVAL_RESEND_PORT"):
    POST_OFFICE["BACKENDS"] = {"default": "anymail.backends.resend.EmailBackend"}
    ANYMAIL = {"RESEND_API_KEY": API_KEY, "RESEND_API_URL": f"http://{EMAIL_HOST}:{resend_port}/"}
    # Or `requests` would look through the environment for a proxy at every call.
    os.environ["no_proxy"] = EMAIL_HOST
