"""AWS credentials and request signing: all that we use botocore for. Its client would resend by itself."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from yarl import URL

from notifications.evidence import Evidence
from notifications.states import Cause, Outcome

CREDENTIALS_KEPT = 60.0  # seconds; botocore renews temporary ones ten minutes before they expire


class Signer:
    def __init__(self, region: str, access_key_id: str, secret_access_key: str, timeout: float) -> None:
        try:
            from botocore import auth, awsrequest, credentials, exceptions, session
        except ImportError:
            raise ValueError("The SES adapter needs botocore: install notifications[ses].") from None
        if bool(access_key_id) != bool(secret_access_key):
            raise ValueError("Give both 'access_key_id' and 'secret_access_key', or neither.")
        self._auth, self._request, self._session = auth.SigV4Auth, awsrequest.AWSRequest, session.Session
        self._failures = (exceptions.BotoCoreError, exceptions.ClientError, OSError, RuntimeError)
        self._region, self._timeout = region, timeout
        self._source = credentials.Credentials(access_key_id, secret_access_key) if access_key_id else None
        self._signer: Any = None
        self._renew_at = 0.0
        self._renewing = asyncio.Lock()

    async def sign(
        self, url: URL, headers: Mapping[str, str], payload: bytes | None
    ) -> dict[str, str] | Evidence:
        """The headers with a signature, or a refusal if there are no credentials."""
        if time.monotonic() >= self._renew_at:
            try:
                async with asyncio.timeout(self._timeout), self._renewing:
                    if time.monotonic() >= self._renew_at:
                        await asyncio.to_thread(self._renew)
            except self._failures as error:
                return Evidence(Outcome.REFUSED, Cause.PROVIDER_DOWN, f"credentials:{type(error).__name__}")
        if self._signer is None:
            return Evidence(Outcome.REFUSED, Cause.ACCOUNT, "no_aws_credentials")
        request = self._request("GET" if payload is None else "POST", str(url), headers, payload)
        self._signer.add_auth(request)
        return dict(request.headers)

    def _renew(self) -> None:
        """May read files or ask AWS for a role, so it runs off the event loop."""
        self._source = self._source or self._session().get_credentials()
        if self._source:
            self._signer = self._auth(self._source.get_frozen_credentials(), "ses", self._region)
        self._renew_at = time.monotonic() + CREDENTIALS_KEPT
