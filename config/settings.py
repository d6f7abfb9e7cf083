"""The example project's settings, filled from the environment. docs/deployment.md lists the variables."""

import os
import secrets
from pathlib import Path

import environ

from config import environment
from notifications.telemetry.sentry import sentry_options

env = environ.Env()
BASE_DIR = Path(__file__).resolve().parent.parent

NOTIFICATIONS = {
    "TEMPLATE_DIRS": [BASE_DIR / "templates"],
    "METRICS_TOKEN": os.environ.get("METRICS_TOKEN", ""),
    **environment.notifications(os.environ),
}

DATABASES = {"default": environment.database(os.environ.get("DATABASE_URL", ""))}
if eu_database_url := os.environ.get("EU_DATABASE_URL"):
    DATABASES["eu"] = environment.database(eu_database_url)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = os.environ.get("REDIS_URL", "")
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
# Celery's default is to wait for a silent Redis for ever.
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 5, "socket_connect_timeout": 5}

DEBUG = env.bool("DEBUG", default=False)
# Commands and workers can do with a throwaway key. The web server cannot: see wsgi.py.
SECRET_KEY = os.environ.get("SECRET_KEY") or secrets.token_urlsafe(50)
ALLOWED_HOSTS = (os.environ.get("ALLOWED_HOSTS") or "localhost,127.0.0.1").replace(",", " ").split()
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = os.environ.get("SITE_URL", "").startswith("https://")

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_celery_beat",
    "notifications",
    "marketplace_stub",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
TIME_ZONE = "UTC"

STATIC_URL = "static/"
# Serves the admin's few files from where they are installed, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True

log_level = os.environ.get("LOG_LEVEL", "").upper() or "WARNING"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"class": "notifications.telemetry.formatter.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": log_level},
    "loggers": {
        "celery": {"level": "WARNING" if log_level == "INFO" else log_level},  # or it logs every tick
        # Django's own handlers would print errors' text and query strings. Below INFO it logs SQL.
        "django": {"handlers": [], "level": "INFO"},
        "django.server": {"handlers": [], "propagate": True},
        "botocore": {"level": "INFO"},  # below that it logs credentials
    },
}
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

if sentry_dsn := os.environ.get("SENTRY_DSN"):
    import sentry_sdk

    sentry_sdk.init(sentry_dsn, **sentry_options())
