import socket
from contextlib import contextmanager

import pytest
from django.db import connections

from notifications.admin import regions
from notifications.api import notify
from notifications.models import AuditEntry, Hold
from tests.admin.site import link, text_of, url
from tests.shop import ORDER, order_email, seller

pytestmark = pytest.mark.django_db(databases=["default", "eu"])
PAUSE = {"regions": ["us", "eu"], "reason": "incident 12"}


@pytest.fixture
def orders(configure):
    configure(REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}})
    in_eu = notify("new_order", event="order:2", to=seller(email="eva@example.de"), context=ORDER, using="eu")
    return order_email(number=1), in_eu[0]


@contextmanager
def down(alias):
    """The alias leads to a port that refuses connections, and every request wants a transaction on it."""
    working = connections[alias]
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        broken = connections[alias] = working.copy()
        broken.settings_dict.update(HOST="127.0.0.1", PORT=unused.getsockname()[1])
        connections.settings[alias]["ATOMIC_REQUESTS"] = True
        try:
            yield
        finally:
            connections[alias] = working
            connections.settings[alias]["ATOMIC_REQUESTS"] = False


def test_one_region_sees_nothing_of_regions(on_call):
    intent = order_email()
    for address in (
        url("intent_changelist"),
        url("intent_change", intent.pk),
        url("pause"),
        url("dashboard"),
    ):
        assert "region" not in on_call.get(address).text.lower()


def test_a_search_covers_every_region_and_a_reveal_is_logged_where_the_data_is(support, orders):
    answer = support.post(url("search"), {"q": "seller:73"}, follow=True)
    assert "order:1 new_order to seller:73, in us" in text_of(answer)
    assert "order:2 new_order to seller:73, in eu" in text_of(answer)

    assert support.get(url("intent_change", orders[1].pk)).status_code == 404
    revealed = support.post(url("reveal", orders[1].pk, region="eu"), {"reason": "ticket"})
    assert "eva@example.de" in revealed.text
    assert [AuditEntry.objects.using(alias).count() for alias in ("default", "eu")] == [0, 1]


def test_a_pause_covers_the_chosen_regions_and_each_is_resumed_by_itself(on_call, orders):
    page = on_call.post(url("pause"), PAUSE, follow=True)
    assert "Paused: all sending, in eu." in page.text

    on_call.post(link(page, "Resume…"), {"reason": "over"})
    assert [Hold.objects.using(alias).filter(released_at=None).count() for alias in ("default", "eu")] == [
        0,
        1,
    ]


def test_with_one_database_down_the_other_region_is_searched_shown_and_paused(on_call, orders, monkeypatch):
    with down("eu"):
        found, unfound = (on_call.post(url("search"), {"q": query}, follow=True) for query in ("1", "2"))
        paused = on_call.post(url("pause"), PAUSE, follow=True)
        assert on_call.get(url("dashboard", region="us")).status_code == 200
        assert on_call.get(url("dashboard", region="eu")).status_code == 503

    assert "order:1" in found.text
    assert "This answer is incomplete" in found.text
    assert "No event was recorded" not in unfound.text
    assert "Region eu: The database did not answer" in paused.text
    assert Hold.objects.count() == 1

    monkeypatch.setattr(regions, "RETRY_AFTER", 0)
    assert "order:2" in on_call.post(url("search"), {"q": "2"}, follow=True).text
