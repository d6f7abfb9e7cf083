"""What a Django email backend's exception proves. Most prove nothing, and the outcome is unknown.

Anymail, requests and botocore may not be installed, so their classes are known by name.
"""

import smtplib
import ssl

from django.core.exceptions import ImproperlyConfigured

from notifications.evidence import Evidence
from notifications.providers.smtp_replies import Step, refusal
from notifications.states import Cause, Outcome

_RAISED_BEFORE_POSTING = {"AnymailInvalidAddress", "AnymailSerializationError", "AnymailUnsupportedFeature"}
_NEVER_CONNECTED = {"ConnectTimeoutError", "NewConnectionError"}
_CAUSE_BY_HTTP_STATUS = {
    **dict.fromkeys((400, 406, 413, 422), Cause.REJECTED),
    **dict.fromkeys((401, 402, 403, 404), Cause.ACCOUNT),
    429: Cause.RATE_LIMITED,
}


def failure_to_open(error: Exception) -> Evidence:
    if isinstance(error, smtplib.SMTPResponseException):
        return refusal(Step.CONNECT, _reply(error.smtp_code, error.smtp_error))
    ours = (
        ImproperlyConfigured,
        TypeError,
        ValueError,
        smtplib.SMTPNotSupportedError,
        ssl.SSLCertVerificationError,
    )
    return _evidence(
        Outcome.REFUSED, Cause.ACCOUNT if isinstance(error, ours) else Cause.PROVIDER_DOWN, error
    )


def failure_to_send(error: Exception) -> Evidence:
    if isinstance(error, smtplib.SMTPRecipientsRefused) and error.recipients:
        return refusal(Step.RCPT, _reply(*next(iter(error.recipients.values()))))
    if isinstance(error, smtplib.SMTPSenderRefused | smtplib.SMTPDataError):
        step = Step.MAIL if isinstance(error, smtplib.SMTPSenderRefused) else Step.END
        return refusal(step, _reply(error.smtp_code, error.smtp_error))
    names = _class_names(error)
    if names & _RAISED_BEFORE_POSTING:
        return _evidence(Outcome.REFUSED, Cause.REJECTED, error)
    if "AnymailAPIError" in names:
        if cause := _CAUSE_BY_HTTP_STATUS.get(_http_status(error)):
            return _evidence(Outcome.REFUSED, cause, error)
        if _never_connected(error):
            return _evidence(Outcome.REFUSED, Cause.PROVIDER_DOWN, error)
    return _evidence(Outcome.UNKNOWN, Cause.PROVIDER_DOWN, error)


def _evidence(outcome: Outcome, cause: Cause, error: Exception) -> Evidence:
    status = f"{type(error).__name__} {_http_status(error) or ''}".rstrip()
    return Evidence(outcome, cause, status, str(error)[:4000])


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


def _http_status(error: Exception) -> int:
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore's
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    else:
        status = getattr(error, "status_code", None)
    return status if isinstance(status, int) else 0


def _class_names(error: BaseException) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__}


def _never_connected(error: BaseException | None) -> bool:
    while error:
        if _class_names(error) & _NEVER_CONNECTED:
            return True
        error = error.__context__
    return False
