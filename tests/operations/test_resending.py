import pytest
from django.core.mail import EmailMessage
from django.utils import timezone

from notifications.api import notify
from notifications.exceptions import ActionRefused
from notifications.ledger.sql import housekeeping
from notifications.mail import EmailBackend
from notifications.models import AuditEntry, FrozenInputs, Intent
from notifications.operations.resending import may_have_arrived, resend
from notifications.simulator import Fate
from tests.operations.desk import DB, STAFF, twice_at_once
from tests.shop import count, order_email, order_sms, reloaded, seller, standing


@pytest.mark.parametrize("wrong", [Fate.BAD_ADDRESS.address, "ann at example"])
def test_a_resend_goes_to_the_corrected_address_and_keeps_it_out_of_the_audit_log(pipeline, simulator, wrong):
    workers, first = pipeline("smtp"), order_email(wrong)
    workers.drain()
    assert not may_have_arrived(reloaded(first))

    second = resend(DB, STAFF, first.pk, address=" ann@Example.com ")
    workers.drain()
    assert [received.destination for received in simulator["smtp"].received] == ["ann@example.com"]
    assert (standing(first)[0], second.previous_id, second.generation) == ("failed", first.pk, 1)
    assert set(AuditEntry.objects.values_list("intent_id", flat=True)) == {first.pk, second.pk}
    assert "example" not in str(list(AuditEntry.objects.values()))


def test_a_double_click_sends_one_and_cancels_the_unsent_first(transactional_db):
    first = order_email()
    results = twice_at_once(lambda: resend(DB, STAFF, first.pk))
    assert sorted(second.created for second in results) == [False, True]
    assert count(state="pending") == count(generation=1) == 1
    assert standing(first) == ("cancelled", "cancelled")
    with pytest.raises(ActionRefused, match=f"already resent, as intent {results[0].pk}"):
        resend(DB, STAFF, first.pk, address="other@example.com")


def test_a_provider_with_keys_takes_a_resend_as_a_new_message(pipeline, simulator):
    workers, first = pipeline("resend"), order_email()
    workers.drain()
    assert may_have_arrived(reloaded(first))
    resend(DB, STAFF, first.pk)
    workers.drain()
    assert len(simulator["resend"].received) == 2


def test_django_s_own_mail_is_resent_only_to_its_own_address(pipeline, simulator):
    EmailBackend().send_messages([EmailMessage("Reset", "a secret link", to=["ann@example.com"])])
    first = Intent.objects.get()
    with pytest.raises(ActionRefused, match="no other address"):
        resend(DB, STAFF, first.pk, address="support@example.com")
    resend(DB, STAFF, first.pk)
    pipeline("smtp").drain()
    [received] = simulator["smtp"].received
    assert (received.destination, b"a secret link" in received.payload) == ("ann@example.com", True)


def test_permission_is_decided_again_for_a_resend(pipeline):
    workers = pipeline("smtp", "twilio")
    email, sms = order_email(Fate.BAD_ADDRESS.address, 1), order_sms(number=2)
    workers.drain()
    resent = resend(DB, STAFF, email.pk), resend(DB, STAFF, sms.pk, address="+1 415 555 0199")
    workers.drain()
    assert list(map(standing, resent)) == [("suppressed", "bounce"), ("skipped", "no_consent")]


def test_what_cannot_be_resent_is_refused_with_its_cause(pipeline):
    unknown, typo = order_email(Fate.REPLY_LOST_ONCE.address, 1), order_email("ann at example", 2)
    erased, pruned = order_email(number=3), order_email(number=4)
    faulty, no_phone = notify("new_order", event="order:5", to=seller(), context={})
    pipeline("resend").drain()
    with housekeeping(DB):
        FrozenInputs.objects.filter(pk__in=[erased.pk, pruned.pk]).update(context=None)
        FrozenInputs.objects.filter(pk=erased.pk).update(erased_at=timezone.now())

    for intent_id, cause in {
        unknown.pk: "Wait for its outcome",
        typo.pk: "Give a corrected address",
        erased.pk: "erased",
        pruned.pk: "pruned",
        faulty.pk: "template data is faulty",
        no_phone.pk: "had no address",
        0: "No intent has the id 0",
        10**30: "No intent has the id",
    }.items():
        with pytest.raises(ActionRefused, match=cause):
            resend(DB, STAFF, intent_id)
    assert count(generation=1) == 0
