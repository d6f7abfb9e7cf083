import pytest

from marketplace_stub.notification_types import NEW_ORDER, SELLER_TIPS, SELLER_WELCOME
from notifications.rendering import render
from notifications.rendering.checking import template_problems
from notifications.rendering.previews import previews
from notifications.rendering.releases import unreleased
from tests.rendering.conftest import SITE, inputs_for


def test_the_marketplaces_templates_pass_the_check_and_are_released():
    assert template_problems() == []
    assert unreleased() == {}


@pytest.mark.parametrize("kind", [NEW_ORDER, SELLER_WELCOME, SELLER_TIPS], ids=lambda kind: kind.name)
def test_each_email_has_full_html_in_english_and_german(kind):
    emails = [preview.message for preview in previews(kind, channel="email")]
    assert {email.locale for email in emails} == {"en", "de"}
    assert min(len(email.html) for email in emails) >= 3 * 1024


@pytest.mark.parametrize("locale", ["en", "de"])
def test_an_order_alert_names_the_order_and_links_to_it(locale):
    email, sms = (
        render(inputs_for(NEW_ORDER, NEW_ORDER.samples[0], channel=channel, locale=locale))
        for channel in ("email", "sms")
    )
    assert email.subject.endswith("8421: Harbour at dusk")
    for body in (email.text, email.html, sms.text):
        assert f"{SITE}/orders/8421/" in body
