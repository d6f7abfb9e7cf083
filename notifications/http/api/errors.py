"""Every error as a JSON `Problem`, also with DEBUG on, where Ninja would reply with a traceback."""

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, ValidationError

from notifications.api.submitting import Fault
from notifications.exceptions import ActionRefused, InvalidAddress, UnknownType
from notifications.http.api.replies import Refusal
from notifications.ledger.sql import DATABASE_DOWN
from notifications.logs import log_defect


def answer_errors(api: NinjaAPI) -> None:
    for kind in (Exception, AuthenticationError, ValidationError):
        api.exception_handler(kind)(_respond)


def _respond(request: HttpRequest, error: Exception) -> HttpResponse:
    return _as_refusal(error).response


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case AuthenticationError():
            detail = "Send `Authorization: Bearer SECRET`, with a token that has not been revoked."
            return Refusal(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        case ValidationError():
            detail = "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors)
            return Refusal(400, Fault.MALFORMED, detail)
        case SuspiciousOperation():
            return Refusal(400, Fault.MALFORMED, "The query string has too many fields.")
        case UnknownType():
            return Refusal(400, Fault.UNKNOWN_TYPE, "No notification type has that name.")
        case ActionRefused() | InvalidAddress():
            return Refusal(400, Fault.MALFORMED, str(error))
    log_defect("api.failed", error)  # the error's own text may quote a row
    if isinstance(error, DATABASE_DOWN):
        return Refusal(503, "unavailable", "The database failed. Repeat the request.", {"Retry-After": "5"})
    return Refusal(500, "defect", "The request failed, and the fault was logged. It is safe to repeat.")
