"""Who is calling, and whether they may. All of it is decided before the body is read."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer

from notifications.http.api.replies import Refusal
from notifications.ledger.audit import Staff
from notifications.ledger.tokens import count_request_if_within_rate
from notifications.models.tokens import ApiToken, Scope
from notifications.operations.tokens import recognise


@dataclass(frozen=True)
class Caller:
    using: str
    token: ApiToken

    def staff(self, reason: str) -> Staff:
        return Staff(str(self.token), reason)


class Request(HttpRequest):
    auth: Caller


class Token(HttpBearer):
    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self._scope = scope

    def authenticate(self, request: HttpRequest, token: str) -> Caller | None:
        if not (found := recognise(token.strip())):
            return None
        caller, now = Caller(*found), timezone.now()
        if not count_request_if_within_rate(caller.using, caller.token.pk, now):
            detail = f"This token may make {caller.token.requests_per_minute:,} requests a minute."
            raise Refusal(429, "rate_limited", detail, {"Retry-After": str(60 - now.second)})
        if self._scope not in caller.token.scopes:
            raise Refusal(403, "scope_missing", f"This token lacks the scope {self._scope}.")
        return caller
