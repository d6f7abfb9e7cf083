"""A service that calls the API."""

from django.test import Client

from notifications.ledger.audit import Staff
from notifications.models.tokens import Scope
from notifications.operations.tokens import create_token

ROOT = "/notifications/api/v1"


class Service:
    def __init__(self, *scopes, using="default", **terms):
        self.token, self.secret = create_token(
            using, Staff("ann", "test"), "shop", scopes or Scope.values, **terms
        )
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.secret}"})

    def post(self, path, body, **options):
        return self.client.post(f"{ROOT}/{path}", body, **{"content_type": "application/json", **options})

    def get(self, path):
        return self.client.get(f"{ROOT}/{path}")

    def results(self, *items):
        answers = self.post("batches", {"items": items}).json()["items"]
        return [answer["reason"] or answer["result"] for answer in answers]


def order(number=1, to=(), context=(), **fields):
    details = {"order_id": str(number), "seller_name": "Ann", "listing_title": "Harbour", "item_count": 1}
    return {
        "type": "new_order",
        "event": f"order:{number}",
        "to": {"id": "seller:73", "email": "ann@example.com", **dict(to)},
        "context": {**details, "total": "49.00", "currency": "EUR", **dict(context)},
        **fields,
    }


def welcome(number=1):
    return order(number, type="seller_welcome")


def refusal(response):
    return response.status_code, response.json()["reason"]
