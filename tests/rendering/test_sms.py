import json
from pathlib import Path

import pytest

from notifications.exceptions import RenderError
from notifications.rendering import measure_sms
from tests.rendering.conftest import SITE

CORPUS = Path(__file__).parents[3] / "shared/data/sms_segments.jsonl"


def sms(shop, template, title, **options):
    shop.declare({"title": str}, channels=["sms"], **options)
    shop.write({"note/v1/en/sms.txt": template})
    return shop.render({"title": title}, channel="sms").text


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("a" * 160, ("GSM-7", 1)),
        ("a" * 159 + "€", ("GSM-7", 2)),
        ("a" * 306, ("GSM-7", 2)),
        ("a" * 152 + "€" + "a" * 152, ("GSM-7", 3)),
        ("好" * 70, ("UCS-2", 1)),
        ("好" * 69 + "😀", ("UCS-2", 2)),
        ("好" * 66 + "😀" + "好" * 66, ("UCS-2", 3)),
        ("好" * 65 + "🇩🇪" + "好" * 65, ("UCS-2", 3)),
        ("e" + "\u0301" * 140, ("UCS-2", 3)),
        ("it’s", ("UCS-2", 1)),
    ],
    ids=range(10),
)
def test_segments_are_counted_exactly(text, size):
    assert measure_sms(text) == size


@pytest.mark.skipif(not CORPUS.exists(), reason="the corpus is not here")
def test_every_message_of_the_corpus_is_measured_right():
    rows = [json.loads(line) for line in CORPUS.read_bytes().splitlines()]
    assert rows
    assert [
        row["name"] for row in rows if measure_sms(row["text"]) != (row["encoding"], row["segments"])
    ] == []


def test_an_sms_is_not_escaped(shop):
    assert sms(shop, "{{ title }}\n", "We're open <9 & 5>") == "We're open <9 & 5>"


def test_one_curly_apostrophe_does_not_double_the_price(shop):
    text = sms(shop, "We’re {{ title }}", "a" * 94)
    assert (text, measure_sms(text)) == ("We're " + "a" * 94, ("GSM-7", 1))


def test_text_that_needs_unicode_is_kept_as_written(shop):
    assert sms(shop, "“{{ title }}”", "你好") == "“你好”"


@pytest.mark.parametrize(
    "title", ["Harbour " * 40, "港" * 300, "e\u0301\u0323" * 100, "😀" * 100], ids=range(4)
)
def test_the_long_variable_is_shortened_and_the_link_is_not(shop, title):
    text = sms(
        shop, 'Sold {{ title }} {{ "/orders/{}/" | link(7) }}', title, sms_segments=1, sms_shorten="title"
    )
    kept = text.removeprefix("Sold ").removesuffix(f"... {SITE}/orders/7/")
    assert title.startswith(kept)
    assert title[len(kept)] not in "\u0301\u0323"
    assert measure_sms(text).segments == 1
    assert measure_sms(text + "aaa").segments == 2


@pytest.mark.parametrize(
    ("template", "shorten", "cause"),
    [
        ("{{ title }}", "", "needs 2 GSM-7 segments, and sms_segments is 1"),
        ("x" * 160 + "{{ title }}", "title", "is not enough"),
        ('{{ "/l/{}/" | link(title) }}', "title", "would break a link"),
        (" \n", "", "empty"),
    ],
    ids=range(4),
)
def test_an_sms_that_cannot_fit_is_an_error(shop, template, shorten, cause):
    with pytest.raises(RenderError, match=cause):
        sms(shop, template, "a" * 200, sms_segments=1, sms_shorten=shorten)
