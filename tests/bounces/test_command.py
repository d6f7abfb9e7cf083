import io
import json
import sys

import pytest
from django.core.management import CommandError
from django.db import OperationalError

from notifications.delivery import receipts
from tests.bounces.samples import block, report
from tests.commands import command


def bounces(*arguments, out=None):
    return command("bounces", *arguments, out=out)


@pytest.fixture
def maildir(tmp_path):
    for folder in ("new", "cur", "tmp"):
        (tmp_path / folder).mkdir()
    (tmp_path / "new/1").write_bytes(report(block(diagnostic="550 User unknown\x1b[2J")))
    (tmp_path / "new/2").write_bytes(b"Subject: Out of office\n\nBack on Monday.\n")
    return tmp_path


@pytest.fixture
def piped_report(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(report())))


@pytest.fixture
def database_down(monkeypatch):
    def refuse(databases, evidence):
        raise OperationalError("Key (destination)=(ann@example.com)")

    monkeypatch.setattr(receipts, "apply_bounces", refuse)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_read_shows_every_file_that_it_can_and_names_the_others(maildir):
    out = io.StringIO()
    with pytest.raises(CommandError, match="absent: No such file"):
        bounces("read", maildir / "new/1", maildir / "absent", maildir / "new/2", "--json", out=out)
    assert [(row["file"], row["recipient"], row["kind"]) for row in json.loads(out.getvalue())] == [
        (str(maildir / "new/1"), "ann@example.com", "hard"),
        (str(maildir / "new/2"), "", "other"),
    ]


def test_read_prints_no_control_characters(maildir):
    assert bounces("read", maildir / "new/1").endswith(
        "hard  ann@example.com  failed  5.1.1  550 User unknown [2J\n"
    )


def test_a_piped_report_that_is_not_ours_is_ignored(db, piped_report):
    assert bounces("ingest") == "Reports: 1. Matched to our messages: 0.\n"


def test_a_maildir_is_emptied_of_all_but_what_cannot_be_read(db, maildir):
    (maildir / "new/0").write_bytes(b"")
    with pytest.raises(CommandError, match="new/0") as raised:
        bounces("ingest", "--maildir", maildir)
    assert raised.value.returncode == 65
    assert (names_in(maildir / "new"), names_in(maildir / "cur")) == (["0"], ["1:2,S", "2:2,"])


def test_with_the_database_down_the_report_is_kept_for_later(database_down, piped_report, maildir):
    for source in (["-"], ["--maildir", maildir]):
        with pytest.raises(CommandError) as raised:
            bounces("ingest", *source)
        assert raised.value.returncode == 75
        assert "@" not in str(raised.value)
    assert "1" in names_in(maildir / "new")


def test_a_folder_that_is_no_maildir_is_named(tmp_path):
    with pytest.raises(CommandError, match="not a maildir"):
        bounces("ingest", "--maildir", tmp_path)
