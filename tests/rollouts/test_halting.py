import random
from collections import Counter

import pytest
from django.core.management import CommandError
from django.utils import timezone

from notifications.api import notify_many
from notifications.models import AuditEntry, Intent, Rollout
from notifications.operations import bulk, rollouts
from notifications.policy.rollouts import Figures, why_halt
from notifications.simulator import Fate
from tests.commands import command
from tests.permission.people import STAFF
from tests.shop import count, order_email, order_notice, wait_for


def failing(failed, of):
    return Figures(sent=of - failed, failed=failed)


@pytest.mark.parametrize(
    ("candidate", "old", "old_ever", "halts"),
    [
        (Figures(render_errors=2), Figures(), Figures(), False),
        (Figures(render_errors=3), Figures(), Figures(), True),
        (Figures(sent=90, render_errors=10), Figures(sent=2000), Figures(), True),
        (Figures(sent=10_000, render_errors=3), Figures(sent=2000), Figures(), False),
        (failing(4, 4), failing(0, 100), Figures(), False),
        (failing(5, 5), failing(0, 100), Figures(), True),
        (failing(30, 100), failing(600, 2000), failing(600, 10**6), False),  # a bad day for both
        (failing(30, 100), Figures(), failing(300, 1000), False),  # at 100%, and no worse than ever
        (failing(30, 100), Figures(), failing(10, 1000), True),
    ],
)
def test_a_candidate_halts_when_it_does_markedly_worse(candidate, old, old_ever, halts):
    assert bool(why_halt(candidate, old, old_ever)) is halts


def test_bad_luck_alone_seldom_halts_a_sound_version():
    dice, usual = random.Random(1), failing(300, 10_000)

    def halts():
        failed = 0
        for tried in range(1, 300):
            failed += dice.random() < 0.03
            if why_halt(failing(failed, tried), usual, usual):
                return True
        return False

    assert sum(halts() for _ in range(200)) <= 2


def test_with_no_rollout_the_check_is_one_query(db, django_assert_num_queries):
    with django_assert_num_queries(1):
        rollouts.halt_failing("default", timezone.now())


def test_permanent_failures_halt_a_rollout_and_a_restart_counts_from_zero(pipeline):
    rollouts.start_rollout("default", STAFF, "new_order", 3, percent=100)
    notify_many([order_notice(number, email=Fate.CONTENT_REJECTED.address) for number in range(5)])
    pipeline("smtp").drain()
    for _ in range(2):
        rollouts.halt_failing("default", timezone.now())

    assert AuditEntry.objects.get(action="halt_rollout").reason.startswith("5 permanent failures in 5")
    assert order_email(number=10).version == 1
    with pytest.raises(CommandError, match="v3 halted"):
        command("templates", "promote", "new_order", "--reason", "test")

    command("templates", "rollout", "new_order", 3, "--percent", 100, "--reason", "not the template")
    rollouts.halt_failing("default", timezone.now())
    assert order_email(number=11).version == 3


def test_a_broken_v2_halts_itself_is_reissued_on_v1_and_every_order_is_sent_once(workers, simulator):
    workers(PROVIDERS=simulator.providers("smtp"))
    command("templates", "rollout", "new_order", 2, "--percent", 5, "--reason", "new subject")
    notify_many([order_notice(number) for number in range(200)])
    broken = count(channel="email", version=2)
    assert 3 <= broken <= 20

    wait_for(lambda: Rollout.objects.get().halted_because)
    notify_many([order_notice(number) for number in range(200, 300)])
    wait_for(lambda: count(state="submitted") + count(state="review") == 300)
    assert count(channel="email", version=2) == count(reason="render_error") == broken
    assert "v2 halted" in command("templates", "status")

    bulk.start("default", STAFF, "reissue", bulk.Selection(type="new_order", version=2), 1)
    wait_for(lambda: count(state="submitted") == 300)

    received = Counter(message.destination for message in simulator["smtp"].received)
    assert received == {f"seller{number}@example.com": 1 for number in range(300)}
    assert Counter(Intent.objects.filter(channel="email").values_list("version", "state", "reason")) == {
        (1, "submitted", ""): 300,
        (2, "cancelled", "reissued"): broken,
    }
    assert "retired" in command("templates", "retire", "new_order", 2, "--reason", "broken")
