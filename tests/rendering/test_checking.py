import pytest
from django.core.management import CommandError

from notifications.rendering.checking import declaration_problems, template_problems
from tests.commands import command


def problems_with(shop, **parts):
    shop.declare({"x": str, "tracking_url": str})
    shop.email(**parts)
    return template_problems()


@pytest.mark.parametrize(
    ("html", "problem"),
    [
        ("{{ x | safe }}", "unescaped"),
        ("{% if not x %}{{ x | safe | trim }}{% endif %}", "unescaped"),
        ("{{ x | safe | approved('') }}", "unescaped"),
        ("{{ x | urlize }}", "unescaped"),
        ("{% filter safe %}{{ x }}{% endfilter %}", "unescaped"),
        ("{% autoescape false %}{{ x }}{% endautoescape %}", "unescaped"),
        ('<a href="{{ x }}">', "link"),
        ("<IMG alt='a > b' SRC = '{{ x }}'>", "link"),
        ('<a href="{{ site_url }}{{ x }}">', "link"),
        ('<a href="{{ site_url ~ x }}">', "link"),
        ('<a href="https://{{ x }}/">', "link"),
        ('<a href="{% if x %}{{ site_url }}/{% else %}{{ x }}{% endif %}">', "link"),
        ('{% set to = x %}<a href="{{ to }}">', "link"),
        ('{% macro a(to) %}<a href="{{ to }}">{% endmacro %}{{ a(site_url) }}{{ a(to=x) }}', "link"),
        ('{% for site_url in [x] %}<a href="{{ site_url }}/">{% endfor %}', "link"),
        ("<td width={{ x }}>", "inside a tag"),
        ("<{{ x }}>", "inside a tag"),
        ('<p style="color:{{ x }}">', "inside a tag"),
        ("<style>p { color: {{ x }} }</style>", "inside a tag"),
        ("{% if not x %}{{ typo }}{% endif %}", "'typo' is not a declared variable"),
    ],
)
def test_unsafe_html_is_flagged_with_its_line(shop, html, problem):
    [found] = problems_with(shop, html=f"<p>It's here</p>\n{html}")
    assert found.startswith("note/v1/en/email.html, line 2: ")
    assert problem in found


@pytest.mark.parametrize(
    "html",
    [
        '{{ x | safe | approved("cleaned by the shop") }} {{ x | approved("cleaned") | safe }}',
        '<a title="{{ x }}" href="{{ "/a/{}/" | link(x) }}">{{ x }}</a>',
        '<a href="https://carrier.example/track?id={{ x | urlencode }}">',
        '<a href="{{ tracking_url | approved("from our carrier") }}">',
        '{% macro a(to) %}<a href="{{ to }}">{% endmacro %}{{ a("/a/" | link) }}',
        '<style>p { margin: 0 }</style><!-- it\'s fine --><img src="cid:{{ x }}"> 1 < 2 {{ x }}',
    ],
)
def test_safe_or_approved_html_passes(shop, html):
    assert problems_with(shop, html=html) == []


@pytest.mark.parametrize("text", ["{{ tracking_url }}", "See https://{{ x }}/", "{{ site_url }}{{ x }}"])
def test_data_as_a_link_is_flagged_in_plain_text_too(shop, text):
    [found] = problems_with(shop, text=text)
    assert "data decides where a link leads" in found


def test_a_marketing_partial_is_flagged_only_in_a_transactional_template(shop):
    shop.write({"layout.txt": '{% include "marketing/offer.txt" %}', "marketing/offer.txt": "Sale"})
    shop.email('{% include "layout.txt" %}{{ unsubscribe_url or "" }}')
    assert template_problems() == [
        "note v1 (email) is transactional, but uses the marketing partial marketing/offer.txt."
    ]
    shop.declare(purpose="marketing")
    assert template_problems() == []


def test_each_part_of_a_marketing_email_needs_the_unsubscribe_link(shop):
    shop.declare(purpose="marketing")
    shop.email("{{ unsubscribe_url }}", html="<p>Sale</p>")
    [found] = template_problems()
    assert "email.html does not show {{ unsubscribe_url }}" in found


def test_long_names_missing_options_and_bad_samples_are_tried_in_every_version_and_locale(shop):
    shop.declare({"name": str, "note": str | None}, channels=["sms"], sms_segments=1, samples=[{"name": []}])
    shop.write(
        {
            "note/v1/en/sms.txt": "Hi",
            "note/v2/en/sms.txt": "Hi {{ name }}",
            "note/v2/de/sms.txt": "{{ note }}",
        }
    )
    found = "\n".join(template_problems())
    assert "note v1 (sms, en), with 'sample 1' data: 'name' must be text" in found
    assert "note v2 (sms, en), with 'longest' data: the SMS needs 2 UCS-2 segments" in found
    assert "note v2 (sms, de), with 'sparse' data: note/v2/de/sms.txt, line 1: 'note' is None" in found


def test_a_misnamed_file_is_flagged(shop):
    shop.email()
    shop.write({"note/v1/german/email.txt": "Hallo"})
    [found] = template_problems()
    assert found.startswith("note/v1/german/email.txt is never used")


def test_the_cheap_check_names_missing_files_and_bad_declarations(shop):
    shop.email()
    assert declaration_problems() == []
    shop.declare(channels=["email", "sms"])
    assert [problem.split()[0] for problem in declaration_problems()] == ["note/v1/en/sms.txt"]
    shop.declare(version=2)
    assert declaration_problems()[0].startswith("note/v2/en/email.subject.txt is not in")
    shop.declare({"site_url": str})
    assert declaration_problems() == ["note: 'site_url' cannot be the name of a variable."]


def test_an_edit_to_a_released_version_fails_the_check_and_cannot_be_released_over(shop):
    shop.write({"layout.txt": "one"})
    shop.email('{% extends "layout.txt" %}')
    assert "before you deploy: note/v1/email" in command("templates", "check")
    assert "Released note/v1/email" in command("templates", "release")
    shop.email(folder="note/v2/en")
    assert "Released note/v2/email." in command("templates", "release")
    shop.write({"layout.txt": "two"})
    assert template_problems()[0].startswith("note/v1/email was edited after its release")
    for action in ("check", "release"):
        with pytest.raises(CommandError, match="have 1 problem") as raised:
            command("templates", action)
        assert raised.value.returncode == 1


def test_a_deleted_release_and_a_damaged_lock_file_are_reported(shop):
    shop.email()
    shop.write({"released.json": '\ufeff{"note/v9/email": "0"}\r\n'})
    assert template_problems()[0].startswith("note/v9/email was released but is gone")
    shop.write({"released.json": "<<<<<<< HEAD"})
    with pytest.raises(CommandError, match=r"released\.json is not a JSON object"):
        command("templates", "check")


def test_a_preview_shows_the_chosen_version_locale_and_channel():
    shown = command("preview", "new_order", "--version", "1", "--locale", "de_AT")
    assert "Subject: Neue Bestellung 8421: Harbour at dusk" in shown
    assert "Encoding: GSM-7\nSegments: 1" in shown
    assert "Subject" not in command("preview", "new_order", "--channel", "sms", "--sample", "longest")
    assert command("preview", "new_order", "--html").startswith("<!DOCTYPE html>")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["new_ordr"], "Did you mean"),
        (["new_order", "--version", "99"], "v99 has no"),
        (["new_order", "--locale", "German"], "not a known locale"),
        (["new_order", "--sample", "x"], "The samples: sample 1, typical"),
    ],
)
def test_a_preview_of_nothing_names_the_cause(arguments, cause):
    with pytest.raises(CommandError, match=cause):
        command("preview", *arguments)
