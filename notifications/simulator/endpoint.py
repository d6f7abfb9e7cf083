"""One account's HTTP API: credentials, faults, latency and idempotency keys, in any dialect."""

import asyncio

from aiohttp import web

from notifications.simulator.dialects.base import Dialect, Refusal, Submission, respond
from notifications.simulator.record import Answer, Received

_DROPPED = frozenset({Answer.DOWN, Answer.RESET})
_UNANSWERED = _DROPPED | {Answer.LOSE_REPLY, Answer.HANG, Answer.RUBBISH}


class Endpoint:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.account = dialect.account
        self.script: Refusal | None = None  # if set, the reply to every request
        self._keys_in_use: set[str] = set()
        self._keys: dict[str, tuple[int, Received]] = {}  # with the hash of the first request
        # Without a refusal of its own for it, a provider's passing trouble is a 5xx.
        self._refusals = {Answer.TEMPORARY: dialect.refusals[Answer.SERVER_ERROR], **dialect.refusals}

    def reset(self) -> None:
        self.script = None
        self._keys.clear()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        body = await request.content.read() if request.body_exists else b""
        if self.script:
            return _refuse(self.script)
        if not self.dialect.is_authorised(request, body):
            return _refuse(self._refusals[Answer.ACCOUNT_REFUSED])
        try:
            if request.method != "POST" or request.path not in self.dialect.send_paths:
                return await self._query(request, body)
            submission = self.dialect.read(body, request.headers.get("Content-Type", ""))
        except (ValueError, LookupError, TypeError) as error:
            return respond(400, {"message": f"Malformed request: {error!r}"})
        return await self._submit(request, submission, body)

    async def _query(self, request: web.BaseRequest, body: bytes) -> web.Response:
        self.account.lookups += 1
        fault = self.account.draw_fault() or Answer.ACCEPT
        if trouble := await self._trouble(request, fault):
            return trouble
        return self.dialect.query(request, body) or respond(404, {"message": "Not found"})

    async def _submit(self, request: web.BaseRequest, submission: Submission, body: bytes) -> web.Response:
        key = request.headers.get("Idempotency-Key", "") if self.dialect.key_in_use else ""
        identity = submission.reference or key
        if not identity and submission.text:
            identity = f"{submission.destination} {submission.text}"
        answer = self.account.judge(submission.destination, identity)
        if answer in self._refusals or answer in _DROPPED:
            return await self._trouble(request, answer) or web.Response(status=500)
        if conflict := self._conflict(key, body):
            return _refuse(conflict)
        message = self._keys[key][1] if key in self._keys else self._take(submission, body, identity)
        if key:
            self._keys[key] = hash(body), message
            self._keys_in_use.add(key)
        try:
            return await self._trouble(request, answer) or self.dialect.accepted(message)
        finally:
            self._keys_in_use.discard(key)

    def _conflict(self, key: str, body: bytes) -> Refusal | None:
        if key in self._keys_in_use:
            return self.dialect.key_in_use
        if key in self._keys and self._keys[key][0] != hash(body):
            return self.dialect.key_reused
        return None

    def _take(self, submission: Submission, body: bytes, identity: str) -> Received:
        reference, destination, text, callback_url = submission
        message = self.account.accept(
            reference, destination, body, identity=identity, id_format=self.dialect.id_format
        )
        message.text, message.callback_url = text, callback_url
        return message

    async def _trouble(self, request: web.BaseRequest, answer: Answer) -> web.Response | None:
        """Wait out the latency, then misbehave or refuse if the answer says so."""
        if self.account.latency:
            await asyncio.sleep(self.account.latency)
        if answer in self._refusals:
            return _refuse(self._refusals[answer])
        if answer not in _UNANSWERED:
            return None
        if answer is Answer.HANG:
            await asyncio.Event().wait()  # cancelled when the client hangs up
        elif answer is not Answer.RUBBISH and request.transport:
            request.transport.abort()
        return web.Response(text="<html>Welcome to the gateway</html>", content_type="text/html")


def _refuse(refusal: Refusal) -> web.Response:
    response = respond(*refusal)
    if response.status == 429:
        response.headers["Retry-After"] = "1"
    return response
