import time
from itertools import count as counter

import pytest
from django.utils import timezone

from notifications.api import notify, notify_many
from notifications.delivery.stalls import trip_stalled
from notifications.evidence import Evidence
from notifications.ledger.receipts import store
from notifications.models import Attempt, Intent, ProviderHealth
from notifications.simulator import Fate
from notifications.states import Outcome, Queue
from tests.shop import ORDER, count, order_email, order_notice, order_sms, reloaded, seller, wait_for

numbers = counter()


def orders(how_many, fate=Fate.DELIVERED):
    """Each to an address of its own."""
    batch = [next(numbers) for _ in range(how_many)]
    return notify_many(order_notice(n, email=fate.address.replace("@", f"+{n}@")) for n in batch)


def tripped():
    return dict(ProviderHealth.objects.exclude(tripped_at=None).values_list("name", "cause"))


def tried(intent):
    return list(
        Attempt.objects.filter(intent_id=intent.pk).order_by("number").values_list("provider", flat=True)
    )


def test_traffic_moves_away_on_errors_is_probed_and_drifts_back(pipeline, simulator, clock):
    workers = pipeline("resend", "backup")
    simulator.set_fault("resend", "down")
    orders(60)
    workers.drain()
    clock(seconds=30)
    workers.drain()
    assert (tripped(), len(simulator["backup"].received)) == ({"resend": "provider_down"}, 60)

    simulator.set_fault("resend", None)
    orders(1)
    workers.drain()
    assert (tripped(), len(simulator["resend"].received)) == ({}, 1)
    orders(30)
    workers.drain()
    assert 1 < len(simulator["resend"].received) < 15

    clock(seconds=21)
    orders(30)
    before = len(simulator["backup"].received)
    workers.drain()
    assert (len(simulator["backup"].received), count(channel="email", submitted_at=None)) == (before, 0)


@pytest.mark.parametrize("fault", ["down", "account-refused"])
def test_in_a_quiet_shop_the_first_retry_goes_to_the_backup(pipeline, simulator, clock, fault):
    simulator.set_fault("resend", fault)
    intent, workers = order_email(), pipeline("resend", "backup")
    workers.drain()
    clock(seconds=6)
    workers.drain()

    assert (tried(intent), reloaded(intent).state) == (["resend", "backup"], "submitted")


@pytest.mark.parametrize(("fault", "cause"), [("down", "provider_down"), ("account-refused", "account")])
def test_with_no_healthy_provider_the_backlog_waits_unspent_and_on_call_is_told(
    pipeline, simulator, clock, caplog, fault, cause
):
    simulator.set_fault("resend", fault)
    orders(40)
    workers = pipeline("resend", CONCURRENCY=14)
    workers.drain(patience=0.1)

    assert tripped() == {"resend": cause}
    assert count(channel="email", attempts=0) >= 25
    assert count(state="failed") == 0
    assert ("ERROR", "provider.tripped") in [(line.levelname, line.event) for line in caplog.records]

    simulator.set_fault("resend", None)
    clock(seconds=3)
    workers.drain(patience=0.1)
    clock(seconds=21)
    workers.drain()
    assert (tripped(), len(simulator["resend"].received)) == ({}, 40)


def test_one_message_with_a_bad_sender_holds_nobody_else(pipeline, clock, caplog):
    bad, workers = order_email(Fate.ACCOUNT_REFUSED.address), pipeline("resend")
    for _ in range(8):
        workers.drain()
        clock(minutes=6)

    assert (reloaded(bad).attempts, tripped()) == (8, {})
    assert "provider.account_refused" in caplog.text


def test_a_whole_type_with_an_unverified_sender_holds_nobody_else(pipeline, declare):
    declare("stray", sender="stray@example.org")
    for number in range(20):
        to = seller(number, email=Fate.ACCOUNT_REFUSED.address)
        notify("stray", event=f"order:{number}", to=to, context=ORDER)
    good = order_email()
    pipeline("resend").drain(patience=0.1)

    assert (reloaded(good).state, count(state="retrying", spent=0), tripped()) == ("submitted", 20, {})


def test_an_unknown_stays_with_its_provider_even_after_a_rate_limit(pipeline, simulator, clock):
    intent, workers = order_email(Fate.REPLY_LOST_ONCE.address), pipeline("resend", "backup")
    for fault in (None, "rate-limit", "down"):
        simulator.set_fault("resend", fault)
        workers.drain()
        assert reloaded(intent).state == "unknown"
        clock(minutes=5)
    simulator.set_fault("resend", None)
    workers.drain()

    assert (tried(intent), reloaded(intent).state) == (["resend"] * 4, "submitted")
    assert (len(simulator["resend"].received), simulator["backup"].requests) == (1, 0)


def test_a_hanging_email_provider_delays_no_sms_and_is_then_left(pipeline, simulator):
    simulator.set_fault("resend", "hang")
    workers = pipeline("resend", "backup", "twilio", TIMEOUT=1.5, CONCURRENCY=12)
    orders(20)
    text = order_sms()
    workers.dispatcher.sweep(timezone.now())
    workers.dispatcher.hand_out(timezone.now())
    wait_for(lambda: workers.engines[Queue.SEND].step() is None or reloaded(text).state == "submitted")
    assert count(channel="email", state="sending") == count(channel="email", attempts=1) == 5

    workers.drain()
    assert tripped() == {"resend": "provider_down"}
    assert count(state="unknown") + len(simulator["backup"].received) == 20
    assert len(simulator["backup"].received) >= 10


def wait_and_judge(workers, clock, minutes, *, polling=True):
    for _ in range(minutes // 5):
        trip_stalled("default", timezone.now())
        clock(minutes=5)
        if polling:
            workers.drain()
    trip_stalled("default", timezone.now())


def stall(workers, recipients=10):
    orders(recipients, Fate.NO_RECEIPT)
    workers.drain()
    trip_stalled("default", timezone.now())
    orders(1, Fate.NO_RECEIPT)
    workers.drain()


def test_a_provider_that_confirms_nothing_is_left_until_it_confirms_a_probe(pipeline, clock):
    workers = pipeline("resend", "backup")
    stall(workers)
    wait_and_judge(workers, clock, 30)
    assert tripped() == {"resend": "stalled"}

    orders(5, Fate.NO_RECEIPT)
    workers.drain()
    wait_and_judge(workers, clock, 5)
    assert (count(provider="backup") >= 4, tripped()) == (True, {"resend": "stalled"})

    probe = orders(1)[0]
    workers.drain()
    wait_and_judge(workers, clock, 5)
    assert (tried(probe), tripped()) == (["resend"], {})


@pytest.mark.parametrize(
    ("accounts", "recipients", "polling"),
    [(["resend"], 10, True), (["resend", "backup"], 2, True), (["resend", "backup"], 10, False)],
    ids=["no other provider", "few recipients", "no polling"],
)
def test_silence_alone_is_no_stall(pipeline, clock, accounts, recipients, polling):
    workers = pipeline(*accounts)
    for number in range(15):
        order_email(Fate.NO_RECEIPT.address, 9000 + number)
    stall(workers, recipients)
    wait_and_judge(workers, clock, 30, polling=polling)

    assert tripped() == {}


def test_webhooks_that_stop_are_a_stall_and_a_stalled_provider_is_the_last_resort(pipeline, clock):
    first, workers = order_email(), pipeline("resend", "backup", WEBHOOK_URL="https://a.example")
    workers.drain()
    store("default", "resend", [Evidence(Outcome.DELIVERED, reference=first.token)], timezone.now())
    stall(workers)
    wait_and_judge(workers, clock, 15)
    assert tripped() == {"resend": "stalled"}

    orders(5)
    pipeline("resend").drain()
    assert count(provider="resend", state="submitted") == 16


@pytest.mark.parametrize("seconds", [2, pytest.param(60, marks=pytest.mark.full)])
def test_with_the_primary_down_under_load_everything_is_submitted_and_nothing_twice(
    workers, simulator, seconds
):
    def keep_ordering(until):
        while not until():
            orders(10)
            time.sleep(0.1)

    primary, backup = simulator["resend"], simulator["backup"]
    workers(PROVIDERS=simulator.providers("resend", "backup"))
    orders(10)
    wait_for(lambda: primary.received)
    simulator.set_fault("resend", "down")
    back_at = time.monotonic() + seconds
    keep_ordering(until=lambda: time.monotonic() > back_at)
    wait_for(lambda: backup.received)
    simulator.set_fault("resend", None)
    keep_ordering(until=lambda: not tripped() or time.monotonic() > back_at + 60)
    emails = Intent.objects.filter(channel="email")
    wait_for(lambda: not emails.filter(submitted_at=None).exists(), timeout=60 + 6 * seconds)

    received = [message.destination for message in primary.received + backup.received]
    assert sorted(received) == sorted(emails.values_list("destination", flat=True))
    assert tripped() == {}
