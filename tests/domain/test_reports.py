import csv
import gzip
import io
import json
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from notifications.domain.reports import summarise_reports
from notifications.domain.unpacking import MAX_BYTES
from notifications.exceptions import UnreadableInput
from tests.commands import command

SAMPLES = Path(__file__).parents[3] / "shared/data/dmarc"
RECORD = (
    "<record><row><source_ip>{}</source_ip><count>{}</count><policy_evaluated><disposition>{}</disposition>"
    "<dkim>{}</dkim><spf>{}</spf></policy_evaluated></row></record>"
)
REPORT = (
    "<feedback><report_metadata><org_name>Receiver</org_name><report_id>7</report_id></report_metadata>"
    "<policy_published><domain>example.com</domain></policy_published>"
    + RECORD.format("192.0.2.1", 5, "none", "Pass", "fail")
    + RECORD.format("192.0.2.1", 4, "none", "pass", "pass")
    + RECORD.format("192.0.2.9", 2, "reject", "fail", "fail")
    + "</feedback>"
).encode()


def zipped(*documents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, document in enumerate(documents):
            archive.writestr(zipfile.ZipInfo(f"{index}.xml"), document, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def mailed(data):
    message = EmailMessage()
    message.set_content("A report is attached.")
    message.add_attachment(data, "application", "octet-stream", filename="report.zip")
    return bytes(message)


@pytest.fixture
def read(tmp_path):
    def run(data, *options):
        (tmp_path / "report").write_bytes(data)
        return command("dmarc", "read", tmp_path / "report", *options)

    return run


PACKINGS = {
    "xml": bytes,
    "gzip": gzip.compress,
    "gzip with stray bytes": lambda data: gzip.compress(data) + b"\r\n",
    "zip": zipped,
    "email": lambda data: mailed(zipped(data)),
    "namespace": lambda data: data.replace(
        b"<feedback>", b'<feedback xmlns="urn:ietf:params:xml:ns:dmarc-2.0">'
    ),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_every_packing_gives_the_same_counts_with_failing_sources_first(read, packing):
    result = json.loads(read(PACKINGS[packing](REPORT), "--json"))
    assert (result["records"], result["messages"], result["passed"]) == (3, 11, 9)
    assert [list(source.values()) for source in result["sources"]] == [
        ["192.0.2.9", 2, 0, 0, 0, 0, 2],
        ["192.0.2.1", 9, 9, 9, 4, 0, 0],
    ]


REFUSALS = {
    "empty": lambda: b"",
    "not well-formed": lambda: REPORT[:-5],
    "not a DMARC": lambda: b"<html/>",
    "lacks": lambda: b"<feedback/>",
    "Record 1": lambda: REPORT.replace(b">5<", b">-5<"),
    "entities": lambda: b'<!DOCTYPE feedback [<!ENTITY a "b">]>' + REPORT,
    "nested": lambda: b"<feedback>" + b"<a>" * 1000,
    "cut short": lambda: gzip.compress(REPORT)[:-9],
    "holds no": lambda: b"Subject: hello\n\nNo attachment.",
    "larger than": lambda: gzip.compress(b" " * (MAX_BYTES + 9), 1),
    "limit of": lambda: zipped(*[b" " * (MAX_BYTES // 2) + REPORT] * 2),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_bad_file_is_refused_with_its_cause(read, cause):
    with pytest.raises(CommandError, match=cause):
        read(REFUSALS[cause]())


def test_control_characters_in_a_report_do_not_reach_the_terminal(read):
    assert r"from A\x9b2J\nB" in read(REPORT.replace(b"Receiver", b"A&#155;2J&#10;B"))


@given(
    st.sampled_from([REPORT, gzip.compress(REPORT, mtime=0), zipped(REPORT)]),
    st.integers(0),
    st.binary(max_size=4),
)
def test_a_damaged_report_is_read_or_refused_but_never_crashes(tmp_path_factory, data, place, damage):
    path, place = tmp_path_factory.getbasetemp() / "damaged", place % len(data)
    path.write_bytes(data[:place] + damage + data[place + len(damage) :])
    try:
        summary = summarise_reports(path)
    except UnreadableInput:
        return
    assert summary.passed <= summary.messages


@pytest.mark.skipif(not SAMPLES.exists(), reason="the public sample reports are absent")
def test_public_reports_give_the_expected_counts(read):
    for row in csv.DictReader((SAMPLES / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        data = (SAMPLES / row["file"]).read_bytes()
        if row["well_formed"] == "0":
            with pytest.raises(CommandError, match=r"empty|not well-formed"):
                read(data)
            continue
        result = json.loads(read(data, "--json"))
        for ours, theirs in [("records", "records"), ("messages", "messages"), ("passed", "messages_pass")]:
            assert result[ours] == int(row[theirs]), row["file"]
        assert list(result["reports"][0].values())[:3] == [row["org_name"], row["report_id"], row["domain"]]
