"""What every adapter must do. Subclass `Conformance` as `TestSomething`, set `kind`, and run pytest."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, ClassVar
from unittest import SkipTest

from notifications.conf import ProviderSettings
from notifications.evidence import Evidence
from notifications.exceptions import WebhookRefused
from notifications.messages import Email, Mailbox, Message, Sms
from notifications.providers import adapter_class
from notifications.providers.base import Provider, WebhookRequest
from notifications.simulator import Answer, Fate, Simulator
from notifications.simulator.dialects.base import Webhook
from notifications.simulator.site import Kind
from notifications.states import Cause, Channel, Outcome

ACCOUNT = "tested"
WEBHOOK_URL = "http://127.0.0.1/webhooks/tested/"
PRIVATE_TEXT = "Your locker code is swordfish"
SUPPRESSING = (Cause.BAD_ADDRESS, Cause.OPTED_OUT)


def as_request(webhook: Webhook) -> WebhookRequest:
    headers = {name.lower(): value for name, value in webhook.headers.items()}
    return WebhookRequest(webhook.url, headers, webhook.body, datetime.now(UTC))


@dataclass
class Rig:
    """An adapter and its simulated account."""

    provider: Provider[Any]
    simulator: Simulator

    def message(self, fate: Fate = Fate.DELIVERED) -> Message:
        reference = secrets.token_hex(12)
        if self.provider.channel is Channel.SMS:
            return Sms(reference, fate.number, "en", "", PRIVATE_TEXT)
        sender, to = Mailbox("orders@example.com", "Shop"), (Mailbox(fate.address, "Ann"),)
        html = f"<p>{PRIVATE_TEXT}</p>"
        return Email(
            reference, fate.address, "en", sender, to, "Order", PRIVATE_TEXT, html, datetime.now(UTC)
        )

    async def send(self, message: Message, *, ours: bool = True) -> Evidence:
        evidence = await self.provider.send(message, self.provider.build(message), lambda: ours)
        assert evidence.outcome in (Outcome.ACCEPTED, Outcome.REFUSED, Outcome.UNKNOWN)
        for private in (message.destination.lstrip("+"), PRIVATE_TEXT):
            assert private not in repr(evidence), "only `detail` may hold an address or the text"
        return evidence

    async def send_during(self, fault: Answer) -> Evidence:
        self.simulator.set_fault(ACCOUNT, fault)
        return await self.send(self.message())

    @property
    def taken(self) -> list[str]:
        return [message.destination for message in self.simulator[ACCOUNT].received]


def _case(
    check: Callable[[Rig], Awaitable[None]], needs: Callable[[Provider[Any]], object], timeout: float
) -> Callable[["Conformance"], None]:
    def test(self: "Conformance") -> None:
        async def run(rig: Rig) -> None:
            try:
                await asyncio.wait_for(check(rig), timeout + 20)
            finally:
                await rig.provider.close()

        with Simulator({ACCOUNT: self.kind}) as simulator:
            entry = simulator.provider(ACCOUNT, TIMEOUT=timeout, WEBHOOK_URL=WEBHOOK_URL)
            provider = self.make_provider(ProviderSettings.model_validate(entry))
            if not needs(provider):
                raise SkipTest("The adapter does not claim this.")
            asyncio.run(run(Rig(provider, simulator)))

    return test


def case(
    needs: Callable[[Provider[Any]], object] = lambda provider: True, timeout: float = 10
) -> Callable[[Callable[[Rig], Awaitable[None]]], Callable[["Conformance"], None]]:
    """Make a test method of a coroutine that takes a `Rig`."""
    return lambda check: _case(check, needs, timeout)


class Conformance:
    kind: ClassVar[Kind]  # one of the simulator's kinds, or a `Dialect` of your own

    def make_provider(self, account: ProviderSettings) -> Provider[Any]:
        return adapter_class(account)(
            timeout=account.timeout, webhook_url=account.webhook_url, **account.options
        )

    @case()
    @staticmethod
    async def test_a_message_is_accepted_and_builds_to_the_same_bytes(rig: Rig) -> None:
        message = rig.message()
        assert rig.provider.build(message) == rig.provider.build(replace(message))
        assert (await rig.send(message)).outcome is Outcome.ACCEPTED
        assert rig.taken == [message.destination]

    @case()
    @staticmethod
    async def test_a_rate_limit_is_a_refusal(rig: Rig) -> None:
        evidence = await rig.send_during(Answer.RATE_LIMIT)
        assert (evidence.outcome, evidence.cause) == (Outcome.REFUSED, Cause.RATE_LIMITED)

    @case()
    @staticmethod
    async def test_a_server_error_blames_the_provider_and_is_not_repeated(rig: Rig) -> None:
        evidence = await rig.send_during(Answer.SERVER_ERROR)
        assert (evidence.cause, rig.simulator[ACCOUNT].requests) == (Cause.PROVIDER_DOWN, 1)

    @case()
    @staticmethod
    async def test_a_refused_connection_is_definitely_not_sent(rig: Rig) -> None:
        evidence = await rig.send_during(Answer.DOWN)
        assert (evidence.outcome, evidence.cause) == (Outcome.REFUSED, Cause.PROVIDER_DOWN)

    @case(timeout=0.5)
    @staticmethod
    async def test_a_timeout_after_acceptance_is_unknown(rig: Rig) -> None:
        assert (await rig.send_during(Answer.HANG)).outcome is Outcome.UNKNOWN

    @case()
    @staticmethod
    async def test_a_reply_lost_on_a_reused_connection_is_unknown_and_not_resent(rig: Rig) -> None:
        await rig.send(rig.message())
        assert (await rig.send_during(Answer.LOSE_REPLY)).outcome is Outcome.UNKNOWN
        assert rig.simulator[ACCOUNT].requests == 2

    @case()
    @staticmethod
    async def test_an_unparseable_success_is_unknown(rig: Rig) -> None:
        assert (await rig.send_during(Answer.RUBBISH)).outcome is Outcome.UNKNOWN

    @case()
    @staticmethod
    async def test_our_own_faults_are_not_the_recipients(rig: Rig) -> None:
        assert (await rig.send_during(Answer.ACCOUNT_REFUSED)).cause is Cause.ACCOUNT
        assert (await rig.send_during(Answer.CONTENT_REJECTED)).cause is Cause.REJECTED

    @case()
    @staticmethod
    async def test_nothing_is_sent_once_the_lease_is_lost(rig: Rig) -> None:
        evidence = await rig.send(rig.message(), ours=False)
        assert (evidence.outcome, evidence.cause, rig.taken) == (Outcome.REFUSED, Cause.TOO_LATE, [])

    @case(lambda provider: provider.capabilities.lookup)
    @staticmethod
    async def test_unfamiliar_replies_suppress_nobody_and_leak_nothing(rig: Rig) -> None:
        message = rig.message()
        quoted = f"{message.destination} {PRIVATE_TEXT}"
        reply = dict.fromkeys(
            ("code", "name", "message", "status", "ErrorCode", "__type"), message.destination
        )
        rig.simulator.set_reply(ACCOUNT, 400, reply | {"errors": [reply], "Message": quoted})
        assert (await rig.send(message)).cause not in SUPPRESSING
        rig.simulator.set_reply(ACCOUNT, 200, {"status": "teleported", "last_event": "teleported"})
        assert (await rig.provider.lookup("some-id")).outcome is Outcome.NO_NEWS

    @case(lambda provider: provider.capabilities.lookup)
    @staticmethod
    async def test_lookups_follow_a_message_and_a_failed_one_is_no_news(rig: Rig) -> None:
        slow = (await rig.send(rig.message(Fate.SLOW_RECEIPT))).provider_id
        assert (await rig.provider.lookup(slow)).outcome is Outcome.ACCEPTED
        assert (await rig.provider.lookup(slow)).outcome is Outcome.DELIVERED
        full = await rig.provider.lookup((await rig.send(rig.message(Fate.MAILBOX_FULL))).provider_id)
        assert (full.outcome, full.cause in SUPPRESSING) == (Outcome.BOUNCED, False)
        for fault in (Answer.SERVER_ERROR, Answer.RATE_LIMIT, Answer.RUBBISH, Answer.RESET, Answer.DOWN):
            rig.simulator.set_fault(ACCOUNT, fault)
            assert (await rig.provider.lookup(slow)).outcome is Outcome.NO_NEWS

    @case(lambda provider: provider.capabilities.key_window)
    @staticmethod
    async def test_a_repeat_with_the_key_sends_nothing_more(rig: Rig) -> None:
        message = rig.message(Fate.REPLY_LOST_ONCE)
        assert (await rig.send(message)).outcome is Outcome.UNKNOWN
        assert (await rig.send(message)).outcome is Outcome.ACCEPTED
        changed = await rig.send(replace(rig.message(), reference=message.reference))
        assert (changed.outcome, changed.cause) == (Outcome.UNKNOWN, Cause.KEY_CONFLICT)
        assert rig.taken == [message.destination]

    @case(lambda provider: provider.capabilities.search)
    @staticmethod
    async def test_a_search_finds_the_message_whose_reply_was_lost(rig: Rig) -> None:
        message, since = rig.message(Fate.REPLY_LOST_ONCE), datetime.now(UTC)
        assert [one.outcome for one in await rig.provider.search(message, since)] == [Outcome.NO_NEWS]
        await rig.send(message)
        [found] = await rig.provider.search(message, since)
        assert found.outcome in (Outcome.ACCEPTED, Outcome.DELIVERED)
        assert found.provider_id

    @case(lambda provider: provider.capabilities.webhooks)
    @staticmethod
    async def test_a_webhook_names_its_message_and_needs_its_proof(rig: Rig) -> None:
        message = rig.message(Fate.HARD_BOUNCE)
        sent = await rig.send(message)
        request = as_request(rig.simulator.receipts(ACCOUNT, WEBHOOK_URL)[0])
        [told] = rig.provider.read_webhook(request)
        assert isinstance(told, Evidence)
        assert (told.outcome, told.cause) == (Outcome.BOUNCED, Cause.BAD_ADDRESS)
        assert (told.provider_id, told.reference) == (sent.provider_id, message.reference)
        assert told.event_id
        assert rig.provider.read_webhook(request) == [told]
        try:
            rig.provider.read_webhook(replace(request, headers={}, body=b"{}"))
        except WebhookRefused:
            return
        raise AssertionError("a webhook without proof was believed")
