import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from django.core.mail import EmailMessage
from django.core.management import CommandError
from django.db import connection, connections, transaction
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from notifications.api import Notice, Recipient, notify, notify_many, record_consent, set_preference
from notifications.api import privacy as api
from notifications.evidence import Evidence
from notifications.ledger import erasure, people, receipts, suppressions
from notifications.ledger.audit import Staff, audit
from notifications.ledger.sql import fetch
from notifications.mail import EmailBackend
from notifications.models import AuditEntry, BulkAction, Consent, Hold, Intent, Observation, Rollout
from notifications.operations.erasure import erase_recipient
from notifications.operations.exporting import export_recipient
from notifications.policy.mentions import Mentions
from notifications.simulator import Fate
from notifications.states import Cause, Outcome, SuppressionReason
from tests.commands import command
from tests.privacy.traces import STAFF, dump, traces, webhook
from tests.shop import ORDER, count, order_email, order_notice, reloaded, standing, wait_for

ZOE = Recipient("seller:zq7", email="Zoe.Quill@example.com", phone="+14155550188", name="Zoë Quillfeather")
PLANTED = ("quill", "seller:zq7", "555-0188", "5550188", "moonlit heron")
CONTEXT = ORDER | {"seller_name": ZOE.name, "listing_title": "Moonlit heron"}

pytestmark = pytest.mark.django_db


def order_for(to=ZOE, number=1):
    return notify("new_order", event=f"order:{number}", to=to, context=CONTEXT)


def suppress(address, evidence="imported"):
    row = suppressions.NewSuppression("email", address, SuppressionReason.BOUNCE, evidence, timezone.now())
    suppressions.suppress("default", [row], actor="test", now=timezone.now())


def quote_her_everywhere(intent):
    now, quote = timezone.now(), "ZOË QUILLFEATHER (zoe.quill@example.com, (415) 555-0188) rang."
    webhook(intent, f'{{"to": "{ZOE.email}"}}', status=f"250 <{ZOE.email}> ok")
    unmatched = Evidence(Outcome.DELIVERED, detail="To=%2B14155550188&Body=Moonlit heron", provider_id="x")
    receipts.store("default", "twilio", [unmatched], now)
    set_preference(ZOE, "seller_tips", "email", wanted=False)
    suppress(ZOE.email, quote)
    suppress("colleague@example.com", quote)
    audit("default", Staff("sam", "she wants the Moonlit heron mail"), "resend", intent_id=intent.pk)
    audit("default", Staff("sam", quote), "pause", cohort=[ZOE.id, "seller:2"])
    Hold.objects.create(cohort=[ZOE.id], reason=quote, created_at=now)
    Rollout.objects.create(type="new_order", declared_version=1, active_version=1, cohort=[ZOE.id])
    BulkAction.objects.create(
        action="cancel",
        selection={"recipient": ZOE.id},
        reason=quote,
        created_at=now,
        total=0,
        last_id=0,
        cursor=0,
    )
    notify("seller_welcome", event=f"signup:{ZOE.id}", to=ZOE, context={"seller_name": ZOE.name})


@pytest.mark.parametrize(
    "who", [{"recipient_id": ZOE.id}, {"address": " zoe.quill@EXAMPLE.com"}, {"address": ZOE.phone}]
)
def test_nothing_of_her_is_left_and_her_suppression_survives_a_new_secret_key(
    pipeline, simulator, settings, who
):
    record_consent(ZOE, "sms", source="form signed by Zoë Quillfeather")
    email, _ = order_for()
    other = order_email(number=2)
    workers = pipeline("smtp", "twilio")
    workers.drain()
    quote_her_everywhere(email)
    assert all(traces(dump(), word) for word in PLANTED)

    done = erase_recipient("default", Staff("dpo", f"{ZOE.email} asked"), **who)

    assert traces(dump(), *PLANTED) == []
    assert (done.intents, done.cancelled, done.consents, done.suppressions) == (3, 1, 1, 1)
    assert AuditEntry.objects.get(action="erase").reason == "[erased] asked"
    assert (reloaded(other).destination, reloaded(other).recipient_id) == ("ann@example.com", "seller:73")
    assert not Consent.objects.filter(withdrawn_at=None).exists()

    settings.SECRET_KEY = "another"
    assert not any(intent.created for intent in order_for())
    assert traces(dump(), *PLANTED) == []
    again, text = order_for(number=3)
    newcomer = order_email(number=4)
    workers.drain()
    assert (standing(again), standing(text)) == (("suppressed", "bounce"), ("skipped", "no_consent"))
    assert standing(newcomer) == ("submitted", ""), "the hold on her alone must not widen to everyone"


def test_what_is_unsent_is_cancelled_and_never_goes_out(pipeline, simulator):
    waiting, _ = order_for()
    in_review, _ = notify("new_order", event="order:2", to=ZOE, context={})
    erase_recipient("default", STAFF, recipient_id=ZOE.id)
    pipeline("smtp").drain()

    assert standing(waiting) == standing(in_review) == ("cancelled", "erased")
    assert simulator["smtp"].requests == 0


@pytest.mark.parametrize("account", ["smtp", "resend"])
def test_a_message_in_doubt_is_neither_repeated_nor_called_unsent(pipeline, simulator, clock, account):
    intent, workers = order_email(Fate.REPLY_LOST_ONCE.address), pipeline(account)
    workers.drain()
    assert erase_recipient("default", STAFF, recipient_id="seller:73").cancelled == 0
    for _ in range(3):
        clock(minutes=20)
        workers.drain()

    assert standing(intent) == ("review", "unsettled")
    assert simulator[account].requests == 1


@pytest.mark.parametrize(
    ("fate", "state"), [(Fate.BAD_ADDRESS, "failed"), (Fate.TEMPORARY_ONCE, "cancelled")]
)
def test_the_reply_to_a_send_in_flight_does_not_bring_the_address_back(
    pipeline, simulator, clock, fate, state
):
    intent, workers = order_email(fate.address), pipeline("smtp")
    workers.dispatcher.sweep(timezone.now())
    workers.dispatcher.hand_out(timezone.now())
    workers.engines["send"].refresh()
    workers.engines["send"].step()
    assert reloaded(intent).state == "sending"

    erase_recipient("default", STAFF, recipient_id="seller:73")
    workers.drain()
    clock(minutes=1)
    workers.drain()

    assert (reloaded(intent).state, simulator["smtp"].requests) == (state, 1)
    assert list(Observation.objects.values_list("detail", flat=True)) == [""]
    assert traces(dump(), fate.address) == []


def test_a_late_bounce_suppresses_the_address_without_storing_it(pipeline):
    email, _ = order_for()
    pipeline("smtp").drain()
    api.erase_recipient(ZOE)
    webhook(email, f"550 {ZOE.email} unknown", Outcome.BOUNCED, cause=Cause.BAD_ADDRESS)

    assert standing(email) == ("failed", "bad_address")
    assert suppressions.in_force_for("default", ZOE.email, timezone.now()).exists()
    assert traces(dump(), *PLANTED) == []


@pytest.mark.django_db(transaction=True)
def test_a_webhook_that_waits_behind_the_erasure_does_not_bring_the_address_back(pipeline):
    email, _ = order_for()
    pipeline("smtp").drain()

    def deliver():
        try:
            webhook(email, ZOE.email)
        finally:
            connections.close_all()

    with ThreadPoolExecutor() as pool:
        with transaction.atomic():
            api.erase_recipient(ZOE)
            delivered = pool.submit(deliver)
            wait_for(lambda: fetch("default", "SELECT 1 FROM pg_locks WHERE NOT granted", {}))
        delivered.result()

    assert reloaded(email).state == "delivered"
    assert traces(dump(), *PLANTED) == []


def test_other_recipients_still_get_a_shared_mail_and_it_no_longer_names_her(pipeline, simulator):
    order_for()
    to = [f"{ZOE.name} <{ZOE.email}>", "Bo <bo@example.com>"]
    EmailBackend().send_messages([EmailMessage("Minutes", f"Dear {ZOE.name} and Bo", to=to[:1], cc=to[1:])])
    exported = export_recipient("default", STAFF, recipient_id=ZOE.id)["intents"][-1]
    assert (exported["type"], exported["context"]) == ("django_mail", "[withheld]")

    erase_recipient("default", STAFF, recipient_id=ZOE.id)
    pipeline("smtp").drain()

    [received] = simulator["smtp"].received
    assert received.destination == "bo@example.com"
    assert b"Dear [erased] and Bo" in received.payload
    assert traces(dump() + received.payload.decode(), *PLANTED) == []


@pytest.mark.parametrize("name", ["order", "checkout form"])
def test_a_name_that_is_also_a_word_costs_nobody_else_their_keys_or_consent_evidence(name):
    order_for(replace(ZOE, name=name), 8421)
    other = order_email(number=8421)
    record_consent(Recipient("seller:73", phone="+14155550123"), source="checkout form")

    erase_recipient("default", STAFF, recipient_id=ZOE.id)

    assert (reloaded(other).event_key, Consent.objects.get().source) == ("order:8421", "checkout form")


def test_an_id_spares_whoever_shares_the_mailbox_and_names_them():
    order_for()
    partner, _ = order_for(Recipient("seller:2", email=ZOE.email), 2)

    assert [
        item["recipient_id"] for item in export_recipient("default", STAFF, recipient_id=ZOE.id)["intents"]
    ] == [ZOE.id] * 2
    assert "remain: seller:2." in command("erase", ZOE.id, "--reason", "asked")
    assert standing(partner) == ("pending", "")


def test_a_shared_address_goes_from_every_id_and_takes_no_other_address_with_it():
    email, text = order_for()
    partner, _ = order_for(Recipient("seller:2", email=ZOE.email), 2)

    assert erase_recipient("default", STAFF, address=ZOE.email).others == ("seller:2", ZOE.id)
    assert [reloaded(intent).destination for intent in (email, partner, text)] == ["", "", ZOE.phone]


@pytest.mark.django_db(transaction=True)
def test_an_erasure_that_was_cut_short_is_finished_by_running_it_again(monkeypatch):
    notify_many(Notice("new_order", event=f"order:{n}", to=ZOE, context=CONTEXT) for n in range(6))
    monkeypatch.setattr(people, "GROUP", 5)
    person = people.identify("default", ZOE.id, [])
    erase = erasure.erase_intents

    def fail_on_the_second_group(using, ids, *rest):
        if count(erased_at__isnull=False):
            raise KeyboardInterrupt
        erase(using, ids, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(erasure, "erase_intents", fail_on_the_second_group)
        with pytest.raises(KeyboardInterrupt):
            erase_recipient("default", STAFF, recipient_id=ZOE.id)
    assert person.intents().count() == 7

    assert erase_recipient("default", STAFF, recipient_id=ZOE.id).intents == 7
    assert traces(dump(), *PLANTED) == []


def test_a_mistyped_address_goes_too_and_rolls_back_with_the_hosts_transaction():
    mistyped = replace(ZOE, email="zoe.quill@@example.com")
    order_for(mistyped)
    with transaction.atomic():
        api.erase_recipient(mistyped)
        assert traces(dump(), *PLANTED) == []
        transaction.set_rollback(True)

    assert traces(dump(), mistyped.email)


def test_the_export_is_json_with_her_records_and_nobody_elses(pipeline):
    record_consent(ZOE, "sms", source="form")
    email, _ = order_for()
    notify_many([order_notice(5)])
    pipeline("smtp", "twilio").drain()
    webhook(email, "raw words")
    suppress(ZOE.email)

    [export] = json.loads(command("export", ZOE.email, "--reason", "asked", "--by", "dpo"))

    assert export == json.loads(json.dumps(api.export_recipient(ZOE)))
    first, second = export["intents"]
    assert (first["event_key"], first["destination"], second["destination"]) == (
        "order:1",
        ZOE.email,
        ZOE.phone,
    )
    assert first["context"]["listing_title"] == "Moonlit heron"
    assert (len(first["attempts"]), first["observations"][-1]["detail"]) == (1, "raw words")
    assert (export["consents"][0]["source"], export["suppressions"][0]["reason"]) == ("form", "bounce")
    assert "seller5" not in json.dumps(export)
    assert sorted(AuditEntry.objects.filter(action="export").values_list("actor", flat=True)) == [
        "dpo",
        "recipient",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--reason", "x"], "Give a recipient id or an address"),
        (["", "--reason", "x"], "Give a recipient id or an address"),
        ([ZOE.id], "Give a reason"),
        (["--address", "nonsense", "--reason", "x"], "neither an email address"),
        ([ZOE.id, "--recipient", "seller:2", "--reason", "x"], "one recipient id at a time"),
    ],
)
def test_an_unclear_request_is_refused_and_erases_nothing(arguments, message):
    order_for()
    with pytest.raises(CommandError, match=message):
        command("erase", *arguments)
    assert not Intent.objects.filter(erased_at__isnull=False).exists()


def test_erasing_a_stranger_says_that_nothing_was_found():
    assert "found no intent" in command("erase", "seller:404", "--reason", "asked")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("ring +1 415-555-0188 or (415) 555 0188.", "ring [erased] or [erased]."),
        ("Ann's planned annual order", "[erased]'s planned annual order"),
        ("seller:7, not seller:73", "[erased], not seller:73"),
        ("<ANN@example.com>, not joann@example.com", "<[erased]>, not joann@example.com"),
    ],
)
def test_a_person_is_struck_from_notes_however_written_and_her_neighbours_are_not(text, left):
    assert Mentions("seller:7", ["ann@example.com", "+14155550188"], ["Ann"]).struck_from_prose(text) == left


@given(name=st.text(st.characters(exclude_categories=["C"]), min_size=3, max_size=12))
def test_postgresql_finds_any_name_in_text_and_in_json(name):
    sieve, note = Mentions(None, [], [name]).prose_sieve, f"about {name} again"
    with connection.cursor() as cursor:
        cursor.execute("SELECT %s ~* %s, to_jsonb(%s::text)::text ~* %s", [note, sieve, note, sieve])
        assert cursor.fetchone() == (True, True)
