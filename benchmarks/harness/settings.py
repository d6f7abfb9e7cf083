"""The example project with the rivals installed. Our own workers run on `config.settings` itself."""

import os

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "post_office", "benchmarks.rivals"]

EMAIL_HOST = "127.0.0.1"
EMAIL_PORT = int(os.environ.get("RIVAL_SMTP_PORT", "0"))
POST_OFFICE = {
    "BATCH_SIZE": int(os.environ.get("RIVAL_BATCH_SIZE", "100")),
    "THREADS_PER_PROCESS": int(os.environ.get("RIVAL_THREADS", "5")),
}
