"""One simulated account on its own port. Its coroutines run on the simulator's event loop."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from contextlib import AsyncExitStack
from typing import Any

import aiohttp
from yarl import URL

from notifications.simulator.dialects import DIALECTS
from notifications.simulator.dialects.base import Dialect, Webhook, story_of
from notifications.simulator.endpoint import Endpoint
from notifications.simulator.listener import HOST, Listener
from notifications.simulator.record import Account, Answer
from notifications.simulator.smtp import SmtpServer

Kind = str | type[Dialect]
KINDS = ("smtp", *DIALECTS)
WEBHOOKS_IN_FLIGHT = 16


class Site:
    def __init__(self, kind: Kind, account: Account, port: int) -> None:
        if isinstance(kind, str) and kind not in KINDS:
            raise ValueError(f"The simulator has no {kind!r}. It has: {', '.join(KINDS)}.")
        self.kind, self.account, self.port = kind, account, port
        self._told = 0  # how many of the received messages have had their receipts posted

    async def open(self, stack: AsyncExitStack) -> None:
        if self.kind == "smtp":
            self._smtp = await stack.enter_async_context(SmtpServer(self.account, host=HOST, port=self.port))
            self.port = self._smtp.port
        else:
            self._listener = await stack.enter_async_context(Listener(self.port))
            self.port = self._listener.port
            dialect = DIALECTS[self.kind] if isinstance(self.kind, str) else self.kind
            self._endpoint = Endpoint(dialect(self.account, self._listener.url))
            await self._listener.serve(self._endpoint.handle)

    @property
    def endpoint(self) -> Endpoint:
        if self.kind == "smtp":
            raise ValueError("An SMTP account has no HTTP API and no webhooks.")
        return self._endpoint

    @property
    def dialect(self) -> Dialect:
        return self.endpoint.dialect

    def provider(self, settings: dict[str, Any]) -> dict[str, Any]:
        if self.kind == "smtp":
            options = {"host": HOST, "port": self.port}
            if "TIMEOUT" in settings:  # or a simulated hang would last the ten minutes that SMTP allows
                options["final_reply_timeout"] = settings["TIMEOUT"]
        else:
            options = {"base_url": self._listener.url, **self.dialect.options()}
        adapter = self.kind if isinstance(self.kind, str) else self.kind.adapter
        return {"ADAPTER": adapter, "OPTIONS": options, **settings}

    async def set_fault(self, fault: Answer | None, share: float = 1.0, seed: int = 0) -> None:
        self.account.set_fault(fault, share=share, seed=seed)
        if self.kind == "smtp":
            if self.account.down:
                self._smtp.hang_up()
        elif self.account.down:
            self._listener.refuse()
        else:
            await self._listener.serve(self._endpoint.handle)

    async def reset(self) -> None:
        self.account.reset()
        self._told = 0
        if self.kind != "smtp":
            self._endpoint.reset()
        await self.set_fault(None)

    def receipts(self, url: str, start: int = 0) -> list[Webhook]:
        dialect, messages = self.dialect, self.account.received[start:]
        return [dialect.receipt(message, news, url) for message in messages for news in story_of(message)]

    async def post_receipts(self, url: str) -> Counter[int]:
        _require_loopback(url)
        receipts = self.receipts(url, self._told)
        self._told = len(self.account.received)
        return await post(receipts)


def _require_loopback(url: str) -> None:
    if URL(url).host not in (HOST, "localhost", "::1"):
        raise ValueError("The simulator posts webhooks only to loopback addresses.")


async def post(webhooks: Iterable[Webhook]) -> Counter[int]:
    """Post each once, and count the replies by HTTP status. 0 stands for no reply."""
    waiting, statuses = iter(webhooks), Counter[int]()

    async def work(session: aiohttp.ClientSession) -> None:
        for url, headers, body in waiting:
            _require_loopback(url)
            try:
                async with session.post(url, data=body, headers=headers, allow_redirects=False) as reply:
                    await reply.read()
                statuses[reply.status] += 1
            except (aiohttp.ClientError, OSError):
                statuses[0] += 1

    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)) as session:
        await asyncio.gather(*(work(session) for _ in range(WEBHOOKS_IN_FLIGHT)))
    return statuses
