import pytest

from notifications.api import NotificationType
from notifications.checks import check_deployment, check_settings


def test_the_example_settings_work_and_are_refused_for_deployment(configure, simulator):
    assert check_settings() == []
    assert [message.id for message in check_deployment()] == ["notifications.E006"] * 2 + [
        "notifications.W001"
    ] * 2

    configure(SENDER="orders@shop.test", SITE_URL="https://shop.test", PROVIDERS=simulator.providers())
    assert check_deployment() == []


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"SENDR": "a@example.com"}, "Did you mean 'SENDER'?"),
        ({"SENDER": "nobody"}, "NOTIFICATIONS['SENDER'] is not valid"),
        ({"ALLOW_LIST": ["@shop.test", "shop.test"]}, "['ALLOW_LIST'][1] is not an address"),
        ({"SEND_WORKERS": 0}, "['SEND_WORKERS']: Input should be greater than 0. It is 0."),
        ({"PROVIDERS": {"mail": {"ADAPTER": "smpt"}}}, "['ADAPTER'] is 'smpt'"),
        ({"PROVIDERS": {"mail": {"ADAPTER": "resend"}}}, "api_key"),
        ({"PROVIDERS": {"mail": {"ADAPTER": "smtp", "REGION": "eu"}}}, "needs a REGION"),
        ({"REGIONS": {"asia": {"DATABASE": "asia"}}}, "is not in DATABASES"),
    ],
)
def test_a_bad_setting_is_named(configure, keys, expected):
    configure(**keys)
    [message] = check_settings()
    assert expected in str(message)


def test_a_credential_in_the_wrong_place_is_not_quoted(configure):
    configure(PROVIDERS={"mail": {"ADAPTER": "resend", "API_KEY": "re_secret", "OPTIONS": "re_secret"}})
    messages = check_settings()
    assert len(messages) == 2
    assert "re_secret" not in "".join(map(str, messages))


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("new_order", {}, "already declared"),
        ("New Order", {}, "lower-case"),
        ("alert", {"channels": "email"}, "channels is a list"),
        ("alert", {"on_unknown": "retry"}, "on_unknown"),
        ("alert", {"sms_shorten": "title"}, "not a variable"),
    ],
)
def test_a_bad_declaration_raises_at_import(name, options, expected):
    with pytest.raises(ValueError, match=expected):
        NotificationType(name, **options)
