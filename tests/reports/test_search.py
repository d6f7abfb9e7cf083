from uuid import UUID

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from notifications.api import Notice, explain, notify, notify_many
from notifications.reports import search
from notifications.reports.search import find_ids
from tests.admin.site import observe
from tests.shop import ORDER, order_notice, reloaded, seller

pytestmark = pytest.mark.django_db


@pytest.fixture
def order():
    """The email and SMS of order 8421, among others that are nearly it."""
    notify_many([order_notice(number) for number in (842, 84210, 7)], batch="import-81")
    to = seller(email="Ann@Bücher.example.com", phone="+14155550123")
    notify_many([Notice("new_order", event="order:8421", to=to, context=ORDER)], batch="import-814")
    email, sms = map(reloaded, notify("new_order", event="order:8421", to=to, context=ORDER))
    observe(email, "", provider_id="4ef9a417-02e9-4d39-ad75-9611e0fcc33c")
    observe(sms, "", provider_id="SM7f3aB")
    return email, sms


def test_an_order_seller_or_batch_is_found_as_pasted(order):
    for query in [
        *(
            "order:8421",
            "8421",
            "#8421",
            " 8421\n",
            "Order 8421",
            "Order #8421",
            "ORDER: 8421",
            "order no. 8421",
        ),
        *(
            "8421.",
            "“8421”",
            "(#8421)",
            "\u200e8421\u200b",
            "８４２１",
            "order\u00a08421",
            "\ufeff8421\t",
            "`8421`",
        ),
        *("seller:73", "73", "Seller 73", "seller id 73", "import-814", '"import-814"', "Batch import-814"),
    ]:
        assert find_ids("default", query) == [intent.pk for intent in order], query


def test_one_message_is_found_by_its_address_key_or_ids_as_pasted(order, configure):
    configure(SMS={"DEFAULT_COUNTRY": "US"})
    email, sms = order
    queries = {
        email: [
            *("ann@bücher.example.com", " ANN@BÜCHER.example.com,", "mailto:ann@xn--bcher-kva.example.com"),
            *(
                "Ann Lee <ann@bücher.example.com>",
                "(ann@bücher.example.com)",
                "Email: ann@bücher.example.com",
            ),
            *("new_order:order:8421:seller:73:email:v1", "new_order:order:8421:seller:73:email:v4"),
            *(email.token, f"<{email.token}@example.com>", f"Message-ID: <{email.token}-1@example.com>"),
            *(
                "4ef9a417-02e9-4d39-ad75-9611e0fcc33c",
                "4EF9A417-02E9-4D39-AD75-9611E0FCC33C",
                f"intent {email.pk}",
            ),
        ],
        sms: [
            "+14155550123",
            "(415) 555-0123",
            "tel:+1-415-555-0123",
            "\u202a+1 415 555 0123\u202c",
            "id SM7f3aB",
        ],
    }
    for intent, pasted in queries.items():
        for query in pasted:
            assert find_ids("default", query) == [intent.pk], query


def test_nothing_is_found_by_a_part_a_wildcard_or_the_wrong_label(order):
    for query in [
        "",
        " ",
        "\0",
        "#",
        "%",
        "84",
        "order",
        "order:",
        "order 73",
        "seller 8421",
        "@",
        "x" * 10**6,
    ]:
        assert find_ids("default", query) == [], query[:20]


def test_a_number_finds_its_order_among_many_keys_that_have_no_prefix():
    keys = [str(UUID(int=number * 0x0123456789ABCDEF0123456789ABCDEF % 2**128)) for number in range(1, 300)]
    keys += ["o1", "order8", "order:8421:shipped"]
    notify_many([Notice("new_order", event=key, to=seller(), context=ORDER) for key in keys])

    assert {item.key.split(":seller")[0] for item in explain("8421")} == {"new_order:order:8421:shipped"}


def test_only_the_latest_matches_are_returned(monkeypatch):
    monkeypatch.setattr(search, "MOST_RESULTS", 3)
    ids = [intent.pk for n in range(3) for intent in notify("new_order", event=n, to=seller(), context=ORDER)]

    assert find_ids("default", "seller:73") == ids[-3:]


def test_every_kind_of_query_is_answered_from_an_index(order):
    notify_many([order_notice(number) for number in range(10_000, 11_500)], batch="large")
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE notifications_event, notifications_frozeninputs, notifications_intent")
        with CaptureQueriesContext(connection) as captured:
            for query in ("8421", "ann@bücher.example.com", "import-814", order[0].key, "intent 1"):
                find_ids("default", query)
        cursor.execute("SET LOCAL enable_seqscan = off")
        for query in captured:
            cursor.execute(f"EXPLAIN {query['sql']}")
            plan = "\n".join(line for (line,) in cursor.fetchall())
            assert "Seq Scan" not in plan
            assert plan.count("Index Cond") == plan.count("Index Scan") + plan.count("Index Only Scan"), plan


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(st.characters(), max_size=40)
    | st.from_regex(r"(intent|order|a:.*:sms:v1) ?\d{1,25}", fullmatch=True)
)
def test_no_text_breaks_the_search(query):
    assert find_ids("default", query) == []
