import csv
from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from notifications.api import record_consent, withdraw_consent
from notifications.ledger import consents
from notifications.ledger.suppressions import NewSuppression, in_force_for, suppress
from notifications.management import output
from notifications.models import AuditEntry, Consent, Suppression
from notifications.operations import importing
from notifications.operations.suppressions import add_suppression, lift_suppression
from tests.commands import command
from tests.permission.people import ANN, PHONE, STAFF, agree_to_tips, suppressed, text_us
from tests.shop import order_sms, seller, standing

pytestmark = pytest.mark.django_db
OPT_INS = "recipient_id,address,purpose,time\n"


@pytest.fixture
def load(tmp_path):
    def load_file(content, *flags, what="suppressions", name="list.csv", out=None):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return command(what, "import", tmp_path / name, *flags, out=out)

    return load_file


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffemail,name\r\nAnn@example.com,Ann\r\n",
        "EMAIL;Name\nAnn@example.com;Doe, Ann\n",
        "Do not contact\n\nE-mail\tname\n\nAnn@Example.com\tAnn\n",
        "Ann@example.com\n",
    ],
)
def test_a_list_saved_from_a_spreadsheet_imports_and_can_be_imported_again(load, content):
    assert load(content) == "1 added.\n"
    assert load(content) == "0 added, 1 already there.\n"
    assert suppressed() == [("Ann@example.com", "manual")]


def test_a_bad_row_is_reported_by_number_and_the_good_ones_are_kept(load):
    content = f"email\n{ANN}\nnot an address\nbo@example.com\n"
    with pytest.raises(CommandError, match="bad rows"):
        load(content, out=(out := StringIO()))
    lines = out.getvalue().splitlines()

    assert (lines[0][:7], lines[1]) == ("Row 3: ", "2 added, 1 bad.")
    assert len(suppressed()) == 2


@pytest.mark.parametrize("content", ["", "email\n", "email\nnobody\n", "name\nAnn\n"])
def test_a_file_that_gives_nothing_is_never_a_success(load, content):
    with pytest.raises(CommandError):
        load(content)


def test_a_file_that_turns_unreadable_says_how_much_was_stored(load, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 70)
    rows = "".join(f"seller{number}@example.com,{'x' * 500}\n" for number in range(500))
    with pytest.raises(CommandError, match="not UTF-8") as error:
        load(f"email,note\n{rows}".encode() + b"zo\xeb@example.com,\n")

    stored = Suppression.objects.count()
    assert stored > 70
    assert f"stored: {stored} added" in str(error.value)
    assert AuditEntry.objects.get(action="import_suppressions").details["added"] == stored


def test_progress_is_shown(load, monkeypatch):
    monkeypatch.setattr(output, "PROGRESS_EVERY", 0)
    assert "(100%)" in load(ANN)


def test_as_names_the_kind_and_reason_goes_to_the_audit_log(load):
    load(ANN, "--as", "unsubscribe", "--reason", "moving from Mailchimp")

    assert suppressed() == [(ANN, "unsubscribe")]
    assert {entry.reason for entry in AuditEntry.objects.all()} == {"moving from Mailchimp"}


@pytest.mark.parametrize(("name", "also"), [("suppression_bounces.csv", ["vague"]), ("blocks.csv", [])])
def test_sendgrid_blocks_are_not_dead_addresses(load, name, also):
    content = (
        "status,reason,email,created\n"
        "5.1.1,550 5.1.1 User unknown,dead@example.com,1700000000\n"
        "5.7.1,550 5.7.1 Service unavailable,policy@example.com,1700000000\n"
        "550,Your IP is on a blocklist,listed@example.com,1700000000\n"
        "4.0.0,Try again later,busy@example.com,1700000000\n"
        "5.0.0,550 No thanks,vague@example.com,1700000000\n"
    )
    assert "Row 3: The server blocked" in load(content, name=name)
    assert suppressed() == [(f"{local}@example.com", "bounce") for local in ["dead", *also]]


@pytest.mark.parametrize("date", ["2020-01-01", "", "2999-01-01"])
def test_importing_a_bounce_again_does_not_undo_its_lift(load, date):
    content = f"email,reason,date\n{ANN},bounce,{date}\n"
    load(content)
    lift_suppression("default", STAFF, ANN)

    assert "0 added, 1 left out" in load(content)
    assert suppressed() == []


def test_an_old_unsubscribe_does_not_beat_a_consent_that_was_given_again_since(load):
    agree_to_tips(at=year(2019))
    agree_to_tips(at=year(2022))
    load(f"email,reason,date\n{ANN},unsubscribe,2021-01-01\n")
    assert suppressed() == []

    load(f"email,reason,date\n{ANN},unsubscribe,2023-01-01\n")
    assert suppressed() == [(ANN, "unsubscribe")]


def test_an_unsubscribe_with_no_date_beats_a_consent(load):
    agree_to_tips()
    load(ANN, "--as", "unsubscribe")
    assert suppressed() == [(ANN, "unsubscribe")]


@given(
    st.lists(st.sampled_from(["stop", "transactional", "marketing"]), min_size=1, max_size=6), st.randoms()
)
def test_the_latest_word_wins_in_whatever_order_history_is_imported(words, random):
    number, now = f"+1415555{Suppression.objects.count() + Consent.objects.count():04}", year(2025)
    history = [(word, year(2020) + timedelta(day)) for day, word in enumerate(words)]
    for word, at in random.sample(history, len(history)):
        if word == "stop":
            suppress("default", [NewSuppression("sms", number, word, "", at)], actor="sam", now=now)
        else:
            consents.record("default", [consents.NewConsent("1", "sms", number, word, "form", at)], now)

    since_stop = " ".join(words).rpartition("stop")[2].split()
    in_force = set(in_force_for("default", number, now).values_list("reason", flat=True))
    assert ("stop" in in_force) == (not since_stop)
    assert bool(in_force) == ("stop" in words and "marketing" not in since_stop)


def test_imported_consent_lets_sms_go_out(load, pipeline):
    content = f"{OPT_INS}seller:73,+1 415 555 0123,transactional,2024-02-01\n"
    assert load(content, what="consents") == "1 added.\n"
    assert load(content, what="consents") == "0 added, 1 already there.\n"
    intent = order_sms(consent=False)
    pipeline("twilio").drain()

    assert standing(intent) == ("submitted", "")


def test_an_old_list_of_opt_ins_undoes_neither_a_stop_nor_a_withdrawal(load):
    text_us("STOP")
    record_consent(seller(email=ANN), "email", source="form", purpose="marketing")
    withdraw_consent(seller(email=ANN), "email")
    load(f"{OPT_INS}1,{PHONE},transactional,2024-02-01\n1,{ANN},marketing,2024-02-01\n", what="consents")

    assert suppressed() == [(PHONE, "stop")]
    assert not Consent.objects.filter(channel="email", withdrawn_at__isnull=True).exists()


@pytest.mark.django_db(databases=["default", "eu"])
def test_an_export_stays_text_and_imports_into_the_region_that_is_named(configure, tmp_path):
    add_suppression("default", STAFF, "=1+2@example.com", expires_at=year(2999))
    text_us("STOP")
    lift_suppression("default", STAFF, add_suppression("default", STAFF, ANN).pk)
    command("suppressions", "export", file := tmp_path / "all.csv")
    printed = command("suppressions", "export")
    configure(REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}})
    with pytest.raises(CommandError, match="Give --region, one of: us, eu"):
        command("suppressions", "import", file)
    command("suppressions", "import", file, "--region", "eu")

    assert file.read_bytes().decode() == printed
    assert [row[1] for row in csv.reader(printed.splitlines()[1:])] == ["'=1+2@example.com", f"'{PHONE}"]
    facts = Suppression.objects.order_by("address").values("address", "reason", "created_at", "expires_at")
    assert list(facts.using("eu")) == list(facts.exclude(address=ANN))
