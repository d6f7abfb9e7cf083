from urllib.parse import quote

import pytest
from django.core.exceptions import ImproperlyConfigured
from hypothesis import given
from hypothesis import strategies as st

from config import environment
from notifications.conf import Settings

CREDENTIALS = st.text(st.characters(codec="utf-8"), min_size=1)


def test_an_smtp_url_becomes_a_provider_and_leaves_tls_to_the_adapter():
    assert environment.smtp_provider("smtp://mail.example.com:2525?concurrency=100&rate=2.5&timeout=9") == {
        "ADAPTER": "smtp",
        "CONCURRENCY": 100,
        "RATE": 2.5,
        "TIMEOUT": 9,
        "OPTIONS": {"host": "mail.example.com", "port": 2525},
    }


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("smtp://mail.example.com/", {"host": "mail.example.com", "port": 587}),
        ("smtps://mail.example.com", {"host": "mail.example.com", "port": 465, "tls": "implicit"}),
        ("smtp://[::1]:25?tls=none", {"host": "::1", "port": 25, "tls": "none"}),
    ],
)
def test_the_scheme_picks_the_port_and_tls(url, options):
    assert environment.smtp_provider(url)["OPTIONS"] == options


@given(CREDENTIALS, CREDENTIALS)
def test_any_percent_encoded_credentials_come_through(username, password):
    url = f"smtp://{quote(username, safe='')}:{quote(password, safe='')}@mail.example.com"

    options = environment.smtp_provider(url)["OPTIONS"]

    assert (options["username"], options["password"]) == (username, password)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mail.example.com:587", "must look like"),
        ("http://ann:hunter2@mail.example.com:80", "must look like"),
        ("smtp://ann:hunter2/x@mail.example.com", "percent-encoded"),
        ("smtp://ann:12#hunter2@mail.example.com", "percent-encoded"),
        ("smtp://ann:12?hunter2@mail.example.com", "only these options"),
        ("smtp://ann:hunter2@mail.example.com?concurency=5", "only these options"),
        ("smtp://ann:hunter2@mail.example.com?rate=fast", "rate must be a number"),
        ("smtp://ann:hunter2@mail.example.com?tls=true", "tls must be one of"),
        ("smtps://ann:hunter2@mail.example.com?tls=none", "always implicit"),
    ],
)
def test_a_bad_smtp_url_names_the_cause_but_not_the_password(url, cause):
    with pytest.raises(ImproperlyConfigured, match=cause) as raised:
        environment.smtp_provider(url)

    assert "hunter2" not in str(raised.value)


def test_json_is_merged_over_the_other_variables():
    setting = environment.notifications(
        {"SMTP_URL": "smtp://mail.example.com", "NOTIFICATIONS_JSON": '{"PROVIDERS": {"smtp": {"RATE": 5}}}'}
    )

    provider = Settings.model_validate(setting).providers["smtp"]
    assert (provider.rate, provider.options["host"]) == (5, "mail.example.com")


@pytest.mark.parametrize(("text", "cause"), [("{'LEASE': 5}", "not valid JSON"), ("[]", "must be an object")])
def test_bad_json_names_the_cause(text, cause):
    with pytest.raises(ImproperlyConfigured, match=cause):
        environment.notifications({"NOTIFICATIONS_JSON": text})


def test_a_second_database_is_a_region_that_the_smtp_server_does_not_serve():
    variables = {"SMTP_URL": "smtp://mail.example.com", "EU_DATABASE_URL": "postgres://eu.example.com/shop"}

    setting = Settings.model_validate(environment.notifications(variables))

    assert setting.databases == ["default", "eu"]
    assert (list(setting.providers_in("us")), list(setting.providers_in("eu"))) == (["smtp"], [])


def test_a_database_url_can_override_a_connection_option():
    options = environment.database("postgres://db.example.com/shop?connect_timeout=2&sslmode=require")[
        "OPTIONS"
    ]

    assert (options["connect_timeout"], options["sslmode"], options["keepalives_idle"]) == (2, "require", 10)


def test_only_postgresql_is_accepted():
    with pytest.raises(ImproperlyConfigured, match="postgres://"):
        environment.database("sqlite:///shop.db")
