"""When the reply is lost, the provider may have the message."""

from datetime import timedelta

from django.utils import timezone

from notifications.api import cancel
from notifications.ledger import leases
from notifications.ledger.leases import Line
from notifications.models import Attempt
from notifications.providers.resend import Resend
from notifications.simulator import Fate
from tests.shop import count, heard, order_email, order_sms, reloaded, standing

LOST = Fate.REPLY_LOST_ONCE


def test_with_a_key_the_same_bytes_are_repeated_and_arrive_once(pipeline, simulator, clock):
    intent, workers = order_email(LOST.address), pipeline("resend")
    workers.drain()
    assert standing(intent) == ("unknown", "provider_down")
    assert cancel("order:8421") == 0

    clock(seconds=6)
    workers.drain()
    assert (reloaded(intent).state, reloaded(intent).possible_duplicate) == ("submitted", False)
    assert len(simulator["resend"].received) == len(set(Attempt.objects.values_list("payload_hash"))) == 1


def test_after_the_key_window_a_person_decides(pipeline, simulator, clock):
    intent, workers = order_email(LOST.address), pipeline("resend")
    workers.drain()
    clock(hours=24)
    workers.drain()
    assert (standing(intent), simulator["resend"].requests) == (("review", "key_expired"), 1)


def test_if_the_bytes_would_differ_a_person_decides(pipeline, simulator, clock, monkeypatch):
    intent, workers = order_email(LOST.address), pipeline("resend")
    workers.drain()
    build = Resend.build
    monkeypatch.setattr(Resend, "build", lambda self, message: build(self, message) + b" ")
    clock(seconds=6)
    workers.drain()
    assert (standing(intent), simulator["resend"].requests) == (("review", "payload_changed"), 1)


def test_over_smtp_it_is_sent_once_more_with_the_same_bytes_and_flagged(pipeline, simulator, clock):
    intent, workers = order_email(LOST.address), pipeline("smtp")
    workers.drain()
    clock(seconds=6)
    workers.drain()

    first, second = simulator["smtp"].received
    assert first.payload == second.payload
    assert (reloaded(intent).state, reloaded(intent).possible_duplicate) == ("submitted", True)


def test_a_second_lost_reply_over_smtp_gets_no_third_copy(pipeline, simulator, clock):
    intent, workers = order_email(), pipeline("smtp")
    simulator.set_fault("smtp", "lose-reply")
    for _ in range(4):
        workers.drain()
        clock(minutes=5)
    assert (standing(intent), len(simulator["smtp"].received)) == (("review", "unsettled"), 2)


def test_a_type_may_ask_for_review_instead_of_a_resend(pipeline, simulator, clock, declare):
    declare("payout", on_unknown="review")
    intent, workers = order_email(LOST.address, type="payout"), pipeline("smtp")
    workers.drain()
    clock(seconds=6)
    workers.drain()
    assert (standing(intent), simulator["smtp"].requests) == (("review", "unsettled"), 1)


def test_an_sms_is_found_by_search_and_not_sent_again(pipeline, simulator, clock):
    intent, workers = order_sms(LOST.number), pipeline("twilio")
    workers.drain()
    clock(seconds=6)
    workers.drain()

    [received] = simulator["twilio"].received
    assert [source for source, _ in heard(intent)] == ["reply", "search"]
    assert reloaded(intent).provider_id == received.provider_id


def test_one_message_found_by_search_settles_only_one_of_two_identical_texts(pipeline, simulator, clock):
    workers = pipeline("twilio")
    for number, fault in enumerate(["reset", "lose-reply"]):
        simulator.set_fault("twilio", fault)
        order_sms(number=number)
        workers.drain()
    simulator.set_fault("twilio", None)
    clock(seconds=6)
    workers.drain()

    assert [count(state="delivered"), count(state="unknown")] == [1, 1]


def test_an_empty_search_settles_nothing_until_the_wait_is_over(pipeline, simulator, clock):
    intent, workers = order_sms(), pipeline("twilio")
    simulator.set_fault("twilio", "reset")
    workers.drain()
    simulator.set_fault("twilio", None)
    clock(minutes=14)
    workers.drain()
    assert (reloaded(intent).state, heard(intent)[-1]) == ("unknown", ("search", "no_news"))

    clock(minutes=2)
    workers.drain()
    assert (reloaded(intent).state, reloaded(intent).possible_duplicate) == ("submitted", True)
    assert len(simulator["twilio"].received) == 1


def test_a_lost_hand_out_is_sent_normally_once_its_lease_runs_out(pipeline, clock):
    intent, now = order_email(), timezone.now()
    claims = {Line("send", "email", True): leases.Claim(10, since=intent.starts_at)}
    leases.hand_out("default", claims, now, now + timedelta(seconds=30))
    workers = pipeline("smtp")
    workers.drain()
    assert reloaded(intent).state == "queued"

    clock(seconds=31)
    workers.drain()
    assert (heard(intent), reloaded(intent).possible_duplicate) == ([("reply", "accepted")], False)


def test_repeated_and_stray_queue_messages_send_nothing_more(pipeline, simulator):
    done, waiting = order_email(number=1), order_email(Fate.TEMPORARY_ONCE.address, 2)
    workers = pipeline("smtp")
    workers.drain()
    for queue in ("send", "retry"):
        workers.engines[queue].offer(Line(queue, "email", True), [done.pk, done.pk, waiting.pk, 10**9], False)
    workers.drain()
    assert simulator["smtp"].requests == 2


def test_a_worker_that_wakes_after_its_lease_stops_before_the_final_dot(pipeline, simulator, monkeypatch):
    monkeypatch.setattr("notifications.delivery.calls.Call.still_ours", lambda call: call.origin.attempt > 1)
    intent = order_email()
    pipeline("smtp").drain()

    assert heard(intent) == [("reply", "refused"), ("reply", "accepted")]
    assert (len(simulator["smtp"].received), reloaded(intent).spent) == (1, 1)
