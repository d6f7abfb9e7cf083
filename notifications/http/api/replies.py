"""JSON replies, and the refusal of a whole request."""

from collections.abc import Mapping

import msgspec
from django.http import HttpResponse

from notifications.http.api.shapes import Problem

_encode = msgspec.json.Encoder().encode


def reply(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> HttpResponse:
    headers = {"Cache-Control": "no-store", **(headers or {})}
    return HttpResponse(_encode(body), status=status, content_type="application/json", headers=headers)


class Refusal(Exception):
    def __init__(
        self, status: int, reason: str, detail: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(reason)
        self.response = reply(Problem(reason, detail), status, headers)
