"""Chromium, on a live server that sets a strict content security policy."""

import shutil

import pytest
from django.db import connections

POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'"


def strict_policy(get_response):
    def respond(request):
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return respond


@pytest.fixture
def browser(live_server, settings, staff, monkeypatch):
    """`browser("sam", "Support")` is a logged-in page. A script error or a breach of the policy fails."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs an event loop in this thread
    settings.MIDDLEWARE = [f"{__name__}.strict_policy", *settings.MIDDLEWARE]
    complaints = []

    def note(message):
        if "Content Security Policy" in message.text and POLICY.partition(";")[0] in message.text:
            complaints.append(message.text)

    with playwright.sync_playwright() as driver:
        running = driver.chromium.launch(executable_path=chromium)

        def log_in(name, group):
            staff(name, "view_order", "view_seller", group=group)
            page = running.new_page(base_url=live_server.url, viewport={"width": 1280, "height": 800})
            page.on("console", note)
            page.on("pageerror", complaints.append)
            page.goto("/admin/")
            page.get_by_label("Username").fill(name)
            page.get_by_label("Password").fill("secret")
            page.get_by_role("button", name="Log in").click()
            return page

        yield log_in
        running.close()
        connections.close_all()  # under an event loop, Django opened others than the test's own
    assert not complaints
