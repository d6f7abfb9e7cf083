import csv
from base64 import encodebytes
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notifications.bounces.evidence import evidence_from
from notifications.bounces.reports import MAX_REPORT_BYTES, Kind, read_report
from notifications.exceptions import UnreadableInput
from notifications.states import Cause, Outcome
from tests.bounces.samples import block, report
from tests.emails import REFERENCE

PUBLIC_SAMPLES = Path(__file__).parents[2].parent / "shared/data/bounces"


def evidence_in(data):
    return [evidence for found in read_report(data) for evidence in evidence_from(found)]


@pytest.mark.parametrize(
    ("status", "diagnostic", "cause"),
    [
        ("5.1.1", "", Cause.BAD_ADDRESS),
        ("5.0.0", "550 5.1.1 Nope", Cause.BAD_ADDRESS),
        ("5.0.0", "550-The account that you\n550 named does not exist", Cause.BAD_ADDRESS),
        ("5.4.4", "Host or domain name not found", Cause.BAD_ADDRESS),
        ("5.0.0 (no such user)", "", Cause.BAD_ADDRESS),
        ("5.4.1", "550 5.4.1 Recipient address rejected: Access denied. AS(1)", Cause.BAD_ADDRESS),
        ("5.1.3", "553 https://dnsbl.example.com/?ip=192.0.2.1", Cause.REJECTED),
        ("5.1.1", "filter: cannot open its lock file", Cause.UNREACHABLE),
        ("5.1.1", "550 Mailbox full", Cause.UNREACHABLE),
        ("5.2.2", "", Cause.UNREACHABLE),
        ("4.4.3", "Host not found, try again", Cause.UNREACHABLE),
        ("5.1.1", "550 5.7.1 Go away", Cause.REJECTED),
        ("5.7.1", "550 Invalid recipient", Cause.REJECTED),
        ("5.0.0", "554 Looks like spam", Cause.REJECTED),
        ("5.0.0", "553 Domain of sender address does not exist", Cause.REJECTED),
        ("5.0.0", "5.1.0 - Unknown address error 550-'Go away'", Cause.UNFAMILIAR),
        ("5.0.0", "550 <user-unknown@example.com> 192.5.1.1 says no", Cause.UNFAMILIAR),
    ],
)
def test_only_a_dead_address_is_a_hard_bounce(status, diagnostic, cause):
    data = report(block(status, diagnostic))
    assert [found.kind for found in read_report(data)] == ["hard" if cause is Cause.BAD_ADDRESS else "soft"]
    (evidence,) = evidence_in(data)
    assert (evidence.outcome, evidence.cause, evidence.reference) == (Outcome.BOUNCED, cause, REFERENCE)


@pytest.mark.parametrize(
    ("action", "outcome"),
    [
        ("Delayed", Outcome.ACCEPTED),
        ("relayed", Outcome.ACCEPTED),
        ("delivered (to mailbox)", Outcome.DELIVERED),
        ("ann@example.com", Outcome.NO_NEWS),
    ],
)
def test_only_a_failure_is_a_bounce(action, outcome):
    (evidence,) = evidence_in(report(block(action=action)))
    assert (evidence.outcome, evidence.cause) == (outcome, Cause.NONE)
    assert "@" not in evidence.status


@pytest.mark.parametrize("gap", ["", "\n"])
def test_each_recipient_has_its_own_verdict(gap):
    second = "Original-Recipient: rfc822; bo@example.com\n" + block("5.2.2", "", recipient="<Bo@example.com>")
    found = read_report(report(block() + gap + second))
    assert [(each.recipient, each.kind, each.forwarded) for each in found] == [
        ("ann@example.com", Kind.HARD, False),
        ("bo@example.com", Kind.SOFT, False),
    ]


def test_the_order_of_a_recipients_fields_does_not_matter():
    lines = ["Original-Recipient: rfc822; ann@example.com", *block().splitlines()]
    (found,) = read_report(report("\n".join(reversed(lines))))
    assert (found.recipient, found.kind) == ("ann@example.com", Kind.HARD)
    (found,) = read_report(report("\n".join([*lines[1:3], lines[0], *lines[3:]])))
    assert (found.recipient, found.kind) == ("ann@example.com", Kind.HARD)


def test_a_dead_member_does_not_condemn_the_alias_that_we_wrote_to():
    (evidence,) = evidence_in(report("Original-Recipient: rfc822; team@example.com\n" + block()))
    assert (evidence.outcome, evidence.cause) == (Outcome.BOUNCED, Cause.UNREACHABLE)


def test_without_a_diagnostic_the_explanation_for_people_is_read():
    words = "Your mail may be spam.\n\nann@example.com: Domain does not exist"
    assert read_report(report(block("5.0.0", ""), words=words))[0].kind is Kind.HARD


@pytest.mark.parametrize(
    ("feedback", "outcome"),
    [("abuse", Outcome.COMPLAINED), ("not-spam", Outcome.NO_NEWS), ("auth-failure", Outcome.NO_NEWS)],
)
def test_not_all_feedback_is_a_complaint(feedback, outcome):
    data = report(f"Feedback-Type: {feedback}\n", kind="feedback-report")
    assert read_report(data)[0].recipient == "ann@example.com"
    assert [evidence.outcome for evidence in evidence_in(data)] == [outcome]


@pytest.mark.parametrize(
    "data",
    [
        report(f"Original-Envelope-Id: {REFERENCE}\n", block(), returned=""),
        report(to=f"<bounces+{REFERENCE.upper()}@shop.example.com>", returned=""),
        report(returned=f"Message-ID:\n <{REFERENCE}@shop.example.com>\n"),
    ],
)
def test_the_reference_is_found_wherever_it_survived(data):
    assert read_report(data)[0].references == (REFERENCE,)


def test_mail_that_is_no_report_or_has_no_reference_is_no_evidence():
    assert evidence_in(report(returned="")) == []
    assert read_report(f"To: bounces+{REFERENCE}@example.com\n\nAction: failed\nStatus: 5.1.1".encode()) == []


def test_text_in_the_returned_message_is_not_taken_for_the_report():
    data = report(block("5.2.2", ""), returned=f"Subject: Hi\n\nFeedback-Type: abuse\n{block()}")
    assert [found.kind for found in read_report(data)] == [Kind.SOFT]
    free_text_bounce = b'Content-Type: multipart/mixed; boundary="b"\n\n--b\n\nSorry.\n--b\n'
    free_text_bounce += f"Content-Type: message/rfc822\n\nSubject: Hi\n\n{block()}\n--b--\n".encode()
    assert read_report(free_text_bounce) == []


@pytest.mark.parametrize(
    "data",
    [
        report().replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf\n" + report(),
        b"From MAILER-DAEMON  Wed Jul  1 17:00:00 2026\nReceived: again\n" + report(),
    ],
)
def test_the_same_report_saved_another_way_is_the_same_evidence(data):
    assert evidence_in(data) == evidence_in(report())


def test_a_later_report_on_the_same_message_has_another_id():
    assert evidence_in(report(block(action="delayed")))[0].event_id != evidence_in(report())[0].event_id


@pytest.mark.parametrize(
    "data",
    [
        b"Subject: Fwd\nContent-Type: message/rfc822\n\n" + report(),
        report().replace(b'boundary="b"', b'boundary="lost"'),
        b"Content-Type: message/global-delivery-status\nContent-Transfer-Encoding: base64\n\n"
        + encodebytes(block().replace("\n", "\r\n").encode()),
    ],
)
def test_a_forwarded_damaged_or_encoded_report_is_still_read(data):
    assert [(found.recipient, found.kind) for found in read_report(data)] == [("ann@example.com", Kind.HARD)]


def test_every_message_of_an_mbox_is_read():
    assert len(read_report((b"From MAILER-DAEMON Wed Jul  1 17:00:00 2026\n" + report() + b"\n") * 3)) == 3


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (bytes, "email headers"),
        (lambda: report().decode().encode("utf-16"), "email headers"),
        (lambda: bytes(MAX_REPORT_BYTES + 1), "larger than"),
        (lambda: b"Content-Type: multipart/mixed; boundary=b\n\n--b\n" * 2000, "parts"),
        (lambda: b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\n" * 9000, "parts"),
        (lambda: report(*[block()] * 1001), "recipients"),
    ],
)
def test_what_is_no_email_or_past_a_limit_is_refused_with_the_reason(make, complaint):
    with pytest.raises(UnreadableInput, match=complaint):
        read_report(make())


@given(
    st.lists(st.tuples(st.integers(0, len(report())), st.integers(0, 30), st.binary(max_size=8)), max_size=6)
)
def test_a_damaged_report_gives_storable_evidence_or_a_clear_refusal(edits):
    data = report()
    for start, length, replacement in edits:
        data = data[:start] + replacement + data[start + length :]
    with suppress(UnreadableInput):
        for evidence in evidence_in(data):
            assert b"\0" not in (evidence.detail + evidence.status + evidence.event_id).encode()


@pytest.mark.skipif(not PUBLIC_SAMPLES.is_dir(), reason="needs Sisimai's collection of bounces")
def test_most_real_hard_bounces_are_found_and_few_others_are_called_hard():
    found = {path.name: read_report(path.read_bytes()) for path in PUBLIC_SAMPLES.glob("*.eml")}
    called_hard = {"0": [], "1": []}
    with (PUBLIC_SAMPLES / "expected.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            standard = row["report_part"] in ("delivery-status", "feedback-report")
            if standard and row["disputed"] == "0" and row["reason"] != "filtered":
                hard = [each.recipient for each in found[row["file"]] if each.kind is Kind.HARD]
                called_hard[row["hardbounce"]].append(row["recipient"].lower() in hard)

    assert sum(called_hard["1"]) >= 0.8 * len(called_hard["1"]) > 0
    assert sum(called_hard["0"]) <= 0.05 * len(called_hard["0"])
