"""Whenever and however often a receipt comes, through every adapter."""

from itertools import permutations

from django.utils import timezone

from notifications.models import Intent, Observation, Suppression
from notifications.simulator import Fate
from notifications.simulator.dialects.base import News
from notifications.states import Queue
from tests.shop import heard, reloaded, standing, wait_for


def begin_calls(account, queue):
    """The provider is asked, and its answer waits unrecorded until the next drain."""
    account.workers.dispatcher.sweep(timezone.now())
    account.workers.dispatcher.hand_out(timezone.now())
    account.workers.engines[queue].step()


def test_a_receipt_that_overtakes_the_send_reply_stands(account):
    intent = account.order()
    begin_calls(account, Queue.SEND)
    [received] = wait_for(lambda: account.simulator[account.name].received)
    assert (reloaded(intent).state, reloaded(intent).provider_id) == ("sending", "")
    account.tell(account.receipt(News.DELIVERED))

    assert standing(intent) == ("delivered", "")
    assert received.provider_id in reloaded(intent).provider_id
    assert sorted(heard(intent)) == [("reply", "accepted"), ("webhook", "delivered")]


def test_a_delivery_and_a_bounce_in_any_order_and_repeated_end_as_bounced(account):
    for number, story in enumerate(permutations([News.DELIVERED, News.HARD_BOUNCE])):
        Suppression.objects.update(lifted_at="2020-01-01T00:00Z")
        intent = account.send(number=number)
        receipts = [account.receipt(news) for news in story]
        account.tell(*receipts, receipts[0])

        assert standing(intent) == ("failed", "bad_address")
        assert Observation.objects.filter(intent_id=intent.pk, source="webhook").count() == 2
        assert Suppression.objects.filter(lifted_at=None).count() == 1


def test_polling_is_a_slow_sweep_and_its_stale_answer_loses_to_a_receipt(account, clock):
    intent, record = account.send(Fate.NO_RECEIPT), account.simulator[account.name]
    clock(minutes=40)
    account.workers.drain()
    assert (record.lookups, Intent.objects.filter(state="submitted").count()) == (0, 1)

    clock(minutes=21)
    begin_calls(account, Queue.POLL)
    account.tell(account.receipt(News.DELIVERED))

    assert (standing(intent), reloaded(intent).due_at) == (("delivered", ""), None)
    assert ("poll", "accepted") in heard(intent)
