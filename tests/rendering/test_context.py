import json
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NotRequired, TypedDict
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from django.contrib.auth.models import User
from django.utils.translation import gettext_lazy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from notifications.messages import Attachment
from notifications.rendering import freeze_context, from_cells
from notifications.rendering.variables import thaw_fields, variables_of


class Line(TypedDict):
    title: str
    price: Decimal
    note: NotRequired[str]


class Tree(TypedDict):
    branches: "list[Tree]"


def through_storage(kind, context):
    frozen, fault = freeze_context(kind, context, "")
    assert fault == ""
    assert freeze_context(kind, frozen, "") == (frozen, "")
    return thaw_fields(variables_of(kind), json.loads(json.dumps(frozen, allow_nan=False)))


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        (Decimal, Decimal("1200.000")),
        (date, date(2026, 7, 1)),
        (datetime, datetime(2026, 7, 1, 17, 0, 0, 123456, tzinfo=UTC)),
        (float, 0.1),
        (bool, False),
        (dict[str, list[int]], {"a": [1]}),
        ({"day": date}, {"day": date(2026, 7, 1)}),
    ],
)
def test_a_value_survives_storage_exactly(shop, declared, value):
    assert repr(through_storage(shop.declare({"x": declared}), {"x": value})["x"]) == repr(value)


def test_a_repeated_hour_survives_as_the_same_instant(shop):
    moment = datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))
    assert (
        through_storage(shop.declare({"x": datetime}), {"x": moment})["x"].timestamp() == moment.timestamp()
    )


@pytest.mark.parametrize(
    ("declared", "value", "stored"),
    [
        (str, 8421, "8421"),
        (str, UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (str, "a\0b\udc80", "ab"),
        (int, "12", 12),
        (int, Decimal("12.0"), 12),
        (float, Decimal("0.1"), 0.1),
        (Decimal, 49, "49"),
        (Decimal, Decimal("1E+3"), "1000"),
        (datetime, "2026-07-01T17:00Z", "2026-07-01T17:00:00+00:00"),
        (str | None, None, None),
        (
            list[Line],
            ({"title": "a", "price": "1.50", "cost": 1},),
            [{"title": "a", "price": "1.50", "note": None}],
        ),
    ],
)
def test_lossless_forms_are_accepted_and_undeclared_keys_dropped(shop, declared, value, stored):
    assert freeze_context(shop.declare({"x": declared}), {"x": value, "extra": 1}, "") == ({"x": stored}, "")


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        (str, None),
        (str, User(username="secret")),
        (str, b"secret"),
        (str, True),
        pytest.param(str, "secret" * 50_000, id="long text"),
        pytest.param(str, 10**5000, id="long number"),
        (int, True),
        (int, 1.5),
        (int, Decimal("1.5")),
        (float, Decimal("1e999")),
        (int, "007"),
        (int, 2**63),
        (bool, "secret"),
        (float, float("nan")),
        (Decimal, 49.1),
        (Decimal, "1,200"),
        (Decimal, Decimal("NaN")),
        (Decimal, Decimal("1e999999")),
        (date, datetime(2026, 7, 1, tzinfo=UTC)),
        (date, "01/07/2026"),
        (datetime, "2026-07-01T17:00"),
        (datetime, datetime.fromisoformat("2026-07-01T17:00")),
        (datetime, datetime.max.replace(tzinfo=UTC)),
        (list[str], "secret"),
        (list[int], [0] * 20_000),
        (dict[str, int], {"secret": "secret"}),
        (Attachment, {"filename": "secret", "content": "not base64!"}),
        (Attachment, Attachment("a", b"", "text/plain\r\nX: secret")),
        (Attachment, Attachment("a", "secret")),
    ],
)
def test_a_bad_value_names_its_key_and_the_rest_is_kept(shop, declared, value):
    frozen, fault = freeze_context(shop.declare({"x": declared, "ok": str}), {"x": value, "ok": "kept"}, "")
    assert frozen["ok"] == "kept"
    assert "x" not in frozen
    assert fault.startswith("'x")
    assert "secret" not in fault


def test_a_fault_gives_the_path_and_what_was_expected(shop):
    kind = shop.declare({"lines": list[Line], "buyer": str})
    _, fault = freeze_context(kind, {"lines": [{"title": "a", "price": 1.5}]}, "")
    assert fault.startswith("'lines[0].price' must be a finite Decimal")
    assert fault.endswith("(got float); 'buyer' is missing")


def test_a_context_that_is_not_a_mapping_is_a_fault(shop):
    assert freeze_context(shop.kind, [1], "") == ({}, "the context must be a mapping (got list)")


@pytest.mark.parametrize(
    "declared", [Any, set[int], int | str, Tree, list[list[Attachment]], {"a": Attachment}]
)
def test_a_type_that_cannot_be_stored_is_a_fault(shop, declared):
    assert freeze_context(shop.declare({"x": declared}), {"x": 1}, "")[1].startswith("'x' ")


def test_a_lazy_translation_resolves_in_the_recipients_locale(shop):
    kind = shop.declare({"x": str})
    assert freeze_context(kind, {"x": gettext_lazy("Monday")}, "de-AT") == ({"x": "Montag"}, "")
    assert freeze_context(kind, {"x": gettext_lazy("Monday")}, "") == ({"x": "Monday"}, "")


def test_attachments_share_one_size_limit(shop):
    shop.configure(MAX_ATTACHMENT_BYTES=10)
    kind = shop.declare({"files": list[Attachment]})
    assert freeze_context(kind, {"files": [Attachment("a", b"12345")] * 2}, "")[1] == ""
    assert "MAX_ATTACHMENT_BYTES" in freeze_context(kind, {"files": [Attachment("a", b"12345")] * 3}, "")[1]


ANYTHING = st.recursive(
    st.none() | st.integers() | st.floats() | st.decimals() | st.binary() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["title", "price", "\0", 1]), inner),
    max_leaves=5,
)


@settings(suppress_health_check=list(HealthCheck))
@given(ANYTHING)
def test_whatever_is_passed_the_result_can_be_stored(shop, value):
    declared = [str, int, float, Decimal, date, datetime, Line, list[str], dict[str, str], Attachment]
    kind = shop.declare({f"x{at}": annotation for at, annotation in enumerate(declared)})
    frozen, fault = freeze_context(kind, dict.fromkeys(kind.variables, value), "")
    assert fault
    assert rb"\u0000" not in json.dumps(frozen, allow_nan=False, ensure_ascii=False).encode()


def test_cells_become_typed_values_and_bad_ones_are_named(shop):
    kind = shop.declare(
        {"id": str, "n": int, "sum": Decimal, "gift": bool, "tags": list[str], "on": date | None}
    )
    row = {"id": "007", "n": " 2 ", "sum": "49.00", "gift": "TRUE", "tags": '["a"]', "on": "", "other": "x"}
    assert from_cells(kind, row) == {
        "id": "007",
        "n": 2,
        "sum": Decimal("49.00"),
        "gift": True,
        "tags": ["a"],
    }
    assert freeze_context(kind, from_cells(kind, row | {"sum": "1,200"}), "")[1].startswith("'sum' must be")
