"""Sentry gets our defects with their ids, and nothing personal, however the host has set it up.

Settings files import this, so it imports no model. It works on serialised events, which are plain data.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from django.core.signals import request_started

from notifications.logs import Defect, logger, without_addresses

Event = dict[str, Any]
WITHHELD = "[text withheld]"
_DATABASE_MODULES = ("django.db", "psycopg")
_OUR_PAGES = "/notifications/"
_REFERRER = "http.request.header.referer"


def sentry_options() -> dict[str, Any]:
    """For `sentry_sdk.init(dsn, **sentry_options())`. Any category that is not named would be on."""
    off = {"mode": "off"}
    return {
        "data_collection": {
            "user_info": False,
            "cookies": off,
            "http_headers": {"request": off},
            "http_bodies": [],
            "url_query_params": off,
            "graphql": {"document": False, "variables": False},
            "gen_ai": {"inputs": False, "outputs": False},
            "mcp": {"inputs": False, "outputs": False},
            "database_query_data": False,
            "queues": False,
            "stack_frame_variables": False,
        },
        "max_request_body_size": "never",
        "before_send": scrub,
        "before_send_log": lambda log, hint: _without_addresses(log),
    }


def scrub(event: Event, hint: object = None) -> Event:
    """For every event of the host's too: no database error's text, no command line, and no address."""
    for error in _values(event, "exception"):
        if (error.get("module") or "").startswith(_DATABASE_MODULES):
            error["value"] = WITHHELD
    event.get("extra", {}).pop("sys.argv", None)
    for part in event.keys() & {"exception", "message", "logentry", "breadcrumbs", "request", "extra"}:
        event[part] = _without_addresses(event[part])
    return event


def guard_sentry() -> None:
    """Takes effect whether `sentry_sdk.init` runs before this or after."""
    if not find_spec("sentry_sdk") or _report_errors in logger.filters:
        return
    import sentry_sdk
    from sentry_sdk.integrations.logging import ignore_logger_for_events

    def guard_client(event: Any, hint: object) -> Any:
        # The request and the stack are added after processors such as this, so only `before_send` sees all.
        options = sentry_sdk.get_client().options
        if not isinstance(options["before_send"], _Guard):
            options["before_send"] = _Guard(options["before_send"])
        return event

    def guard_spans(**_: object) -> None:
        client = sentry_sdk.get_client()
        if client.is_active() and not isinstance(client.options["before_send_span"], _SpanGuard):
            client.options["before_send_span"] = _SpanGuard(client.options["before_send_span"])

    request_started.connect(guard_spans, weak=False)
    sentry_sdk.get_global_scope().add_event_processor(guard_client)
    ignore_logger_for_events(logger.name)  # or a host's LoggingIntegration would report each defect again
    logger.addFilter(_report_errors)


def _report_errors(record: logging.LogRecord) -> bool:
    """A filter, as a handler would stop Python from printing for a host that has set up no logging."""
    import sentry_sdk

    if record.levelno >= logging.ERROR and (name := getattr(record, "event", None)):
        ids, defect = vars(record)["ids"], vars(record)["defect"]
        event: Any = {"level": "error", "logger": logger.name, "message": name, "tags": dict(ids)}
        if defect:
            event["exception"] = {"values": [_as_exception(name, defect)]}
        sentry_sdk.capture_event(event)
    return True


def _as_exception(name: str, defect: Defect) -> Event:
    frames = [
        {
            "abs_path": frame.filename,
            "function": frame.name,
            "lineno": frame.lineno,
            "context_line": frame.line,
        }
        for frame in defect.stack
    ]
    return {"type": defect.kind, "value": name, "stacktrace": {"frames": frames}}


@dataclass(frozen=True)
class _Guard:
    """Runs before the host's own `before_send`, and leaves the host's own data alone."""

    then: Callable[[Event, object], Event | None] | None

    def __call__(self, event: Event, hint: object) -> Event | None:
        is_ours = _is_ours(event)
        for crumb in _values(event, "breadcrumbs"):
            if is_ours or "notifications_" in (crumb.get("message") or ""):
                crumb.pop("data", None)  # a statement's parameters, or a request's URL
        if is_ours:
            for frame in _frames(event):
                frame.pop("vars", None)
            if event.get("logger") != logger.name:
                for error in _values(event, "exception"):
                    error["value"] = WITHHELD
            if request := event.get("request"):
                event["request"] = {"method": request.get("method")}  # `transaction` still names the route
            scrub(event)
        return self.then(event, hint) if self.then else event


@dataclass(frozen=True)
class _SpanGuard:
    """Staff search by address, so the query of one of our pages may be in its trace and in the next one's."""

    then: Callable[[Event, object], Event | None] | None

    def __call__(self, span: Event, hint: object) -> Event | None:
        attributes = span.get("attributes", {})
        if _OUR_PAGES in attributes.get("url.path", ""):
            for name in ("http.query", "url.query", "url.full"):
                attributes.pop(name, None)
        if _OUR_PAGES in str(attributes.get(_REFERRER)):
            del attributes[_REFERRER]
        return self.then(span, hint) if self.then else span


def _is_ours(event: Event) -> bool:
    return (
        event.get("logger") == logger.name
        or threading.current_thread().name.startswith("notifications.")
        # An admin page is rendered after our view has returned.
        or _OUR_PAGES in event.get("request", {}).get("url", "")
        or any((frame.get("module") or "").startswith("notifications.") for frame in _frames(event))
    )


def _values(event: Event, part: str) -> list[Event]:
    return list((event.get(part) or {}).get("values", ()))


def _frames(event: Event) -> Iterator[Event]:
    for holder in [*_values(event, "exception"), *_values(event, "threads")]:
        yield from (holder.get("stacktrace") or {}).get("frames", ())


def _without_addresses(value: Any) -> Any:
    if isinstance(value, dict):
        # Paths and source lines are code, in which a decorator or a sum may look like an address.
        return {key: item if key == "stacktrace" else _without_addresses(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_addresses, value))
    return without_addresses(value) if isinstance(value, str) else value
