import json
import logging
from io import BytesIO

import pytest
from django.db import OperationalError, connection, connections

from notifications.http.webhooks import MAX_BODY_BYTES, webhook, webhook_problems
from notifications.ledger import receipts
from notifications.models import Receipt, Suppression
from notifications.providers.resend import Resend
from notifications.simulator import Fate
from notifications.simulator.dialects.base import News
from tests.providers.accounts import EMAIL_APIS
from tests.providers.test_webhook_reading import WITHOUT_SECRET
from tests.shop import heard, reloaded, standing
from tests.webhooks.accounts import post, public_url


def only(*names):
    return pytest.mark.parametrize("account", names, indirect=True)


def test_a_receipt_is_stored_before_the_answer_and_applied_after_it(account, settings, caplog):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.contrib.auth.middleware.LoginRequiredMiddleware"]
    caplog.set_level(logging.INFO, logger="notifications")
    intent = account.send(Fate.HARD_BOUNCE)

    assert post(account.name, account.receipt(News.HARD_BOUNCE)).status_code == 200
    assert (Receipt.objects.count(), reloaded(intent).state) == (1, "submitted")
    account.workers.drain()
    assert (Receipt.objects.count(), standing(intent)) == (0, ("failed", "bad_address"))
    assert Suppression.objects.get().address == intent.destination
    assert "intent.failed" in caplog.text
    assert intent.destination not in caplog.text


def test_without_a_secret_a_genuine_receipt_is_refused_and_the_check_says_so(account, configure):
    account.send()
    assert list(webhook_problems()) == []
    entry = account.simulator.provider(account.name, WEBHOOK_URL=account.url)
    entry["OPTIONS"] |= WITHOUT_SECRET[account.name]
    configure(PROVIDERS={account.name: entry})

    assert post(account.name, account.receipt(News.DELIVERED)).status_code == 401
    assert not Receipt.objects.exists()
    assert "no secret" in next(webhook_problems())


def test_an_unsigned_request_gets_a_challenge_and_never_a_status_that_stops_retries(account):
    genuine = account.dialect.sign({}, "id", account.url)
    response = post(account.name, genuine._replace(headers={"Content-Type": "text/plain"}, body=b"{}"))

    assert (response.status_code, response["WWW-Authenticate"]) == (401, 'Basic realm="webhooks"')
    assert not Receipt.objects.exists()


@only("twilio")
def test_twilio_cannot_be_pointed_at_another_message_by_its_query_string(account):
    other = account.send(number=1)
    account.send(number=2)
    genuine = account.receipt(News.DELIVERED)

    assert post("twilio", genuine._replace(url=f"{account.url}?reference={other.token}")).status_code == 401


@only("mailgun")
def test_a_mailgun_signature_is_good_for_one_story_only(account):
    intent = account.send()
    genuine = account.receipt(News.DELIVERED)
    story = json.loads(account.receipt(News.HARD_BOUNCE).body)["event-data"]
    account.tell(genuine, genuine._replace(body=json.dumps(json.loads(genuine.body) | {"event-data": story})))

    assert standing(intent) == ("delivered", "")
    assert not Suppression.objects.exists()


@only(*EMAIL_APIS, "telnyx")
def test_no_verified_body_gives_a_server_error(account):
    odd = [None, 7, "x", [], {}, [None], {"data": None, "event": "\0", "type": {"a": []}, "timestamp": 1e300}]
    answers = {
        post(account.name, account.dialect.sign(one, repr(one), account.url)).status_code for one in odd
    }
    account.workers.drain()

    assert 200 in answers <= {200, 400}
    assert not Receipt.objects.exists()


@only("sendgrid")
def test_one_event_in_place_of_a_list_and_with_null_fields_is_applied(account):
    intent = account.send()
    event = {"event": "delivered", "reference": intent.token, "sg_message_id": None, "reason": "a\0b"}
    account.tell(account.dialect.sign(event, "id", account.url))

    assert standing(intent) == ("delivered", "")


@only("postmark")
def test_only_a_post_of_bounded_size_to_a_known_account_is_read(account, client, rf):
    assert client.get("/notifications/webhooks/postmark").status_code == 405
    assert client.post("/notifications/webhooks/resend/").status_code == 404

    body = BytesIO(b" " * (MAX_BODY_BYTES + 1))
    request = rf.generic("POST", "/", CONTENT_LENGTH=str(MAX_BODY_BYTES + 1), **{"wsgi.input": body})
    assert (webhook(request, "postmark").status_code, body.tell()) == (413, 0)
    deep = post("postmark", account.dialect.sign({}, "id", account.url)._replace(body=b"[" * 100_000))
    assert (deep.status_code, b"recursion limit" in deep.content) == (400, True)


@only("resend")
@pytest.mark.parametrize(
    ("owner", "name", "error"), [(receipts, "store", OperationalError), (Resend, "read_webhook", KeyError)]
)
def test_our_own_failure_asks_for_a_retry_and_logs_nothing_private(
    account, monkeypatch, caplog, owner, name, error
):
    intent = account.send()

    def fail(*_):
        raise error(intent.destination)

    monkeypatch.setattr(owner, name, fail)

    assert post("resend", account.receipt(News.DELIVERED)).status_code == 503
    assert error.__name__ in caplog.text
    assert intent.destination not in caplog.text


@only("twilio", "telnyx")
def test_a_stop_text_suppresses_the_number_and_gets_no_reply_from_us(account):
    response = post(
        account.name, account.simulator.inbound(account.name, "+14155550123", "Stop", account.url)
    )

    assert (response.content, response["Content-Type"]) == (b"<Response/>", "text/xml")
    assert list(Suppression.objects.values_list("address", "reason")) == [("+14155550123", "stop")]


@pytest.mark.django_db(databases=["default", "eu"])
def test_a_receipt_touches_only_its_own_regions_database(
    simulator, configure, monkeypatch, django_assert_num_queries
):
    configure(
        REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}},
        PROVIDERS=simulator.providers("resend", REGION="eu", WEBHOOK_URL=public_url("resend")),
    )
    monkeypatch.setitem(connections["default"].settings_dict, "ATOMIC_REQUESTS", True)

    with django_assert_num_queries(0, connection):
        response = post("resend", simulator.dialect("resend").sign({}, "id", public_url("resend")))
    assert (response.status_code, Receipt.objects.using("eu").count()) == (200, 1)


@only("twilio")
def test_a_receipt_settles_a_text_whose_reply_was_lost_and_its_repeat_changes_nothing(account):
    intent = account.send(Fate.REPLY_LOST_ONCE)
    assert reloaded(intent).state == "unknown"
    account.tell(*[account.receipt(News.DELIVERED)] * 2)

    assert heard(intent) == [("reply", "unknown"), ("webhook", "delivered")]
    assert (standing(intent), account.simulator["twilio"].requests) == (("delivered", ""), 1)
