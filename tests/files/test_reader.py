import json
import os
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notifications.exceptions import UnreadableInput
from notifications.files.export import csv_lines
from notifications.files.reader import read_rows
from notifications.files.rows import MAX_ROW_CHARACTERS, Row

CLEAN = "email,name\nann@example.com,Ann\nbob@example.com,Bob\n"
ANN, BOB = ({"email": f"{name.lower()}@example.com", "name": name} for name in ("Ann", "Bob"))


def names(path, **options):
    return {
        row.number: row.text("name") if isinstance(row, Row) else row.why
        for row in read_rows(path, ["email"], **options)
    }


@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        ("\ufeff" + CLEAN, (2, 3)),
        *((CLEAN.replace(",", separator), (2, 3)) for separator in (";", "\t", "|", " , ")),
        *((CLEAN.replace("\n", ending), (2, 3)) for ending in ("\r\n", "\r", ",,\n")),
        ("sep=:\n" + CLEAN.replace(",", ":"), (2, 3)),
        (CLEAN.replace("email,name", ' "E-Mail" , NAME '), (2, 3)),
        (CLEAN.replace("\n", "\n,\n"), (3, 5)),
        ("Email\nExported by,cy@example.com\n\n".replace("Email", "Our list") + CLEAN, (5, 6)),
        ("Email\n\n" + CLEAN, (4, 5)),
        (CLEAN.replace(",Ann", ',"Ann\n"'), (2, 3)),
        (CLEAN.replace("Ann\n", "Ann\nemail,name\n"), (2, 4)),
        ("email,name,name\nann@example.com,,Ann\nbob@example.com,Bob\n", (2, 3)),
        (f"{json.dumps(ANN)}\r\n\r\n{json.dumps(BOB)}", (1, 3)),
        (json.dumps([ANN, BOB], indent=2), (1, 2)),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows_under_the_numbers_they_see(saved, content, numbers):
    rows = list(read_rows(saved(content), ["email"]))
    assert [(row.number, {key: row.text(key) for key in ANN}) for row in rows] == list(
        zip(numbers, [ANN, BOB], strict=True)
    )


@pytest.mark.parametrize(
    ("cell", "cause"),
    [('"Cy', "not closed"), ("Cy,Young", "more than 2 cells"), ("y" * 3 * MAX_ROW_CHARACTERS, "longer than")],
    ids=["quote", "ragged", "long"],
)
@pytest.mark.parametrize("last", ["Bob", '"Bob"'])
def test_a_bad_row_is_reported_and_the_rows_after_it_are_kept(saved, cell, cause, last):
    rows = names(
        saved(f"email,name\r\ncy@example.com,{cell}\r\nann@example.com,Ann\r\nbob@example.com,{last}\r\n")
    )
    assert cause in rows.pop(2)
    assert rows == {3: "Ann", 4: "Bob"}


def test_two_stray_quotes_do_not_swallow_rows_silently(saved):
    assert (
        "2 lines that look like rows" in names(saved(CLEAN.replace("Ann", '"Ann').replace("Bob", 'Bob"')))[2]
    )


def test_repeated_columns_that_disagree_are_an_error_when_used(saved):
    with pytest.raises(UnreadableInput, match="'name' is repeated"):
        names(saved("email,name,Name\nann@example.com,Ann,Bob\n"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not valid"),
        ("[]", "not a JSON object"),
        ("[" * 9000, "nested"),
        ('{"a":' * 21 + "1" + "}" * 21, "nested"),
    ],
    ids=["cut", "list", "very deep", "deep"],
)
def test_a_bad_json_line_spoils_no_other(saved, line, cause):
    rows = names(saved(f"{json.dumps(ANN)}\n{line}\n{json.dumps(BOB)}\n"))
    assert cause in rows.pop(2)
    assert rows == {1: "Ann", 3: "Bob"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\ufeff\n", "empty"),
        ("email,name\n,\n", "no rows"),
        ("[]", "no rows"),
        (CLEAN.replace(",", ":"), "Separate columns with"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.encode("utf-16-le"), "CSV UTF-8"),
        (CLEAN.replace("Bob", "Zoë").encode("cp1252"), "CSV UTF-8"),
        (json.dumps([ANN, BOB])[:-1], "cut short"),
    ],
)
def test_an_unusable_file_is_an_error_that_names_the_cause(saved, content, cause):
    with pytest.raises(UnreadableInput, match=cause):
        names(saved(content))


def test_standard_input_is_read_with_progress_but_no_total(monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, CLEAN.encode())
    os.close(writing)
    seen = []
    with os.fdopen(reading) as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        assert names("-", progress=lambda *report: seen.append(report)) == {2: "Ann", 3: "Bob"}
    assert seen[-1] == (len(CLEAN), None)


@pytest.mark.parametrize("form", ["csv", "lines", "list"])
def test_a_large_file_is_streamed_with_progress(saved, form):
    row = json.dumps({"name": "n" * 2000})
    forms = {
        "csv": "email\n" + f"{'n' * 2000}\n" * 4000,
        "lines": f"{row}\n" * 4000,
        "list": f"[{','.join([row] * 4000)}]",
    }
    path, seen = saved(forms[form]), []
    tracemalloc.start()
    try:
        rows = read_rows(path, ["email"], progress=lambda *report: seen.append(report))
        assert sum(isinstance(row, Row) for row in rows) == 4000
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()
    assert seen[0][0] < seen[-1][0] == seen[-1][1] == len(forms[form])


@pytest.mark.parametrize("value", ["=1+1", "+14155550123", "-1", "@SUM(A1)", "\t=1", " =1", "007", "1e5"])
def test_an_exported_cell_stays_text_in_a_spreadsheet(value):
    assert list(csv_lines(["a"], [[value]]))[1] == f'"\'{value}"\r\n'


@given(st.lists(st.text(st.sampled_from("'\"=+@,;|\r\n\t 1aé\u2028")), min_size=1))
def test_an_export_reads_back_to_the_same_values(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "export.csv"
    path.write_text(
        "".join(csv_lines(["email", "name"], (["a@example.com", v] for v in values))), "utf-8", newline=""
    )
    assert [row.value("name") for row in read_rows(path, ["email"])] == values
