"""One simulated account with webhooks on, and posting to the real view as its provider would."""

from urllib.parse import urlsplit

from django.test import Client

from notifications.simulator import Fate
from tests.shop import order_email, order_sms


def public_url(name):
    """Neither the host, port nor path that Django sees behind the proxy."""
    return f"https://shop.example.com:8443/hooks/{name}"


def post(name, webhook):
    headers = {key.lower(): value for key, value in webhook.headers.items()}
    path = f"/notifications/webhooks/{name}/?{urlsplit(webhook.url).query}"
    client = Client(enforce_csrf_checks=True)
    return client.generic("POST", path, webhook.body, headers.pop("content-type"), headers=headers)


class Account:
    def __init__(self, name, simulator, pipeline):
        self.name, self.simulator, self.url = name, simulator, public_url(name)
        self.dialect = simulator.dialect(name)
        self.workers = pipeline(name, WEBHOOK_URL=self.url)

    def order(self, fate=Fate.DELIVERED, number=8421):
        if self.name in ("twilio", "telnyx"):
            return order_sms(fate.number, number)
        return order_email(fate.address, number)

    def send(self, fate=Fate.DELIVERED, number=8421):
        intent = self.order(fate, number)
        self.workers.drain()
        return intent

    def receipt(self, news):
        """About the latest message."""
        return self.dialect.receipt(self.simulator[self.name].received[-1], news, self.url)

    def tell(self, *webhooks):
        for webhook in webhooks:
            assert post(self.name, webhook).status_code == 200
            self.workers.drain()
