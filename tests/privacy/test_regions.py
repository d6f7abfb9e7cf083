"""Two regions, with the pipeline in the test's thread. test_region_servers.py has real workers."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError
from django.db import OperationalError, connections
from django.utils import timezone

from notifications.api import explain, notify, notify_many, privacy, record_consent, set_preference
from notifications.chores import CHORES
from notifications.exceptions import UnknownRegion
from notifications.models import Intent
from notifications.simulator import Fate
from tests.commands import command
from tests.privacy.traces import dump, traces
from tests.shop import ORDER, order_email, order_notice, seller, standing

pytestmark = pytest.mark.django_db(databases=["default", "eu"])

GRETA = seller(9, email="greta@example.de", name="Greta Falkenrath", region="eu")
PLANTED = ("greta", "falkenrath", "nebelmeer")


@pytest.fixture(autouse=True)
def _regions(configure, simulator):
    accounts = {"smtp": "us", "resend": "eu", "backup": "eu"}
    configure(
        REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}},
        PROVIDERS={name: simulator.provider(name, REGION=region) for name, region in accounts.items()},
    )


@pytest.fixture
def eu_down():
    def refuse(*_):
        raise OperationalError("the server has gone")

    return lambda: connections["eu"].execute_wrapper(refuse)


def order_for_greta(using="eu", number=1):
    context = ORDER | {"listing_title": "Nebelmeer"}
    return notify("new_order", event=f"order:{number}", to=GRETA, context=context, using=using)[0]


def destinations(account):
    return [received.destination for received in account.received]


def test_each_region_stores_and_sends_only_its_own(pipeline, simulator):
    order_for_greta()
    order_email()
    for region in ("us", "eu"):
        pipeline(region=region).drain()

    assert destinations(simulator["smtp"]) == ["ann@example.com"]
    assert destinations(simulator["resend"]) == [GRETA.email]
    assert traces(dump("default"), *PLANTED) == traces(dump("eu"), "ann@example.com") == []


@pytest.mark.parametrize("down", [["resend"], ["resend", "backup"]])
def test_failover_stays_in_the_region(pipeline, simulator, clock, down):
    for account in down:
        simulator.set_fault(account, "down")
    notify_many([order_notice(number, region="eu") for number in range(30)], using="eu")
    pipelines = [pipeline(region=region) for region in ("us", "eu")]
    for _ in range(5):
        for workers in pipelines:
            workers.drain(patience=0.05)
        clock(seconds=30)

    assert simulator["smtp"].requests == 0
    assert bool(simulator["backup"].received) == ("backup" not in down)
    assert not Intent.objects.using("eu").filter(provider="smtp").exists()


def test_an_order_in_the_wrong_database_goes_to_review_with_nothing_personal(pipeline, simulator):
    intent = order_for_greta(using="default")
    pipeline(region="us").drain()

    assert standing(intent) == ("review", "wrong_region")
    assert "belongs in 'eu'" in intent.note
    assert traces(dump("default"), *PLANTED) == []
    assert simulator["smtp"].requests == 0
    with pytest.raises(UnknownRegion):
        record_consent(GRETA, "email", source="form", using="default")


def test_erasure_finds_the_recipients_region_and_the_command_tries_them_all():
    order_for_greta()
    assert privacy.erase_recipient(GRETA).intents == 2
    order_for_greta(number=2)

    erased = json.loads(command("erase", GRETA.email, "--reason", "greta@example.de asked", "--json"))

    assert (erased["us"]["intents"], erased["eu"]["cancelled"]) == (0, 1)
    assert traces(dump("default") + dump("eu"), *PLANTED) == []


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        (["status"], "Region us\n  pending"),
        (["status", "--json"], '"pending": 1'),
        (["explain", "order:8421"], "[pending]"),
        (["export", "seller:73", "--reason", "asked"], "ann@example.com"),
        (["health"], ""),
    ],
)
def test_commands_answer_for_the_regions_that_are_up_and_name_the_other(eu_down, arguments, answer):
    order_email()
    with eu_down(), pytest.raises(CommandError, match="No answer from the database of the region: eu"):
        command(*arguments, out=(out := StringIO()))
    assert answer in out.getvalue()


def test_explain_does_not_say_that_nothing_was_sent_when_it_could_not_look(eu_down):
    order_for_greta()
    with eu_down(), pytest.raises(CommandError, match="not searched"):
        command("explain", "order:1", out=(out := StringIO()))
    assert out.getvalue() == ""


class EverythingToDefault:
    def db_for_read(self, model, **hints):
        return "default"

    db_for_write = db_for_read


def test_a_hosts_database_router_sends_none_of_our_queries_elsewhere(
    settings, pipeline, clock, django_assert_num_queries
):
    settings.DATABASE_ROUTERS = [EverythingToDefault()]
    eu = ["--region", "eu", "--reason", "test"]
    with django_assert_num_queries(0, connection=connections["default"]):
        intent = order_for_greta()
        assert (intent.purpose, intent.event.key) == ("transactional", "order:1")
        notify_many([order_notice(2, email=Fate.BAD_ADDRESS.address)], using="eu")
        record_consent(GRETA, "email", purpose="marketing", source="form")
        set_preference(GRETA, "seller_tips", "email", wanted=False)
        command("pause", "--queue", "send", *eu)
        command("resume", "--queue", "send", *eu)
        pipeline(region="eu").drain()
        assert explain("order:1", using="eu")[0].state == "submitted"
        assert Intent.objects.using("eu").get(pk=intent.pk).key == intent.key
        privacy.export_recipient(GRETA)
        privacy.erase_recipient(GRETA)
        clock(days=500)
        for chore in CHORES:
            chore.run("eu", timezone.now())
