import re

import jinja2
import pytest
from django.utils.safestring import mark_safe
from markupsafe import escape

from notifications.exceptions import RenderError, VersionUnavailable
from notifications.messages import Attachment, Mailbox
from notifications.rendering import freeze_context, render, template_hashes
from tests.rendering.conftest import SITE, inputs_for


def test_only_html_is_escaped_and_only_once(shop):
    shop.declare({"shop": str, "product": str})
    shop.write({"line.txt": "{{ shop }}: {{ product }}"})
    shop.email(*['{% include "line.txt" %}'] * 3)
    email = shop.render({"shop": "Ann's Bakery", "product": mark_safe('12" <tray>')})
    assert email.subject == email.text == "Ann's Bakery: 12\" <tray>"
    assert email.html == "Ann&#39;s Bakery: 12&#34; &lt;tray&gt;"


def test_data_is_never_run_as_a_template(shop):
    shop.declare({"x": str})
    shop.email("{{ x }}")
    assert shop.render({"x": "{{ 7 * 7 }}"}).text == "{{ 7 * 7 }}"


def test_a_subject_is_one_capped_line(shop):
    shop.declare({"title": str})
    shop.email(subject="Sold: {{ title }}\n")
    assert shop.render({"title": "a\r\nBcc: b\0\ud800"}).subject == "Sold: a Bcc: b"
    assert len(shop.render({"title": "a" * 999}).subject) == 200


def test_a_name_stays_one_name(shop):
    shop.email()
    assert shop.render(name="Doe,\nJane").to == (Mailbox("ann@example.com", "Doe, Jane"),)


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("missing", "'missing' is undefined"),
        ("note", "'note' is None"),
        ("note | upper", "'note' is None"),
        ("'a' ~ note", "'note' is None"),
        ("none", "NoneType"),
        ("order.missing", "'missing'"),
        ("order.keys", "only text"),
        ("order", "only text"),
        ("order[order.items]", "no entry"),
        ("order.items.index('z')", "ValueError"),
        ("1 | money(order.items)", "currency code"),
        ("1.5 | money('EUR')", "not float"),
        ("'/{}/' | link('..')", "another page"),
        ("order.items | link", "starts with /"),
        ("[1] | random", "random"),
        ("1 +", "unexpected"),
    ],
)
def test_a_fault_names_the_file_and_line_but_no_value(shop, expression, named):
    shop.declare({"note": str | None, "order": {"items": str}})
    shop.write({"part.txt": "\n\n{{ " + expression + " }}"})
    shop.email('Hello\n{% include "part.txt" %}')
    with pytest.raises(RenderError, match=rf"^part.txt, line 3: .*{re.escape(named)}") as raised:
        shop.render({"order": {"items": "secret"}})
    assert "secret" not in str(raised.value).lower()


def test_an_optional_variable_can_be_tested(shop):
    shop.declare({"x": str | None})
    shop.email("{{ x or 'a' }} {{ x | default('b') }} {{ 'c' if x is none }}{{ 'd' if x }}")
    assert shop.render().text == "a b c"


def test_keys_come_before_attributes(shop):
    shop.declare({"order": {"items": list[str]}, "sizes": dict[str, int]})
    shop.email("{{ order.items | join }}{% for size, n in sizes.items() %} {{ size }}{{ n }}{% endfor %}")
    assert shop.render({"order": {"items": ["a", "b"]}, "sizes": {"S": 1, "L": 2}}).text == "ab L2 S1"


def test_data_cannot_lead_a_link_elsewhere(shop):
    shop.declare({"id": str})
    shop.email('{{ "/orders/{}/{}" | link(id, 2, q=id) }}')
    quoted = "..%2F%2F%40other.example%3F%7B%7D"
    text = shop.render({"id": "..//@other.example?{}"}, site_url=f"{SITE}/").text
    assert text == f"{SITE}/orders/{quoted}/2?q={quoted}"


def test_an_unsubscribe_link_is_offered_and_becomes_the_one_click_headers(shop):
    shop.email("{{ unsubscribe_url or 'none' }}")
    url = f"{SITE}/u/{'a' * 200}"
    email = shop.render(unsubscribe_url=url)
    assert email.text == url
    assert dict(email.headers) == {
        "List-Unsubscribe": f"<{url}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
    }
    assert shop.render().headers == ()
    with pytest.raises(RenderError, match="unsubscribe"):
        shop.render(unsubscribe_url=f"{url}\r\nBcc: a")


def test_attachment_variables_become_attachments(shop):
    shop.declare({"invoice": Attachment, "photos": list[Attachment], "label": Attachment | None})
    shop.email("{{ invoice.filename }}")
    photo = Attachment("a.png", b"\0\xff", "image/png", "a")
    email = shop.render({"invoice": Attachment("../in\nvoice.pdf", b"%PDF"), "photos": [photo]})
    assert email.attachments == (Attachment("in voice.pdf", b"%PDF"), photo)
    assert email.text == "in voice.pdf"


@pytest.mark.parametrize("declared", [Attachment, str | None])
def test_a_message_is_not_sent_without_an_attachment_or_option_that_was_dropped(shop, declared):
    shop.email()
    inputs = inputs_for(shop.kind, {})
    inputs.context, _ = freeze_context(shop.declare({"x": declared}), {"x": object()}, "")
    with pytest.raises(RenderError, match="'x' could not be stored"):
        render(inputs)


@pytest.mark.parametrize("char", "&<>'\"a")
def test_each_character_is_escaped_as_markupsafe_would(shop, char):
    shop.declare({"x": str})
    shop.email(html="{% set twice %}{{ x }}{% endset %}{{ twice }}{{ x }}")
    assert shop.render({"x": char}).html == escape(char) * 2


def test_layouts_and_partials_render_as_jinja_would(shop):
    files = {
        "base.html": "<{% block a %}A{% block b %}B{% endblock %}{% endblock %}"
        "|{% block c %}C{% endblock %}{{ t }}>",
        "middle.html": '{% extends "base.html" %}{% block b %}m{{ super() }}{{ super() }}{% endblock %}',
        "row.html": "{% set t = 'inner' %}{% block c %}[{{ x }}{{ t }}]{% endblock %}",
        "macros.html": "{% macro bold(text) %}<b>{{ text }}</b>{% endmacro %}",
    }
    page = (
        '{% extends "middle.html" %}{% set t = "T" %}{% from "macros.html" import bold %}'
        "{% block b %}p{{ super() }}{% endblock %}"
        '{% block c %}{% for x in xs %}{% include "row.html" %}{{ bold(x) }}{{ t }}{% endfor %}{% endblock %}'
    )
    shop.declare({"xs": list[str]})
    shop.write(files)
    shop.email(html=page)
    plain_jinja = jinja2.Environment(loader=jinja2.DictLoader(files), autoescape=True)
    assert shop.render({"xs": ["&", "2"]}).html == plain_jinja.from_string(page).render(xs=["&", "2"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{% include language %}", "name the file in quotes"),
        ('{% include "gone.txt" %}', "gone.txt does not exist"),
        ('{% include "note/v1/en/email.txt" %}', "itself"),
        ('{% extends "note/v1/en/email.subject.txt" %}Lost', "outside every block"),
        ("{% if %}", "line 1"),
        ("Grüße".encode("cp1252"), "UTF-8"),
        ("Hello".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_a_broken_template_still_has_a_hash_and_rendering_names_the_cause(shop, text, cause):
    shop.email(text)
    assert re.fullmatch("[0-9a-f]{16}", template_hashes(shop.kind)[1]["email"])
    with pytest.raises(RenderError, match=cause):
        shop.render()


def test_a_hash_covers_locales_layouts_and_partials_and_nothing_else(shop):
    def hash_after(files):
        shop.write(files)
        return template_hashes(shop.kind)[1]["email"]

    shop.email('{% extends "layout.txt" %}')
    first = hash_after({"layout.txt": '{% include "part.txt" %}', "part.txt": "a\nb\n"})
    assert hash_after({"part.txt": "\ufeffa\r\nb\r\n"}) == first
    assert shop.render().text == "a\nb\n"
    assert hash_after({"note/v1/en/sms.txt": "a", "note/v2/en/email.txt": "a", "other.txt": "a"}) == first
    later = [hash_after({name: "changed"}) for name in ("part.txt", "layout.txt", "note/v1/de/email.txt")]
    assert len({first, *later}) == 4


def test_a_worker_without_the_intents_templates_says_so(shop):
    shop.email()
    assert shop.render(template_hash=template_hashes(shop.kind)[1]["email"]) == shop.render()
    for change in ({"template_hash": "0" * 16}, {"version": 2}, {"type": "newer"}, {"channel": "sms"}):
        with pytest.raises(VersionUnavailable):
            shop.render(**change)


def test_a_file_replaced_under_a_running_process_does_not_render_under_the_old_hash(shop):
    shop.email("old")
    digest = template_hashes(shop.kind)[1]["email"]
    (shop.root / "note/v1/en/email.txt").write_text("new")
    assert shop.render(template_hash=digest).text == "old"


def test_an_old_intent_survives_a_new_variable_but_not_a_changed_one(shop):
    shop.email("{{ x }}")
    old = inputs_for(shop.declare({"x": str}), {"x": "secret"})
    shop.declare({"x": str, "added": int})
    assert render(old).text == "secret"
    shop.declare({"x": int})
    with pytest.raises(RenderError, match="'x' was stored as another type"):
        render(old)


def test_an_apps_templates_are_found_and_the_projects_own_come_first(shop, settings, monkeypatch):
    shop.write({"apps/blog/__init__.py": "", "note/v1/en/email.txt": "project"})
    shop.email("app", subject="app", folder="apps/blog/notification_templates/note/v1/en")
    monkeypatch.syspath_prepend(shop.root / "apps")
    settings.INSTALLED_APPS = ["blog"]
    email = shop.render()
    assert (email.subject, email.text) == ("app", "project")
