import io
import json
import re
import shlex
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from notifications.management.subcommands import send as send_command
from notifications.models import AuditEntry, Intent
from tests.commands import command
from tests.http_api.service import order
from tests.shop import count

pytestmark = pytest.mark.django_db

HEADER = "recipient_id,email,seller_name"
ANN, BO = "s1,ann@example.com,Ann", "s2,bo@example.com,Bo"
WELCOME = ("--type", "seller_welcome", "--event", "onboarding")


@pytest.fixture
def send(tmp_path, monkeypatch):
    """The command's lines, and last its error if it had one."""
    monkeypatch.setattr(send_command, "ROWS_PER_COMMIT", 2)

    def run(lines, *options):
        path, out = tmp_path / "rows", io.StringIO()
        path.write_text("\n".join(lines), errors="surrogateescape")
        try:
            command("send", path, *options, out=out)
        except CommandError as error:
            out.write(f"Error: {error}")
        return out.getvalue()

    return run


def test_a_rerun_sends_only_the_mended_row_whatever_the_order(send, pipeline):
    running = pipeline("smtp")
    first = send([HEADER, ANN, "s3,cy@example.com,", BO], *WELCOME, "--batch", "b")
    assert "Row 3: 'seller_name' is missing." in first
    assert "2 created, 0 already there, 0 in conflict, 1 refused.\nError" in first
    running.drain()
    second = send([HEADER, "s3,cy@example.com,Cy", BO, ANN], *WELCOME)
    assert second.endswith("1 created, 2 already there, 0 in conflict, 0 refused.\n")
    running.drain()
    assert (count(), count(state="submitted", attempts=1), count(batch="b")) == (3, 3, 2)
    assert AuditEntry.objects.filter(action="send_file").count() == 2


def test_a_dry_run_writes_nothing_and_foretells_the_real_one(send):
    send([HEADER, ANN], *WELCOME)
    rows = [
        HEADER,
        BO,
        "s2,bo@example.com,Bob",
        ANN,
        "s1,new@example.com,Ann",
        BO,
        "s2,b@example.com,Bo",
        "s4,x,X",
    ]
    dry = send(rows, *WELCOME, "--dry-run")
    assert (count(), AuditEntry.objects.count()) == (1, 1)
    real = send(rows, *WELCOME)
    for said in (dry, real):
        assert re.findall(r"Row (\d)", said) == ["3", "5", "7", "8"]
        assert "created, 2 already there, 3 in conflict, 1 refused." in said
        assert "example.com" not in said
    assert "different context.seller_name." in real


def test_json_lines_may_be_flat_or_as_for_http_and_keep_every_digit(send):
    nested = order(1, context={"total": "X"}, send_at="2099-01-01T00:00:00Z")
    flat = {
        "type": "new_order",
        "event": "order:2",
        "recipient_id": 7,
        "email": "bo@example.com",
        **nested["context"],
    }
    lines = [
        json.dumps(item).replace('"X"', "12345678901234567.10") for item in (nested, flat, order(3, extra=1))
    ]
    said = send([*lines, "{"])
    assert "Row 3: Object contains unknown field `extra`." in said
    assert "Row 4: It is not valid JSON" in said
    assert [intent.context["total"] for intent in Intent.objects.filter(channel="email")] == [
        "12345678901234567.10"
    ] * 2
    assert count(reason="scheduled") == 1


def test_cells_become_the_declared_types(send, declare):
    declare("typed", variables={"name": str, "is_paid": bool, "prices": list[Decimal]})
    rows = [
        "Recipient ID;E-mail;Name;context.name;Is paid;Prices;Notes",
        "s1;ann@example.com;Ann;Vase;yes;[9.90];x",
    ]
    assert "Columns not used: notes." in send(rows, "--type", "typed", "--event", "e")
    intent = Intent.objects.get(channel="email")
    assert (intent.name, intent.context) == ("Ann", {"name": "Vase", "is_paid": True, "prices": ["9.90"]})


@pytest.mark.parametrize(
    ("items", "total", "decimal", "expected"),
    [
        ("10.0", "49.50", "", (10, "49.50")),
        ("1", "0.125", "", (1, "0.125")),
        ("1.200", "1.234", "comma", (1200, "1234")),
        ("1 200", "-1.234,50", "comma", (1200, "-1234.50")),
        ("1,200", "1.234", "point", (1200, "1.234")),
        ("1", "1.234", "", "Give --decimal"),
        ("1.000", "5", "", "Give --decimal"),
        ("1", "49,50", "", "Give --decimal"),
        ("1", "49.50", "comma", "not a number with a decimal comma"),
        ("1", "1.23E+11", "", "exponent"),
        ("1.5", "5", "", "whole number"),
    ],
)
def test_the_marks_in_a_number_are_never_guessed(send, declare, items, total, decimal, expected):
    declare("priced", variables={"items": int, "total": Decimal})
    options = ("--type", "priced", "--event", "e", *(["--decimal", decimal] if decimal else []))
    said = send(["recipient_id;email;items;total", f"s1;ann@example.com;{items};{total}"], *options)
    if isinstance(expected, str):
        assert expected in said
    else:
        assert Intent.objects.get(channel="email").context == {"items": expected[0], "total": expected[1]}


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (["email,seller_name", "ann@example.com,Ann"], WELCOME, "recipient_id"),
        ([HEADER, ANN], WELCOME[:2], "give --event"),
        ([HEADER, ANN], ("--type", "seller_welcom"), "Did you mean"),
        ([f"{HEADER},event", f"{ANN},other"], WELCOME, "not the one given with --event"),
        ([f"{HEADER},send_at", f"{ANN},2030-01-02 09:00"], WELCOME, "time zone"),
        ([HEADER, "1.23E+11,ann@example.com,Ann"], WELCOME, "scientific notation"),
        ([HEADER], WELCOME, "no rows"),
    ],
)
def test_what_cannot_be_sent_safely_is_named(send, rows, options, cause):
    said = send(rows, *options)
    assert cause in said
    assert "Error" in said
    assert count() == 0


def test_rows_before_a_break_in_the_file_are_kept_and_counted(send):
    said = send([json.dumps([order(1), order(2), order(3), order(4)])[:-20]])
    assert "3 created" in said
    assert "Row 4 of the JSON list" in said


@pytest.mark.django_db(databases=["default", "eu"])
def test_several_regions_need_one_to_be_named(send, configure):
    configure(REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}})
    assert "Give --region" in send([HEADER, ANN], *WELCOME)
    send([HEADER, ANN], *WELCOME, "--region", "eu")
    assert (count(), Intent.objects.using("eu").count()) == (0, 1)


def test_the_documented_example_prints_what_it_says(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[1] / "docs/bulk-sending.md").read_text()
    monkeypatch.chdir(tmp_path)
    Path("sellers.csv").write_text(re.search(r"```csv\n(.*?)```", manual, re.DOTALL)[1])
    for line, documented in re.findall(r"^\$ python manage.py (.*)\n([^$`]*)", manual, re.MULTILINE):
        with suppress(CommandError):
            call_command(*shlex.split(line), stdout=(out := io.StringIO()))
        assert out.getvalue() == documented
    assert count() == 1
