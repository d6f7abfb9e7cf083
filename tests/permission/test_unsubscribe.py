import shutil
from email import message_from_bytes, policy

import pytest
from django.test import Client
from django.urls import reverse

from notifications.api import erase_recipient
from notifications.models import Suppression
from tests.permission.people import ANN, agree_to_tips, suppressed, tips
from tests.shop import order_email, seller, standing

pytestmark = pytest.mark.django_db
ONE_CLICK = {"List-Unsubscribe": "One-Click"}


@pytest.fixture
def client():
    return Client(enforce_csrf_checks=True)


def link(intent, region="default"):
    return reverse("notifications:unsubscribe", args=[region, intent.token])


def test_one_click_stops_marketing_and_not_order_alerts_until_new_consent(pipeline, simulator, client):
    agree_to_tips()
    tips()
    (workers := pipeline("smtp")).drain()
    email = message_from_bytes(simulator["smtp"].received[0].payload, policy=policy.default)
    assert email["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"

    replies = [client.post(email["List-Unsubscribe"].strip("<> "), ONE_CLICK) for _ in range(2)]
    marketing, alert = tips(), order_email()
    workers.drain()
    agree_to_tips()
    wanted_again = tips()
    workers.drain()

    assert [reply.status_code for reply in replies] == [200, 200]
    assert Suppression.objects.count() == 1
    assert standing(marketing) == ("suppressed", "unsubscribe")
    assert standing(alert) == standing(wanted_again) == ("submitted", "")


def test_a_scanners_get_changes_nothing_and_learns_no_address(client):
    url = link(tips())
    page = client.get(url, ONE_CLICK)

    assert client.head(url).status_code == page.status_code == 200
    assert suppressed() == []
    assert "a***@example.com" in page.text
    assert ANN not in page.text
    assert (page["Referrer-Policy"], dict(page.cookies)) == ("no-referrer", {})
    assert "no-store" in page["Cache-Control"]


@pytest.mark.parametrize(
    ("locale", "browser", "title"),
    [("de_AT", "en", "Abmelden?"), ("en", "de", "Unsubscribe?"), ("fr", "fr, de;q=0.5", "Abmelden?")],
)
def test_the_page_speaks_the_recipients_language(client, locale, browser, title):
    assert f"<h1>{title}" in client.get(link(tips(locale=locale)), headers={"Accept-Language": browser}).text


def test_the_link_works_after_the_address_is_erased_and_does_not_bring_it_back(client, pipeline):
    url = link(tips())
    erase_recipient(seller(email=ANN))
    agree_to_tips()
    assert "You are unsubscribed" in client.post(url, ONE_CLICK).text
    later = tips()
    pipeline("smtp").drain()

    assert suppressed() == [("", "unsubscribe")]
    assert standing(later) == ("suppressed", "unsubscribe")


def test_only_a_marketing_emails_own_link_works(client):
    for url in (link(order_email()), link(tips(), "mars"), link(tips())[:-1]):
        assert "does not work" in (reply := client.post(url, ONE_CLICK)).text
        assert reply.status_code == 404
    assert suppressed() == []


@pytest.mark.django_db(databases=["default", "eu"])
def test_an_opt_out_stays_in_its_region_and_links_from_before_regions_still_work(client, configure):
    early = tips("bo@example.com")
    configure(REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}})
    client.post(link(tips(using="eu"), "eu"), ONE_CLICK)
    client.post(link(early), ONE_CLICK)

    assert (suppressed(), suppressed("eu")) == ([("bo@example.com", "unsubscribe")], [(ANN, "unsubscribe")])


def test_a_site_that_requires_login_everywhere_still_lets_people_unsubscribe(client, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.contrib.auth.middleware.LoginRequiredMiddleware"]
    assert client.post(link(tips()), ONE_CLICK).status_code == 200


@pytest.mark.full
def test_the_button_works_in_a_browser(live_server, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    url, problems = live_server.url + link(tips(locale="de")), []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 360, "height": 560})
        page.on("console", lambda message: problems.append(message.text))
        page.goto(url)
        page.screenshot(path=tmp_path / "ask.png")
        page.get_by_role("button", name="Abmelden").click()
        playwright.expect(page.get_by_role("heading")).to_have_text("Sie sind abgemeldet")

    assert (problems, suppressed()) == ([], [(ANN, "unsubscribe")])
