"""What must hold on every page. They are enumerated, so a new one is covered when it is added."""

import re

import pytest
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext

from notifications.admin.pages import PAGES
from notifications.models import AuditEntry, Intent
from tests.admin.site import arguments_of, fill, text_of, url

EVERY_PAGE = [(page, model) for model, pages in PAGES.items() for page in pages]
MARKUP = '"><script>alert(1)</script><img src=x>'


def readable(batch="import-814"):
    """The address of each page that a GET opens."""
    ids = ".".join(map(str, Intent.objects.values_list("pk", flat=True)))
    queries = {"batch": {"id": batch}, "results": {"found": f"default:{ids}"}}
    return {"index": "/admin/notifications/"} | {
        page.name: url(page.name, *arguments_of(page, model), **queries.get(page.name, {}))
        for page, model in EVERY_PAGE
        if "GET" in page.methods and not page.name.endswith("_frame")
    }


def test_the_table_of_pages_is_all_that_the_admin_serves_for_our_models():
    served = {
        pattern.name
        for model, section in admin.site._registry.items()
        if model._meta.app_label == "notifications"
        for pattern in section.urls
    }
    assert served == {f"notifications_{page.name}" for page, _ in EVERY_PAGE}


def test_every_page_and_action_refuses_whoever_lacks_one_of_its_permissions(staff, client):
    fill([1])
    ours = set(Permission.objects.filter(content_type__app_label="notifications").values_list("codename"))
    needed = {name for page, _ in EVERY_PAGE for name in page.permissions.split()}
    lacking = {name: staff(name, *(other for (other,) in ours if other != name)) for name in needed}
    audited = AuditEntry.objects.count()

    assert needed <= {name for (name,) in ours}
    for page, model in EVERY_PAGE:
        address = url(page.name, *arguments_of(page, model))
        assert page.permissions
        for method in {"GET", "POST"} & set(page.methods):
            assert "/admin/login/" in client.generic(method, address).url
            for name in page.permissions.split():
                assert lacking[name].generic(method, address).status_code == 403, (page.name, name)
    assert AuditEntry.objects.count() == audited


def test_the_right_to_view_allows_no_action(staff):
    fill([1])
    views = Permission.objects.filter(codename__startswith="view_").values_list("codename", flat=True)
    viewer = staff("viewer", *views)

    allowed = {
        page.name
        for page, model in EVERY_PAGE
        if viewer.post(url(page.name, *arguments_of(page, model)), {"reason": "x"}).status_code
        not in (403, 405)
    }
    assert allowed == {"search", "look_up"}


def test_every_post_needs_the_csrf_token(admin_client):
    fill([1])
    admin_client.handler.enforce_csrf_checks = True
    for page, model in EVERY_PAGE:
        assert admin_client.post(url(page.name, *arguments_of(page, model))).status_code == 403


def test_not_even_a_superuser_can_add_edit_or_delete(admin_client):
    fill([1])
    for model, pages in PAGES.items():
        base = url(pages[0].name)
        for route in ("", "add/", "1/change/", "1/delete/"):
            response = admin_client.post(base + route, {"action": "delete_selected", "post": "yes"})
            assert response.status_code in (404, 405), (model, route)


def test_every_page_shows_the_holds_keeps_markup_as_text_and_masks_addresses(admin_client):
    fill([1], MARKUP, batch=MARKUP)
    pages = {name: admin_client.get(address) for name, address in readable(MARKUP).items()}
    first = Intent.objects.earliest("pk").pk
    revealed = admin_client.post(url("reveal", first), {"reason": MARKUP})

    for name, response in {**pages, "revealed": revealed}.items():
        assert response.status_code == 200, name
        assert "<script>alert" not in response.text, name
        assert "<img src=x" not in response.text, name
        assert f"sending, batch {MARKUP}." in text_of(response), name
        assert "no-store" in response["Cache-Control"]
    for name, response in pages.items():
        assert not re.search(r"(gone1|ann)@example\.com", response.text) or name == "preview", name


def test_no_page_needs_inline_code_or_another_site(admin_client):
    fill([1])
    for name, address in readable().items():
        html = admin_client.get(address).text
        assert not re.search(
            r"<style|<script(?![^>]* src=)| style=| on[a-z]+=\"|(src|href)=\"(https?:)?//", html
        ), name


def test_query_counts_do_not_grow_with_rows_and_no_table_is_counted(admin_client):
    def queries():
        found = {}
        for name, address in readable().items():
            with CaptureQueriesContext(connection) as captured:
                admin_client.get(address)
            found[name] = [query["sql"] for query in captured]
        return found

    fill([1, 2])
    few = queries()
    fill(range(3, 9))
    many = queries()

    assert {name: len(sql) for name, sql in many.items()} == {name: len(sql) for name, sql in few.items()}
    assert not [sql for page in many.values() for sql in page if "COUNT(*)" in sql]


@pytest.mark.parametrize("junk", ["\0", "9" * 30, "-1", "²", MARKUP])
def test_junk_in_the_query_string_breaks_no_page(admin_client, junk):
    fill([1])
    names = ("before", "version", "state", "reason", "only", "id", "found", "action", "hours", "locale")
    for name, address in readable().items():
        response = admin_client.get(address.partition("?")[0], dict.fromkeys(names, junk))
        assert response.status_code in (200, 400), name


def test_an_id_that_is_not_in_the_ledger_is_not_found(admin_client):
    for page, _ in EVERY_PAGE:
        if "<int:pk>" in page.route and "GET" in page.methods and page.name != "message_frame":
            assert admin_client.get(url(page.name, 10**30)).status_code == 404
