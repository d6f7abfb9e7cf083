"""Adapters talk to providers, and never see a model."""

from typing import Any

from django.utils.module_loading import import_string

from notifications.conf import ProviderSettings, settings
from notifications.providers.base import Provider

ADAPTERS = {
    "django": "notifications.providers.bridge.DjangoBridge",
    "mailgun": "notifications.providers.mailgun.Mailgun",
    "postmark": "notifications.providers.postmark.Postmark",
    "resend": "notifications.providers.resend.Resend",
    "sendgrid": "notifications.providers.sendgrid.SendGrid",
    "ses": "notifications.providers.ses.Ses",
    "smtp": "notifications.providers.smtp.Smtp",
    "telnyx": "notifications.providers.telnyx.Telnyx",
    "twilio": "notifications.providers.twilio.Twilio",
}


def adapter_class(account: ProviderSettings) -> type[Provider[Any]]:
    found: type[Provider[Any]] = import_string(ADAPTERS.get(account.adapter, account.adapter))
    return found


def build_provider(name: str) -> Provider[Any]:
    """A new adapter for the account of that name in `NOTIFICATIONS["PROVIDERS"]`."""
    account = settings().providers[name]
    return adapter_class(account)(timeout=account.timeout, webhook_url=account.webhook_url, **account.options)
