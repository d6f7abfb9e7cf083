import asyncio

from notifications.conf import ProviderSettings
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
