"""Amazon SNS over HTTPS: proving that a notification comes from our own topic."""

import re
from contextlib import closing
from datetime import timedelta
from functools import lru_cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from yarl import URL

from notifications.exceptions import WebhookRefused
from notifications.providers import webhooks
from notifications.providers.base import WebhookRequest
from notifications.providers.documents import text_at, time_at
from notifications.providers.http import origin_option

REPLAY_WINDOW = timedelta(hours=2)  # SNS retries for at most one, under the first timestamp
FETCH_TIMEOUT = 5.0
MAX_FETCH_BYTES = 65_536

_TOPIC = re.compile(r"arn:aws[a-z-]*:sns:(?P<region>[a-z0-9-]+):\d{12}:[\w-]+")
_CERTIFICATE_PATH = re.compile(r"/SimpleNotificationService-[0-9A-Za-z]{1,64}\.pem")
_SUBSCRIBE_PATH = re.compile(r"/\?[!-~]+")
_NOTIFICATION_FIELDS = ("Message", "MessageId", "Subject", "Timestamp", "TopicArn", "Type")
_CONFIRMATION_FIELDS = ("Message", "MessageId", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type")
_DIGESTS = {"1": hashes.SHA1(), "2": hashes.SHA256()}


def aws_origin(service: str, region: str) -> str:
    return f"https://{service}.{region}.amazonaws.com" + (".cn" if region.startswith("cn-") else "")


class Topic:
    def __init__(self, arn: str, sns_url: str = "") -> None:
        if not (parts := _TOPIC.fullmatch(arn)):
            raise ValueError("The option 'topic_arn' must look like arn:aws:sns:REGION:ACCOUNT:NAME.")
        self._arn = arn
        self._origin = origin_option("sns_url", sns_url or aws_origin("sns", parts["region"])).origin()

    def receive(self, request: WebhookRequest) -> dict[str, Any] | None:
        """The proven envelope of a notification. A subscription is confirmed, and gives None."""
        envelope: dict[str, Any] = webhooks.unproven_document(request)
        # Anyone can have SNS sign a message, on a topic of their own.
        if text_at(envelope, "TopicArn") != self._arn:
            raise WebhookRefused("The notification is not from the topic named by the option 'topic_arn'.")
        webhooks.require_recent(time_at(envelope, "Timestamp"), request, REPLAY_WINDOW)
        kind = text_at(envelope, "Type")
        self._verify(envelope, _NOTIFICATION_FIELDS if kind == "Notification" else _CONFIRMATION_FIELDS)
        if kind == "SubscriptionConfirmation":
            _fetch(self._origin, self._path_of(text_at(envelope, "SubscribeURL"), _SUBSCRIBE_PATH))
        return envelope if kind == "Notification" else None

    def _verify(self, envelope: dict[str, Any], fields: tuple[str, ...]) -> None:
        if not (digest := _DIGESTS.get(text_at(envelope, "SignatureVersion"))):
            raise WebhookRefused("The signature's version is neither 1 nor 2.")
        signature = webhooks.signature_bytes(text_at(envelope, "Signature"))
        signed = "".join(f"{name}\n{envelope[name]}\n" for name in fields if envelope.get(name) is not None)
        key = _public_key(self._origin, self._path_of(text_at(envelope, "SigningCertURL"), _CERTIFICATE_PATH))
        try:
            key.verify(signature, signed.encode(), padding.PKCS1v15(), digest)
        except InvalidSignature:
            raise WebhookRefused(webhooks.FORGED) from None

    def _path_of(self, url: str, pattern: re.Pattern[str]) -> str:
        path = url.removeprefix(str(self._origin))
        if path == url or not pattern.fullmatch(path):
            raise WebhookRefused("The notification names an address that is not SNS's own.")
        return path


@lru_cache(maxsize=32)
def _public_key(origin: URL, path: str) -> rsa.RSAPublicKey:
    try:
        key = x509.load_pem_x509_certificate(_fetch(origin, path)).public_key()
    except ValueError:
        key = None
    if not isinstance(key, rsa.RSAPublicKey):
        raise webhooks.VerificationUnavailable("SNS did not answer with an RSA certificate.")
    return key


def _fetch(origin: URL, path: str) -> bytes:
    """Follows no redirect, so the request cannot leave SNS's host."""
    connect = HTTPSConnection if origin.scheme == "https" else HTTPConnection
    try:
        with closing(connect(origin.raw_host or "", origin.port, timeout=FETCH_TIMEOUT)) as connection:
            connection.request("GET", path)
            with connection.getresponse() as reply:
                if reply.status == 200:
                    return reply.read(MAX_FETCH_BYTES)
                fault = f"HTTP {reply.status}"
    except (OSError, HTTPException) as error:
        fault = type(error).__name__
    raise webhooks.VerificationUnavailable(f"SNS could not be asked: {fault}.")
