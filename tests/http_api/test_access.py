import importlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import time_machine
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from notifications.http.api.bodies import MAX_BYTES, MAX_VALUES, read_json
from notifications.http.api.replies import Refusal
from notifications.models import ApiToken, AuditEntry, Intent
from tests.commands import command
from tests.http_api.service import ROOT, Service, order, refusal, welcome
from tests.shop import count

pytestmark = pytest.mark.django_db


def tokens(*arguments):
    return command("tokens", *arguments)


def test_a_token_is_shown_once_and_works_until_revoked(client):
    made = json.loads(tokens("create", "shop", "--scope", "read", "--reason", "new", "--json"))

    def status(secret):
        return client.get(f"{ROOT}/intents/1", headers={"Authorization": f"Bearer {secret}"}).status_code

    assert [status(made["secret"]), status(made["secret"][:-1] + "x"), status("")] == [404, 401, 401]
    tokens("revoke", str(made["id"]), "--reason", "rotated")
    assert status(made["secret"]) == 401
    assert "REVOKED" in tokens("list")
    assert made["secret"][-64:] not in str([*ApiToken.objects.values(), *AuditEntry.objects.values()])
    assert {entry.action for entry in AuditEntry.objects.all()} == {"create_token", "revoke_token"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--scope send", "Give a reason"),
        ("--scope send --reason r --type new_ordre", "Did you mean"),
        ("--scope privacy --reason r --type new_order", "every type"),
        ("--scope send --reason r --rate 0", "rate must be"),
    ],
)
def test_a_token_that_makes_no_sense_is_refused(options, cause):
    with pytest.raises(CommandError, match=cause):
        tokens("create", "shop", *options.split())


@pytest.mark.parametrize("scope", ["send", "read", "cancel", "privacy"])
def test_each_scope_opens_only_its_own_endpoints(scope):
    service = Service(scope)
    responses = {
        "send": [service.post("events", {}), service.post("batches", {})],
        "read": [service.get("intents/1"), service.get("batches/b")],
        "cancel": [service.post("cancellations", {})],
        "privacy": [service.post("erasures", {}), service.post("exports", {})],
    }
    for needed, answers in responses.items():
        assert {answer.status_code == 403 for answer in answers} == {needed != scope}


def test_a_token_for_one_type_neither_sends_sees_nor_cancels_others(service):
    service.post("batches", {"batch": "b", "items": [order(), welcome()]})
    narrow = Service("send", "read", "cancel", types=["seller_welcome"])
    assert narrow.results(order(2), welcome(2)) == ["type_not_allowed", "created"]
    assert [intent["type"] for intent in narrow.get("batches/b").json()["intents"]] == ["seller_welcome"]
    assert narrow.get(f"intents/{Intent.objects.filter(type='new_order')[0].pk}").status_code == 404
    assert narrow.post("cancellations", {"event": "order:1", "type": "new_order"}).status_code == 403
    assert narrow.post("cancellations", {"event": "order:1"}).json() == {"cancelled": 1}
    assert count(type="new_order", state="pending") == 1


@pytest.mark.django_db(databases=["default", "eu"])
def test_a_token_stays_in_its_region_even_when_regions_come_later(service, configure):
    configure(REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}})
    european = Service(using="eu")
    assert european.results(order(), order(2, to={"region": "us"})) == ["created", "wrong_region"]
    assert (count(), Intent.objects.using("eu").count()) == (0, 2)
    assert service.results(order(to={"region": "us"})) == ["created"]


@pytest.mark.django_db(transaction=True)
def test_the_rate_is_shared_by_connections_and_returns_next_minute():
    service = Service(requests_per_minute=5)

    def ask(_):
        try:
            return service.get("intents/1").status_code
        finally:
            connection.close()

    with time_machine.travel("2030-01-01 10:00:45Z", tick=False) as clock, ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(ask, range(8))) == [404] * 5 + [429] * 3
        assert service.get("intents/1")["Retry-After"] == "15"
        clock.shift(15)
        assert service.get("intents/1").status_code == 404


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        ("{}", {"CONTENT_LENGTH": str(MAX_BYTES + 1)}, (413, "too_large")),
        ({"items": [0] * 1001}, {}, (413, "too_large")),
        ({"items": [[0] * MAX_VALUES]}, {}, (413, "too_large")),
        ("[" * 9999 + "]" * 9999, {}, (400, "too_deep")),
        ('{"items": ' + "[" * 99_999, {}, (400, "malformed")),
        ('{"items": [', {}, (400, "malformed")),
        ("a=1", {"content_type": "text/plain"}, (415, "not_json")),
        ("{}", {"CONTENT_LENGTH": ""}, (411, "length_required")),
    ],
    ids=range(8),
)
def test_a_request_past_a_limit_is_refused_whole(service, body, options, expected):
    assert refusal(service.post("batches", body, **options)) == expected


def test_depth_is_measured_whatever_the_strings_hold(rf):
    @given(st.text('[]{},"\\u', max_size=8), st.integers(18, 22))
    def measure(text, depth):
        value = text
        for level in range(depth):
            value = {text: value} if level % 2 else [text, value, text]
        request = rf.post("/", json.dumps(value), "application/json")
        if depth > 20:
            with pytest.raises(Refusal, match="too_deep"):
                read_json(request)
        else:
            assert json.loads(read_json(request)) == value

    measure()


def test_the_hosts_upload_limit_and_login_wall_play_no_part(service, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.contrib.auth.middleware.LoginRequiredMiddleware"]
    assert service.results(order()) == ["created"]


def test_the_example_project_leaves_it_unmounted(service, settings):
    settings.ROOT_URLCONF = "config.urls"
    assert service.post("events", order()).status_code == 404


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ninja", None)
    with pytest.raises(ImproperlyConfigured, match=r"notifications\[http\]"):
        importlib.reload(sys.modules["notifications.http.api"])
