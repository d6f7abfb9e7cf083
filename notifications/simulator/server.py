"""The simulator as tests use it: a context manager that serves from a background thread."""

import asyncio
import threading
from collections import Counter
from collections.abc import Coroutine, Mapping
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Self, TypeVar

import uvloop

from notifications.simulator.control import control
from notifications.simulator.dialects.base import Dialect, Webhook
from notifications.simulator.listener import Listener
from notifications.simulator.record import Account, Answer
from notifications.simulator.site import KINDS, Kind, Site

T = TypeVar("T")


class Simulator:
    """`accounts` maps names to kinds, as in `{"primary": "resend", "backup": "resend"}`.

    The default is one account of each kind, named after it. `simulator[name]` is that account's record.
    """

    def __init__(
        self,
        accounts: Mapping[str, Kind] | None = None,
        *,
        latency: float = 0.0,
        keep_payloads: bool = True,
        ports: Mapping[str, int] | None = None,
        control_port: int = 0,
    ) -> None:
        self._sites = {
            name: Site(
                kind, Account(name, latency=latency, keep_payloads=keep_payloads), (ports or {}).get(name, 0)
            )
            for name, kind in (accounts or {kind: kind for kind in KINDS}).items()
        }
        self._control = Listener(control_port)
        self._stack = AsyncExitStack()

    def __enter__(self) -> Self:
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="simulator", daemon=True)
        self._thread.start()
        try:
            self._run(self._open())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _open(self) -> None:
        for site in self._sites.values():
            await site.open(self._stack)
        await self._stack.enter_async_context(self._control)
        await self._control.serve(partial(control, self._sites))

    async def _close(self) -> None:
        await self._stack.aclose()
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)

    def _run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def __getitem__(self, name: str) -> Account:
        return self._sites[name].account

    @property
    def ports(self) -> dict[str, int]:
        return {name: site.port for name, site in self._sites.items()}

    @property
    def control_url(self) -> str:
        return self._control.url

    def provider(self, name: str, **settings: Any) -> dict[str, Any]:
        """That account's entry for `NOTIFICATIONS["PROVIDERS"]`, with further keys such as `TIMEOUT=1`."""
        return self._sites[name].provider(settings)

    def providers(self, *names: str, **settings: Any) -> dict[str, dict[str, Any]]:
        """`NOTIFICATIONS["PROVIDERS"]` for those accounts in that order, or for all."""
        return {name: self.provider(name, **settings) for name in names or self._sites}

    def set_fault(self, name: str, fault: Answer | str | None, *, share: float = 1.0, seed: int = 0) -> None:
        self._run(self._sites[name].set_fault(None if fault is None else Answer(fault), share, seed))

    def set_reply(self, name: str, status: int, document: Any) -> None:
        """Answer every request to that HTTP account with this JSON, until the next reset."""
        self._sites[name].endpoint.script = status, document

    def reset(self) -> None:
        """Forget what every account received, and end all faults."""
        for site in self._sites.values():
            self._run(site.reset())

    def receipts(self, name: str, url: str) -> list[Webhook]:
        """Signed webhooks about all that the account received, for a test to deliver as it likes."""
        return self._sites[name].receipts(url)

    def inbound(self, name: str, origin: str, text: str, url: str) -> Webhook:
        """A signed webhook for a text from the number `origin`."""
        return self._sites[name].dialect.inbound(origin, text, url)

    def dialect(self, name: str) -> Dialect:
        """That account's API. Its `sign` makes a webhook of any event."""
        return self._sites[name].dialect

    def post_receipts(self, name: str, url: str) -> Counter[int]:
        """Post the receipts not yet posted, and count the replies by HTTP status."""
        return self._run(self._sites[name].post_receipts(url))
