import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from django.core.management import CommandError
from django.db import connection, transaction

from notifications import catalog
from notifications.api import Notice, cancel, notify, notify_many
from notifications.exceptions import ActionRefused
from notifications.models import AuditEntry
from notifications.operations import rollouts
from tests.commands import command
from tests.permission.people import STAFF
from tests.shop import ORDER, order_email, reloaded, seller

pytestmark = pytest.mark.django_db
_events = count()


def templates(action, *arguments):
    return command("templates", action, "new_order", *arguments, "--reason", "test")


def sellers_on(version):
    event = f"order:{next(_events)}"
    intents = notify_many([Notice("new_order", event=event, to=seller(n), context=ORDER) for n in range(300)])
    return {intent.recipient_id for intent in intents if intent.version == version}


def test_a_version_goes_to_a_stable_share_that_only_grows_and_then_to_everyone():
    templates("rollout", "v3", "--to", "seller:1, seller:2")
    assert sellers_on(3) == {"seller:1", "seller:2"}
    assert "v3 goes to 10% of recipients and to 2 listed" in templates("rollout", 3, "--percent", "10%")
    tenth = sellers_on(3)
    assert 15 < len(tenth) < 50
    assert sellers_on(3) == tenth > {"seller:1", "seller:2"}
    templates("rollout", 3, "--percent", 50)
    assert sellers_on(3) > tenth
    templates("promote")
    assert sellers_on(1) == set()

    actions = AuditEntry.objects.order_by("pk").values_list("action", flat=True)
    assert list(actions) == ["start_rollout", "widen_rollout", "widen_rollout", "promote"]


def test_a_rollback_returns_to_the_version_that_was_active_and_existing_intents_keep_theirs():
    templates("rollout", 3, "--percent", 100)
    templates("promote")
    before = order_email(number=1)

    assert "get v1" in templates("rollback")
    assert (reloaded(before).version, order_email(number=2).version) == (3, 1)


def test_a_rollback_during_a_rollout_only_drops_the_candidate():
    templates("rollback", 3)
    templates("rollout", 2, "--percent", 100)
    templates("rollback")

    assert order_email().version == 3


def test_a_release_in_code_can_be_rolled_back_and_the_next_release_ends_the_rollback(declare):
    def version_now():
        return notify("alert", event=next(_events), to=seller(), context=ORDER)[0].version

    like = declare("alert", version=2)
    rollouts.roll_back("default", STAFF, "alert")
    assert version_now() == 1

    del catalog.declared_types()["alert"]
    catalog.NotificationType("alert", channels=like.channels, variables=like.variables, version=3)
    assert version_now() == 3
    assert rollouts.roll_back("default", STAFF, "alert") == version_now() == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rollout", 9, "--percent", 5], "v9 has no email or sms template"),
        (["rollout", 1, "--percent", 5], "already the active"),
        (["rollout", 2], "Give a percentage"),
        (["rollout", 2, "--percent", 101], "Give a percentage"),
        (["rollout", 2, "--to", ",".join(map(str, range(1001)))], "at most 1,000"),
        (["promote"], "No version of new_order is being rolled out"),
        (["rollback"], "no earlier version"),
        (["retire", 1], "still get new_order v1"),
        (["retire", 9], "There is no new_order v9"),
    ],
)
def test_a_mistaken_command_names_its_fault_and_changes_nothing(arguments, message):
    with pytest.raises(CommandError, match=message):
        templates(*arguments)
    assert not AuditEntry.objects.exists()


def test_a_running_candidate_can_be_neither_displaced_nor_retired():
    templates("rollout", 3, "--percent", 5)
    with pytest.raises(CommandError, match="v3 is being rolled out"):
        templates("rollout", 2, "--percent", 5)
    with pytest.raises(CommandError, match="still get"):
        templates("retire", 3)


def test_retiring_waits_for_unsent_intents_and_then_bars_the_version():
    templates("rollout", 3, "--percent", 100)
    order_email(number=1)
    templates("rollback")
    with pytest.raises(CommandError, match="still need new_order v3: 1"):
        templates("retire", 3)
    cancel("order:1")
    templates("retire", 3)

    with pytest.raises(ActionRefused, match="retired"):
        rollouts.usable_version("default", "new_order", 3)


def test_retiring_sees_a_checkout_that_has_not_committed(transactional_db):
    def roll_back_and_retire():
        try:
            templates("rollback")
            templates("retire", 3)
        finally:
            connection.close()

    templates("rollout", 3, "--percent", 100)
    with transaction.atomic(), ThreadPoolExecutor() as threads:
        order_email()
        with pytest.raises(CommandError, match="still open"):
            threads.submit(roll_back_and_retire).result()


def test_status_shows_both_versions_figures_since_the_rollout_began(pipeline):
    workers = pipeline("smtp")
    order_email(number=1)
    workers.drain()
    templates("rollout", 2, "--to", "seller:5")
    for number in (4, 5):
        notify("new_order", event="order:2", to=seller(number), context=ORDER)
    workers.drain()

    [report] = json.loads(command("templates", "status", "new_order", "--json"))
    assert [
        (row["role"], row["figures"]["sent"], row["figures"]["render_errors"]) for row in report["versions"]
    ] == [
        ("active", 1, 0),
        ("candidate", 0, 1),
        ("idle", 0, 0),
    ]
    assert "v2 candidate 2 0 0 0 1 1" in " ".join(command("templates", "status").split())
