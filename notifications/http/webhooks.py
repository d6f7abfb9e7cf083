"""One address for each provider account's webhooks: verify, store, then answer."""

import logging
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from http import HTTPStatus
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.signals import setting_changed
from django.db import Error as DatabaseError
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.urls import re_path
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from notifications.conf import settings
from notifications.evidence import Evidence, InboundText
from notifications.exceptions import UnreadableInput, WebhookRefused
from notifications.http.serving import never_atomic, plain
from notifications.ledger import receipts
from notifications.ledger.sql import transaction
from notifications.logs import log_defect, log_event
from notifications.operations.keywords import handle_inbound
from notifications.providers import build_provider
from notifications.providers.base import WebhookRequest
from notifications.providers.webhooks import REPLAY_WINDOW, VerificationUnavailable

MAX_BODY_BYTES = 2_000_000  # SendGrid's batches, the largest, end at 768 KB
TOO_LARGE = f"The body is larger than {MAX_BODY_BYTES:,} bytes."
# Twilio would send a plain-text answer to the person who texted us. The others read only the status.
NOTHING_TO_SAY = "<Response/>"

_provider = cache(build_provider)


@receiver(setting_changed)
def _forget_providers(**_: Any) -> None:
    _provider.cache_clear()


@never_atomic
@csrf_exempt
@login_not_required
@sensitive_post_parameters()
@require_POST
def webhook(request: HttpRequest, account: str) -> HttpResponse:
    configured = settings().providers.get(account)
    if not configured or not configured.webhook_url:
        return plain(HTTPStatus.NOT_FOUND, "No provider account of this name has a WEBHOOK_URL.")
    try:
        if (body := _body_within_limit(request)) is None:
            return _refuse(account, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_LARGE)
        query = request.META.get("QUERY_STRING")
        url = f"{configured.webhook_url}?{query}" if query else configured.webhook_url
        headers = {name.lower(): value for name, value in request.headers.items()}
        now = timezone.now()
        _store(account, _provider(account).read_webhook(WebhookRequest(url, headers, body, now)), now)
    except VerificationUnavailable as error:
        return _refuse(account, HTTPStatus.SERVICE_UNAVAILABLE, str(error))
    except WebhookRefused as error:
        # Never 403 or 406, on which Postmark and Mailgun give up: the wrong secret may be ours.
        response = _refuse(account, HTTPStatus.UNAUTHORIZED, str(error))
        response["WWW-Authenticate"] = 'Basic realm="webhooks"'
        return response
    except UnreadableInput as error:
        return _refuse(account, HTTPStatus.BAD_REQUEST, str(error))
    except UnreadablePostError:
        return _refuse(account, HTTPStatus.BAD_REQUEST, "The body did not arrive in full.")
    except DatabaseError as error:
        reason = f"The database did not take it ({type(error).__name__}). Try again later."
        return _refuse(account, HTTPStatus.SERVICE_UNAVAILABLE, reason)
    except Exception as error:
        log_defect("webhook.failed", error, provider=account)
        return plain(HTTPStatus.SERVICE_UNAVAILABLE, "It could not be stored. Try again later.")
    return HttpResponse(NOTHING_TO_SAY, content_type="text/xml")


# With or without the slash, as a provider does not follow a redirect.
urlpatterns = [re_path(r"^webhooks/(?P<account>[a-z0-9_-]+)/?$", webhook, name="webhook")]


def webhook_problems() -> Iterator[str]:
    """For the system checks, once every adapter can be built."""
    for name, account in settings().providers.items():
        provider, path = build_provider(name), f"NOTIFICATIONS['PROVIDERS'][{name!r}]"
        if account.webhook_url and not provider.capabilities.webhooks:
            yield f"{path} has a WEBHOOK_URL, but its adapter has no webhooks. Remove it."
        elif account.webhook_url and not provider.verifies_webhooks:
            yield (
                f"{path} has a WEBHOOK_URL but no secret in its OPTIONS, so every webhook would be refused. "
                "Add the secret, or remove the URL to rely on polling."
            )


def _body_within_limit(request: HttpRequest) -> bytes | None:
    declared = request.headers.get("Content-Length", "")
    if declared.isdecimal() and float(declared) > MAX_BODY_BYTES:
        return None
    body = request.read(MAX_BODY_BYTES + 1)
    return body if len(body) <= MAX_BODY_BYTES else None


def _store(account: str, told: list[Evidence | InboundText], now: datetime) -> None:
    using = settings().database_of(settings().providers[account].region or next(iter(settings().regions)))
    evidence = [item for item in told if isinstance(item, Evidence)]
    if window := _provider(account).capabilities.bare_signature_window:
        expires_at = now + window + REPLAY_WINDOW
        with transaction(using):
            first = [
                one for one in evidence if receipts.spend_signature(using, one.event_id, now, expires_at)
            ]
            receipts.store(using, account, first, now)
    else:
        receipts.store(using, account, evidence, now)
    for item in told:
        if isinstance(item, InboundText):
            handle_inbound(using, account, item)


def _refuse(account: str, status: HTTPStatus, reason: str) -> HttpResponse:
    log_event(logging.WARNING, "webhook.refused", provider=account, status=status.value, reason=reason)
    return plain(status, reason)
