import pytest
from django.core.mail import send_mail
from django.db import connection
from django.test.utils import CaptureQueriesContext

from notifications.api import notify_many
from notifications.models import AuditEntry, Intent, Suppression
from notifications.reports import batches, listings
from notifications.simulator import Fate
from tests.admin.site import link, observe, text_of, url
from tests.shop import count, order_email, order_notice, order_sms, reloaded, standing

WHY = {"reason": "ticket 4411"}


def search(client, query):
    return client.post(url("search"), {"q": query}, follow=True)


def frame_of(response):
    return response.text.partition("<iframe")[2].partition('src="')[2].partition('"')[0]


def test_a_search_answers_with_a_sentence_and_a_next_step_per_channel(support, pipeline):
    order_email(Fate.BAD_ADDRESS.address)
    pipeline("smtp").drain()
    answer = text_of(search(support, "Order #8421"))

    assert "The email failed: the address does not exist.Next: Ask for a working address" in answer
    assert "The SMS was not sent: the recipient had no address for this channel." in answer


def test_an_address_that_is_searched_for_reaches_no_url_or_session(support):
    order_email("ann@example.com")
    response = search(support, "ann@example.com")

    assert "order:8421" in response.text
    assert "ann" not in f"{response.redirect_chain}{dict(support.session)}".replace("auth", "")
    assert "ann@example.com" not in response.text


def test_a_search_says_when_no_event_was_recorded_and_why_a_number_was_unreadable(support):
    assert "No event was recorded" in text_of(search(support, "8421"))
    assert "has no country code" in text_of(search(support, "(415) 555-0123"))


def test_another_tool_can_link_to_an_answer(support):
    order_email()
    assert "is waiting to be sent" in text_of(support.get(url("intent_changelist", q="8421"), follow=True))


def test_private_data_is_shown_only_after_a_reveal_which_is_logged(support, pipeline):
    intent = order_email("ann@example.com")
    pipeline("smtp").drain()
    observe(intent, "550 <ann@example.com> is over quota")
    private = ("ann@example.com", "Harbour at dusk", "over quota")

    assert support.get(url("reveal", intent.pk, **WHY)).status_code == 405
    for hidden in (support.get(url("intent_change", intent.pk)), support.post(url("reveal", intent.pk))):
        assert not [text for text in private if text in hidden.text]
    assert not AuditEntry.objects.exists()

    revealed = support.post(url("reveal", intent.pk), {"reason": "asked by ann@example.com"})
    assert all(text in revealed.text for text in private)
    assert list(AuditEntry.objects.values_list("actor", "action", "intent_id")) == [
        ("support", "reveal", intent.pk)
    ]
    assert "Reveal by support. asked by a***@example.com" in text_of(
        support.get(url("intent_change", intent.pk))
    )


def test_the_frame_opens_only_for_that_person_that_intent_and_a_minute(support, on_call, clock):
    intent, other = order_email(), order_email(number=2)
    frame = frame_of(support.post(url("reveal", intent.pk), WHY))
    response = support.get(frame)

    assert "Harbour at dusk" in response.text
    assert response["Content-Security-Policy"].startswith("sandbox; default-src 'none';")
    assert on_call.get(frame).status_code == 403
    assert support.get(frame.replace(f"/{intent.pk}/", f"/{other.pk}/")).status_code == 403
    assert support.get(url("message_frame", intent.pk)).status_code == 403
    clock(seconds=61)
    assert support.get(frame).status_code == 403


def test_an_sms_is_revealed_as_the_provider_got_it(support, pipeline, simulator):
    intent = order_sms()
    pipeline("twilio").drain()

    assert simulator["twilio"].received[0].text in text_of(support.post(url("reveal", intent.pk), WHY))


def test_mail_from_djangos_backend_is_never_shown_or_redirected(admin_client, settings):
    settings.EMAIL_BACKEND = "notifications.mail.EmailBackend"
    send_mail(
        "Code s3cret", "/reset/s3cret", None, ["ann@example.com"], html_message="<a href=/s3cret>Go</a>"
    )
    intent = Intent.objects.get()
    observe(intent, "554 blocked link /reset/s3cret")

    revealed = admin_client.post(url("reveal", intent.pk), WHY)
    frame = admin_client.get(url("message_frame", intent.pk, ticket=revealed.context["ticket"]))
    exported = admin_client.post(url("export"), {"address": "ann@example.com", **WHY})
    resent = admin_client.post(url("resend", intent.pk), {"address": "eve@example.com", **WHY})

    assert "ann@example.com" in revealed.text
    assert (frame.status_code, exported.status_code) == (404, 200)
    assert not [page for page in (revealed, frame, exported, resent) if "s3cret" in page.text]
    assert count() == 1


def test_a_batch_explains_its_counts_and_each_leads_to_its_intents(support, pipeline, clock):
    fates = [Fate.DELIVERED] * 4 + [Fate.HARD_BOUNCE] * 2 + [Fate.NO_RECEIPT]
    notices = [order_notice(n, email=fate.address.replace("@", f"+{n}@")) for n, fate in enumerate(fates)]
    notify_many(notices, batch="import/814")
    workers = pipeline("resend")
    workers.drain()
    clock(minutes=2)
    workers.drain()
    page = search(support, "import/814")

    assert "14: 7 skipped, 4 delivered, 2 bounced, 1 awaiting a receipt" in text_of(page)
    bounced = support.get(url("batch") + link(page, "2 bounced"))
    assert {intent.event_key for intent in bounced.context["listing"].rows} == {"order:4", "order:5"}


def test_a_batch_too_large_to_count_says_so(support, monkeypatch):
    monkeypatch.setattr(batches, "MOST_COUNTED", 3)
    notify_many([order_notice(1), order_notice(2)], batch="large")

    assert "The batch is larger than this" in support.get(url("batch", id="large")).text


def test_peers_share_the_channel_version_reason_and_window(support, pipeline, clock):
    workers, rejected = pipeline("smtp"), Fate.CONTENT_REJECTED.address
    order_email(rejected, 1)
    workers.drain()
    clock(hours=1)
    intent, peer, _ = order_email(rejected, 2), order_email(rejected, 3), order_email(number=4)
    workers.drain()
    peers = support.get(link(support.get(url("intent_change", intent.pk)), "Show its peers"))

    assert [row.pk for row in peers.context["listing"].rows] == [peer.pk, intent.pk]


@pytest.mark.parametrize("filters", [{}, {"state": "pending"}, {"channel": "sms", "type": "new_order"}])
def test_paging_reaches_every_match_once_without_counting(support, monkeypatch, filters):
    monkeypatch.setattr(listings, "PAGE", 3)
    monkeypatch.setattr(listings, "REACH", 5)
    notify_many(map(order_notice, range(7)))
    seen, before = [], ""
    with CaptureQueriesContext(connection) as queries:
        while before is not None:
            rows, before = support.get(url("intent_changelist", before=before, **filters)).context["listing"]
            seen += rows

    assert not [query for query in queries if "COUNT(" in query["sql"] or "OFFSET 5" in query["sql"]]
    assert seen == list(Intent.objects.filter(**filters).order_by("-pk"))


def test_a_double_click_resends_once_to_the_corrected_address(support, pipeline, simulator):
    intent, workers = order_email(Fate.BAD_ADDRESS.address), pipeline("smtp")
    workers.drain()
    assert "may have arrived" not in support.get(url("resend", intent.pk)).text

    clicks = [
        support.post(url("resend", intent.pk), {"address": " Ann@Example.com", **WHY}) for _ in range(2)
    ]
    workers.drain()
    assert clicks[0].url == clicks[1].url
    assert [received.destination for received in simulator["smtp"].received] == ["Ann@example.com"]


def test_a_resend_of_what_may_have_arrived_has_to_be_confirmed(support, pipeline):
    intent = order_email()
    pipeline("smtp").drain()

    assert "may have arrived" in support.post(url("resend", intent.pk), WHY).text
    assert (
        "has no @" in support.post(url("resend", intent.pk), {"understood": "on", "address": "x", **WHY}).text
    )
    assert count(channel="email") == 1
    support.post(url("resend", intent.pk), {"understood": "on", **WHY})
    assert count(channel="email") == 2


def test_a_suppression_is_added_found_revealed_and_lifted_with_its_history(support, pipeline):
    support.post(url("suppress"), {"address": "Ann@example.com", "kind": "manual", **WHY})
    intent = order_email("ann@example.com")
    pipeline("smtp").drain()
    assert standing(intent) == ("suppressed", "manual")

    history = support.post(url("look_up"), {"q": "ANN@example.com"}, follow=True)
    assert (
        link(support.get(url("intent_change", reloaded(intent).pk)), "See its history")
        == history.redirect_chain[0][0]
    )
    lifted = support.post(link(history, "Lift…"), {"reason": "works again"}, follow=True)
    assert "by support: works again" in text_of(lifted)
    assert "Ann@example.com" in support.post(url("reveal_address", Suppression.objects.get().pk), WHY).text
    assert [entry.action for entry in AuditEntry.objects.order_by("pk")] == [
        "add_suppression",
        "lift_suppression",
        "reveal",
    ]


def test_staff_cannot_lift_a_stop(support):
    support.post(url("suppress"), {"address": "+14155550123", "kind": "stop", **WHY})
    stop = Suppression.objects.get()

    assert "Lift…" not in support.get(url("suppression_change", stop.pk)).text
    assert "Only the recipient can undo" in support.post(url("lift", stop.pk), WHY).text


def test_a_recipient_is_exported_and_then_erased(admin_client):
    intent, person = order_email("ann@example.com"), {"recipient_id": "seller:73", **WHY}
    [exported] = admin_client.post(url("export"), person).json()
    admin_client.post(url("erase"), person)
    assert exported["intents"][0]["destination"] == reloaded(intent).destination == "ann@example.com"

    admin_client.post(url("erase"), {"understood": "on", **person})
    assert standing(intent) == ("cancelled", "erased")
    assert "it has been removed" in admin_client.post(url("reveal", intent.pk), WHY).text
    assert "data was erased" in admin_client.get(url("resend", intent.pk)).text
