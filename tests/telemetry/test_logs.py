import json
import logging

import pytest
from django.db import DataError, connection
from hypothesis import given
from hypothesis import strategies as st

from notifications.api import notify_many
from notifications.logs import log_defect, log_event, without_addresses
from notifications.telemetry.formatter import JsonFormatter
from tests.shop import order_notice, reloaded
from tests.telemetry.observers import ADDRESS, BODY, PHONE, leaks


def lines(caplog):
    return [json.loads(JsonFormatter().format(record)) for record in caplog.records]


def test_one_line_joins_the_event_batch_intent_attempt_version_and_provider_id(pipeline, caplog):
    caplog.set_level(logging.INFO, "notifications")
    intent = notify_many([order_notice(8421)], batch="import-814")[0]
    pipeline("resend").drain()
    [line] = [line for line in lines(caplog) if line["message"] == "intent.submitted"]
    ids = {"event": "order:8421", "batch": "import-814", "intent": intent.pk, "attempt": 1, "version": 1}
    assert line.items() >= {**ids, "provider_id": reloaded(intent).provider_id}.items()


def test_no_value_can_forge_a_line_or_a_pair(caplog):
    @given(st.text(st.sampled_from('a1=" \\\n\r\x1b\x85\u2028%s'), min_size=1))
    def check(value):
        caplog.clear()
        log_event(logging.WARNING, "intent.failed", provider_id=value)
        [record] = caplog.records
        shown = record.getMessage().removeprefix("intent.failed provider_id=")
        assert shown.isprintable()
        assert json.loads(shown) == value if shown.startswith('"') else not set(shown) & set(" =")
        assert JsonFormatter().format(record).isprintable()
        assert lines(caplog)[0]["provider_id"] == value

    check()


def test_a_defect_shows_where_and_what_kind_but_holds_no_text_or_live_frame(caplog):
    try:
        raise KeyError(BODY)
    except KeyError as error:
        log_defect("adapter.failed", error, intent=5, event=f"signup:{ADDRESS}")
    [line] = lines(caplog)
    assert line["traceback"].endswith("raise KeyError(BODY)\nbuiltins.KeyError")
    assert line["traceback"] in caplog.text
    assert line["event"] == "signup:[address]"
    assert (caplog.records[0].exc_info, leaks(caplog.text)) == (None, [])


@pytest.mark.django_db
def test_djangos_own_lines_lose_query_strings_and_a_database_errors_text(caplog):
    with pytest.raises(DataError) as raised:
        connection.cursor().execute("SELECT %s::int", [BODY])
    logging.getLogger("django.request").error("Internal Server Error", exc_info=raised.value)
    logging.getLogger("django.server").warning('"GET /admin/?q=%s HTTP/1.1" 404', PHONE[2:])
    assert leaks(json.dumps(lines(caplog))) == []
    assert lines(caplog)[0]["traceback"].endswith("DataError")
    assert lines(caplog)[1]["message"] == '"GET /admin/ HTTP/1.1" 404'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("to <o'neil+x@bücher.example>", "to <[address]>"),
        ("To=%2B14155550123&q=ann%40example.com", "To=[address]&q=[address]"),
        ("call +1 (415) 555-0123.", "call [address]."),
        ("send.1@host ready at 10:00:00+00:00", "send.1@host ready at 10:00:00+00:00"),
    ],
)
def test_addresses_are_taken_out_of_foreign_text(text, expected):
    assert without_addresses(text) == expected
