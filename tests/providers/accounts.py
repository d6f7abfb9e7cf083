import asyncio
from dataclasses import replace

from notifications.conf import ProviderSettings
from notifications.messages import Attachment, Mailbox
from notifications.providers import adapter_class
from notifications.testing.conformance import WEBHOOK_URL, Rig

EMAIL_APIS = ["mailgun", "postmark", "resend", "sendgrid", "ses"]
APIS = [*EMAIL_APIS, "telnyx", "twilio"]


def rig_for(simulator, name, **options):
    account = ProviderSettings(**simulator.provider(name))
    provider = adapter_class(account)(timeout=10, webhook_url=WEBHOOK_URL, **account.options | options)
    return Rig(provider, simulator)


def run(rig, coroutine):
    async def then_close():
        try:
            return await coroutine
        finally:
            await rig.provider.close()

    return asyncio.run(then_close())


def full_email(rig):
    return replace(
        rig.message(),
        reply_to=(Mailbox("help@example.com", "Help"),),
        headers=(("X-Order", "8421"),),
        attachments=(
            Attachment("a.pdf", b"%PDF", "application/pdf"),
            Attachment("b.png", b"\x89", "image/png", "b"),
        ),
    )
