"""The real pipeline between a test and scripted providers."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from typing import Any, Self
from unittest.mock import patch

from django.conf import settings as django_settings
from django.db import DEFAULT_DB_ALIAS, connections
from django.test import override_settings
from django.utils import timezone

from notifications.addresses import match_key, read_address
from notifications.conf import settings
from notifications.ledger.leases import first_due
from notifications.ledger.sql import fetch
from notifications.messages import Email, Sms
from notifications.policy import pacing
from notifications.testing.assertions import assert_renderable
from notifications.testing.pipeline import Pipeline
from notifications.testing.scripted import ANSWERS, Script, ScriptedEmail, ScriptedSms

_STRIDE = timedelta(seconds=1)  # past the first due time, so that one round takes its jittered neighbours too


class Sandbox:
    """Use it in a `with` block. Unless `strict` is false, a notification that cannot render fails it."""

    def __init__(self, *, using: str = DEFAULT_DB_ALIAS, strict: bool = True) -> None:
        self._using, self._strict = using, strict
        self._script = Script()
        self._skipped = timedelta(0)
        self._exits: ExitStack | None = None

    def __enter__(self) -> Self:
        real_now = timezone.now
        self._exits = ExitStack()
        self._exits.enter_context(self._scripted_settings())
        self._exits.enter_context(patch.object(timezone, "now", lambda: real_now() + self._skipped))
        self._exits.enter_context(patch.object(pacing, "LEAD", 0))  # or each poll would sleep until its turn
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        __tracebackhide__ = True
        exits, self._exits = self._exits, None
        with exits or ExitStack():
            if error_type is None and not connections[self._using].needs_rollback:
                self._check()

    @property
    def outbox(self) -> list[Email | Sms]:
        """Every message that a provider accepted, as rendered."""
        return self._script.accepted

    @property
    def emails(self) -> list[Email]:
        return [message for message in self.outbox if isinstance(message, Email)]

    @property
    def sms(self) -> list[Sms]:
        return [message for message in self.outbox if isinstance(message, Sms)]

    def script(self, address: str, *answers: str) -> None:
        """Answer the next attempts to that address in this order. Later ones are delivered."""
        if not answers or not set(answers) <= set(ANSWERS):
            raise ValueError(f"Give one or more answers, of: {', '.join(ANSWERS)}.")
        self._script.answers[match_key(read_address(address)[1])].extend(answers)

    def drain(self, *, skip_waits: bool | timedelta = False) -> None:
        """Do all that is due. `skip_waits` moves the clock: by that long, or until nothing is waiting."""
        __tracebackhide__ = True
        if self._exits is None:
            raise RuntimeError("Enter the sandbox first: `with Sandbox() as sandbox:`.")
        end = None if skip_waits is True else timezone.now() + (skip_waits or timedelta(0))
        region = settings().region_of(self._using)
        # Once more, in case the test has since overridden NOTIFICATIONS with real providers.
        with self._scripted_settings(), _commit_mode_kept(self._using), closing(Pipeline(region)) as pipeline:
            while True:
                began = timezone.now()
                pipeline.drain()
                self._check()
                # What was due and is still waiting is on hold, and no amount of time would move it.
                stops = [due_at + _STRIDE for due_at in first_due(self._using).values() if due_at > began]
                if end is not None:
                    stops = [*stops, end] if began < end else []
                if not stops:
                    return
                self._skipped += max(min(stops) - timezone.now(), timedelta(0))

    def _check(self) -> None:
        __tracebackhide__ = True
        if self._strict:
            assert_renderable(self._using)

    def _scripted_settings(self) -> override_settings:
        regions = {name: {"DATABASE": region.database} for name, region in settings().regions.items()}
        providers: dict[str, Any] = {
            f"sandbox-{adapter.channel}": {
                "ADAPTER": f"{adapter.__module__}.{adapter.__name__}",
                "OPTIONS": {"script": self._script},
                "REGION": settings().region_of(self._using),
                "LOOKUP_RATE": 1_000_000,
            }
            for adapter in (ScriptedEmail, ScriptedSms)
        }
        ours = {"PROVIDERS": providers, "REGIONS": regions, "BROKER_URL": "memory://", "ALLOW_LIST": None}
        return override_settings(NOTIFICATIONS=getattr(django_settings, "NOTIFICATIONS", {}) | ours)


def drain(*, skip_waits: bool | timedelta = False, using: str = DEFAULT_DB_ALIAS) -> list[Email | Sms]:
    """Send what is waiting in a sandbox of its own, and return the rendered messages."""
    __tracebackhide__ = True
    with Sandbox(using=using) as sandbox:
        sandbox.drain(skip_waits=skip_waits)
    return sandbox.outbox


@contextmanager
def _commit_mode_kept(using: str) -> Iterator[None]:
    """A hand-out turns `synchronous_commit` off until its transaction ends, and here that is the test's."""
    [(mode,)] = fetch(using, "SELECT current_setting('synchronous_commit')", {})
    yield
    fetch(using, "SELECT set_config('synchronous_commit', %(mode)s, true)", {"mode": mode})
