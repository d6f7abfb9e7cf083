import json
from datetime import UTC, datetime

import pytest

from notifications.exceptions import UnreadableInput
from notifications.files.consents import read_consents
from notifications.files.export import csv_lines
from notifications.files.rows import RowError, SkippedRow
from notifications.files.suppressions import EXPORT_COLUMNS, read_suppressions
from notifications.files.times import read_time
from notifications.states import SuppressionReason

ANN, PHONE = "ann@example.com", "+14155550123"
NOON = datetime(2024, 2, 1, 12, tzinfo=UTC)
UNIX, RFC, ISO = 1706788800, '"Thu, 01 Feb 2024 12:00:00 UTC"', "2024-02-01T07:00:00-05:00"
MAILCHIMP = "Email Address,Address,Phone Number,MEMBER_RATING,{},LEID\n" + ANN + ",1 High St,555,2,{},9\n"


def postmark(reason, origin):
    return json.dumps(
        {
            "Suppressions": [
                {"EmailAddress": ANN, "SuppressionReason": reason, "Origin": origin, "CreatedAt": ISO}
            ]
        }
    )


def ses(**more):
    listed = [{"EmailAddress": ANN, "Reason": "COMPLAINT", "LastUpdateTime": float(UNIX)}]
    return json.dumps({"SuppressedDestinationSummaries": listed, **more}, indent=4)


@pytest.mark.parametrize(
    ("content", "reason", "time"),
    [
        (f'status,reason,email,created\n5.1.1,"550 ""no"",\nsuch user",{ANN},{UNIX}\n', "bounce", NOON),
        (f"email,reason,created\n{ANN},Mail domain is unknown,{UNIX}\n", "bounce", NOON),
        (f"email,created,ip\n{ANN},{UNIX},192.0.2.1\n", "complaint", NOON),
        (f"email,created\n{ANN},{UNIX}\n", "unsubscribe", NOON),
        (f"address,code,error,created_at\n{ANN},550,,{RFC}\n", "bounce", NOON),
        (f"address,tags,created_at\n{ANN},*,{RFC}\n", "unsubscribe", NOON),
        (f"address,created_at\n{ANN},{RFC}\n", "complaint", NOON),
        (postmark("HardBounce", "Recipient"), "bounce", NOON),
        (postmark("SpamComplaint", "Recipient"), "complaint", NOON),
        (postmark("ManualSuppression", "Recipient"), "unsubscribe", NOON),
        (postmark("ManualSuppression", "Customer"), "manual", NOON),
        (ses(), "complaint", NOON),
        (json.dumps({"emailAddress": ANN, "reason": "BOUNCE"}), "bounce", None),
        (f"{ANN},COMPLAINT\n", "complaint", None),
        (MAILCHIMP.format("UNSUB_TIME", "2024-02-01 12:00:00"), "unsubscribe", NOON),
        (MAILCHIMP.format("CLEAN_TIME", "2024-02-01 12:00:00"), "bounce", NOON),
        (f"Do not contact\n\nAnn <{ANN}>\n", "manual", None),
        (f"\ufeffemail,name\n{ANN},Ann\n", "manual", None),
        (f"email,status\n{ANN},opt-out\n", "unsubscribe", None),
    ],
)
def test_each_providers_export_gives_its_reason_and_time(saved, content, reason, time):
    [row] = read_suppressions(saved(content))
    assert (row.channel, row.address, row.reason, row.time) == ("email", ANN, reason, time)


def test_a_rows_reason_beats_the_default_which_beats_the_files_name(saved):
    path = saved(f"{ANN},COMPLAINT\nbob@example.com\n", "unsubscribes.csv")
    assert [row.reason for row in read_suppressions(path)] == ["complaint", "unsubscribe"]
    assert [row.reason for row in read_suppressions(path, SuppressionReason.BOUNCE)] == [
        "complaint",
        "bounce",
    ]


def test_twilio_opt_ins_are_not_suppressions(saved):
    stop, start = read_suppressions(saved(f"contact_id,status\n{PHONE},opt-out\n+14155550124,opt-in\n"))
    assert stop[:4] == (2, "sms", PHONE, "stop")
    assert start == SkippedRow(3, "An opt-in is not a suppression.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MAILCHIMP.format("LAST_CHANGED", "2024-02-01 12:00:00"), "is subscribed"),
        (MAILCHIMP.format("UNSUB_TIME", ""), "is subscribed"),
        ("phone\n1.41556E+10\n", "Row 2: A spreadsheet"),
        (f"email,reason\n{ANN},asked us to\n", "unfamiliar"),
        (f"Kunde;Grund\n{ANN};abgemeldet\n", "No header"),
    ],
)
def test_a_file_with_nothing_to_suppress_is_never_a_success(saved, content, cause):
    with pytest.raises(UnreadableInput, match=cause):
        list(read_suppressions(saved(content)))


def test_one_invalid_address_in_a_semicolon_file_is_reported_by_row_and_not_quoted(saved):
    ann, bad, bob = read_suppressions(saved(f"email;name\n{ANN};Ann\nsecret@;Cy\nbob@example.com;Bob\n"))
    assert (ann.address, type(bad), bad.number, bob.address) == (ANN, RowError, 3, "bob@example.com")
    assert "secret" not in str(bad)


def test_a_listing_that_lacks_its_last_page_says_so(saved):
    assert [row.number for row in read_suppressions(saved(ses(NextToken="t") + ses()))] == [1, 2]
    assert "next page" in list(read_suppressions(saved(ses(NextToken="t"))))[-1].why


def test_our_own_export_reads_back(saved):
    rows = [
        ("sms", PHONE, "stop", "=1+1", NOON, None),
        ("email", ANN, "soft_bounces", 'a,"b"\nc', NOON, NOON),
    ]
    assert [row[1:] for row in read_suppressions(saved("".join(csv_lines(EXPORT_COLUMNS, rows))))] == rows


def test_consents_are_read_and_never_guessed(saved):
    good, *others = read_consents(
        saved(
            "Recipient ID,email,phone,purpose,source,time,status\n"
            f"seller:1,,{PHONE},Marketing,checkout,{ISO},yes\n"
            f"seller:2,,{PHONE},marketing,checkout,01/02/2024,yes\n"
            f"seller:3,{ANN},{PHONE},marketing,checkout,{ISO},yes\n"
            f"seller:4,{ANN},,,checkout,{ISO},yes\n"
            f"seller:5,{ANN},,marketing,checkout,2999-01-01,yes\n"
            f"seller:6,{ANN},,marketing,checkout,{ISO},no\n"
        )
    )
    assert good == (2, "seller:1", "sms", PHONE, "marketing", "checkout", NOON)
    for row, cause in zip(
        others, ["YYYY-MM-DD", "channel", "purpose", "future", "not an opt-in"], strict=True
    ):
        assert cause in row.why


@pytest.mark.parametrize(
    "text", [f"{UNIX}000", "2024/02/01 12:00", "Feb 1, 2024 12:00 PM", "1 Feb 2024 13:00 GMT+1"]
)
def test_a_time_with_one_meaning_is_read(text):
    assert read_time(text) == NOON


@pytest.mark.parametrize(
    "text", ["01/02/2024", "1.2.2024", "13/02/24", "Feb 2024", "45323", "1 Feb 2024 1:00 IST", "soon"]
)
def test_a_time_without_one_meaning_is_an_error_that_names_the_fix(text):
    with pytest.raises(UnreadableInput, match="YYYY-MM-DD"):
        read_time(text)
