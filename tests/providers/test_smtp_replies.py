import pytest

from notifications.providers.smtp_replies import Step, acceptance, refusal
from notifications.states import Cause, Outcome


@pytest.mark.parametrize(
    ("step", "reply", "cause"),
    [
        (
            Step.RCPT,
            "550 5.1.1 <spam@example.com>: Recipient address rejected: User unknown",
            Cause.BAD_ADDRESS,
        ),
        (Step.RCPT, "550 No such user here", Cause.BAD_ADDRESS),
        (Step.RCPT, "550 5.1.0 <a@example.com>: Sender address rejected: User unknown", Cause.ACCOUNT),
        (Step.RCPT, "554 5.7.1 <a@example.com>: Relay access denied", Cause.ACCOUNT),
        (Step.RCPT, "550 5.7.1 Poor sender reputation", Cause.REJECTED),
        (Step.RCPT, "550 5.1.1 Mailbox is full", Cause.UNREACHABLE),
        (Step.RCPT, "550 5.2.1 This account is disabled", Cause.UNREACHABLE),
        (Step.RCPT, "550 Rejected", Cause.UNFAMILIAR),
        (Step.RCPT, "450 4.1.1 User unknown", Cause.TEMPORARY),
        (Step.RCPT, "452 4.2.2 Mailbox is over its message quota", Cause.TEMPORARY),
        (Step.RCPT, "450 4.2.1 The user is receiving mail too quickly", Cause.TEMPORARY),
        (Step.RCPT, "552 Too many recipients", Cause.TEMPORARY),
        (Step.MAIL, "550 5.1.1 User unknown", Cause.ACCOUNT),
        (Step.MAIL, "552 5.3.4 Message too big", Cause.REJECTED),
        (Step.MAIL, "451 4.4.2 Timeout", Cause.TEMPORARY),
        (Step.DATA, "503 Bad sequence of commands", Cause.REJECTED),
        (Step.END, "550 5.1.1 User unknown", Cause.REJECTED),
        (Step.END, "550 5.7.1 The From address is malformed and was rejected", Cause.REJECTED),
        (Step.END, "554 Message rejected: Email address is not verified.", Cause.ACCOUNT),
        (Step.END, "454 Throttling failure: Maximum sending rate exceeded.", Cause.RATE_LIMITED),
        (Step.END, "550 5.4.5 Daily user sending limit exceeded.", Cause.RATE_LIMITED),
        (Step.CONNECT, "454 4.7.0 Temporary authentication failure", Cause.PROVIDER_DOWN),
    ],
)
def test_a_reply_is_read_by_its_step_code_and_words(step, reply, cause):
    evidence = refusal(step, reply)
    assert (evidence.outcome, evidence.cause, evidence.detail) == (Outcome.REFUSED, cause, reply)
    assert "@" not in evidence.status


@pytest.mark.parametrize(
    ("reply", "queue_id"),
    [
        ("250 2.0.0 Ok: queued as 4F2B31C0", "4F2B31C0"),
        ("250 OK id=1rXk2a-000Abc-3D", "1rXk2a-000Abc-3D"),
        ("250 Ok 0100018e-aaaa-bbbb-cccc-dddddddddddd-000000", "0100018e-aaaa-bbbb-cccc-dddddddddddd-000000"),
        ("250 2.0.0 42AHk3xY012345 Message accepted for delivery", "42AHk3xY012345"),
        ("250 Ok thanks", ""),
        ("250 queued as ann.smith@example.com", ""),
    ],
)
def test_the_queue_id_is_kept_when_recognised(reply, queue_id):
    assert acceptance(reply).provider_id == queue_id
