import pytest
from django.utils import timezone

from notifications.api import explain, notify_many
from notifications.models import Intent, ProviderHealth
from notifications.reports.verdicts import verdict_on
from notifications.reports.wording import REASONS, mask_within
from notifications.states import Cause, Reason, State, SuppressionReason
from tests.admin.site import observe
from tests.shop import order_email, order_notice, reloaded


def test_every_state_and_reason_has_its_words():
    assert set(REASONS) == {*Reason, *Cause, *SuppressionReason} - {Cause.NONE}
    for state in State:
        assert verdict_on(Intent(state=state, channel="sms", reason=Reason.TOO_OLD)).next_step


def test_a_message_that_has_failed_is_not_promised_another_try():
    retrying, failed = (
        Intent(state=state, channel="email", reason=Cause.TEMPORARY) for state in ("retrying", "failed")
    )

    assert verdict_on(retrying).next_step == "It will be tried again by itself."
    assert verdict_on(failed).next_step.startswith("Nothing more will be tried.")


def test_a_doubt_that_staff_closed_is_not_called_accepted():
    closed = Intent(state="unconfirmed", reason="unsettled", channel="email", provider="smtp")

    assert verdict_on(closed).sentence == "The email may have reached smtp, and staff closed it."


def test_a_provider_is_blamed_only_when_no_other_can_take_the_message(pipeline):
    pipeline("resend", "backup")
    intent = reloaded(order_email())
    ProviderHealth.objects.update_or_create(
        name="resend", defaults={"tripped_at": timezone.now(), "cause": "account"}
    )
    assert "out of use" not in verdict_on(intent).sentence

    ProviderHealth.objects.update_or_create(
        name="backup", defaults={"tripped_at": timezone.now(), "cause": "account"}
    )
    assert "resend is out of use: the provider refuses our account" in verdict_on(intent).sentence


def test_a_timeline_repeats_neither_a_status_nor_an_id(db):
    intent, heard = order_email(), {"source": "webhook", "provider": "resend", "provider_id": "a1"}
    observe(intent, "first", outcome="delivered", status="Delivered", **heard)
    observe(intent, "second", outcome="bounced", status="5.9.9", cause="unfamiliar", **heard)

    assert [entry.text for entry in explain("8421")[0].timeline if entry.kind == "observation"] == [
        "Webhook from resend: delivered (id a1).",
        "Webhook from resend: bounced (5.9.9).",
    ]


def test_explaining_many_takes_a_fixed_number_of_queries(db, django_assert_max_num_queries):
    notify_many(map(order_notice, range(30)), batch="import-814")
    with django_assert_max_num_queries(15):
        assert len(explain("import-814")) == 60


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("asked by <ann@example.com>, twice", "asked by <a***@example.com>, twice"),
        ("call +1 (415) 555-0123 back", "call +1 ***23 back"),
        ("order 8421 of 2027-01-02", "order 8421 of 2027-01-02"),
    ],
)
def test_addresses_in_a_reason_are_masked(typed, shown):
    assert mask_within(typed) == shown
