"""Turns environment variables into Django's `DATABASES` and the `NOTIFICATIONS` setting."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

# Without these, a database that vanishes mid-query blocks its caller for a quarter of an hour or more.
CONNECTION_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
SMTP_PORTS = {"smtp": 587, "smtps": 465}
SMTP_NUMBERS = {"concurrency": int, "rate": float, "timeout": float}
TLS_MODES = ("starttls", "implicit", "none")


def database(url: str) -> dict[str, Any]:
    """An empty URL gives settings that load but cannot connect."""
    if url and not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("A database URL must look like postgres://user:password@host:5432/name.")
    parsed = environ.Env.db_url_config(url) if url else {}
    return {
        "ENGINE": "django.db.backends.postgresql",
        "CONN_MAX_AGE": 60,
        "CONN_HEALTH_CHECKS": True,
        # They break behind a transaction pooler such as PgBouncer.
        "DISABLE_SERVER_SIDE_CURSORS": True,
        **parsed,
        "OPTIONS": CONNECTION_OPTIONS | parsed.get("OPTIONS", {}),
    }


def smtp_provider(url: str) -> dict[str, Any]:
    """Errors never quote the URL, which holds a password."""
    try:
        parts = urlsplit(url)
        options: dict[str, Any] = {"host": parts.hostname, "port": parts.port or SMTP_PORTS[parts.scheme]}
        well_formed = parts.scheme in SMTP_PORTS and parts.hostname and parts.path in ("", "/")
    except (KeyError, ValueError):
        well_formed = False
    if not well_formed or parts.fragment:
        raise ImproperlyConfigured(
            "SMTP_URL must look like smtp://user:password@host:587 (or smtps://), "
            "with any / ? # in the password percent-encoded."
        )
    if parts.username:
        options |= {"username": unquote(parts.username), "password": unquote(parts.password or "")}
    if parts.scheme == "smtps":
        options["tls"] = "implicit"

    provider: dict[str, Any] = {"ADAPTER": "smtp", "OPTIONS": options}
    for name, value in parse_qsl(parts.query, keep_blank_values=True):
        if name in SMTP_NUMBERS:
            try:
                provider[name.upper()] = SMTP_NUMBERS[name](value)
            except ValueError:
                raise ImproperlyConfigured(f"SMTP_URL: {name} must be a number, such as 20.") from None
        elif name != "tls":
            raise ImproperlyConfigured(f"SMTP_URL takes only these options: {', '.join(SMTP_NUMBERS)}, tls.")
        elif value not in TLS_MODES or options.setdefault("tls", value) != value:
            raise ImproperlyConfigured(
                f"SMTP_URL: tls must be one of {', '.join(TLS_MODES)}, and smtps:// is always implicit."
            )
    return provider


def notifications(variables: Mapping[str, str]) -> dict[str, Any]:
    setting: dict[str, Any] = {
        name: variables[name] for name in ("SENDER", "SITE_URL") if variables.get(name)
    }
    setting["BROKER_URL"] = variables.get("REDIS_URL", "")
    if smtp_url := variables.get("SMTP_URL"):
        setting["PROVIDERS"] = {"smtp": smtp_provider(smtp_url)}
    if variables.get("EU_DATABASE_URL"):
        setting["REGIONS"] = {
            "us": {"DATABASE": "default"},
            "eu": {"DATABASE": "eu", "BROKER_URL": variables.get("EU_REDIS_URL", "")},
        }
        if smtp_url:
            setting["PROVIDERS"]["smtp"]["REGION"] = "us"
    return dict(_merged(setting, _overrides(variables.get("NOTIFICATIONS_JSON") or "{}")))


def _overrides(text: str) -> dict[str, Any]:
    try:
        overrides = json.loads(text)
    except json.JSONDecodeError as error:
        raise ImproperlyConfigured(f"NOTIFICATIONS_JSON is not valid JSON: {error}") from None
    if not isinstance(overrides, dict):
        raise ImproperlyConfigured('NOTIFICATIONS_JSON must be an object, such as {"SEND_WORKERS": 4}.')
    return overrides


def _merged(base: Any, overrides: Any) -> Any:
    if isinstance(base, dict) and isinstance(overrides, dict):
        return base | {key: _merged(base.get(key), value) for key, value in overrides.items()}
    return overrides
