"""The database refuses these whoever asks."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.db import IntegrityError, transaction

from notifications.ledger.sql import housekeeping
from notifications.models import Attempt, DigestKey, Event, FrozenInputs, Intent, Observation
from tests.shop import order_email

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (Event, {"key": "other"}),
        (FrozenInputs, {"destination": "other@example.com"}),
        (Intent, {"version": 2}),
        (Attempt, {"provider": "other"}),
        (Observation, {"outcome": "delivered"}),
        (DigestKey, {"secret": b"other"}),
    ],
)
def test_records_cannot_be_rewritten_or_deleted(pipeline, model, change):
    order_email()
    pipeline("smtp").drain()
    for write in (lambda: model.objects.update(**change), model.objects.all().delete):
        with pytest.raises(IntegrityError, match="is refused"), transaction.atomic():
            write()


def test_housekeeping_opens_the_ledger_only_for_its_own_block():
    order_email()
    with housekeeping("default"):
        assert FrozenInputs.objects.update(name="") == 2
    with pytest.raises(IntegrityError), transaction.atomic():
        FrozenInputs.objects.update(name="Ann")


@pytest.mark.parametrize(
    ("change", "constraint"),
    [
        ({"state": "read"}, "intent_state"),
        ({"due_at": None}, "open_work_is_due"),
        ({"state": "sending"}, "taken_work_is_leased"),
        ({"state": "cancelled", "reason": "cancelled", "doubted_attempt": 1}, "doubt_is_never_unsent"),
        ({"state": "failed"}, "no_send_has_a_reason"),
    ],
)
def test_an_intent_cannot_be_left_in_a_state_that_loses_or_misreports_it(change, constraint):
    intent = order_email()
    with pytest.raises(IntegrityError, match=constraint), transaction.atomic():
        Intent.objects.filter(pk=intent.pk).update(**change)


@pytest.mark.django_db(databases=["default", "eu"])
def test_the_migrations_match_the_models():
    call_command("makemigrations", "notifications", "marketplace_stub", "--check", stdout=(out := StringIO()))
    assert "No changes" in out.getvalue()
