import unittest

import pytest
from asgiref.sync import async_to_sync
from celery import Celery
from celery.app.defaults import DEFAULTS
from django.db import transaction
from django.utils.module_loading import import_string

from notifications import catalog
from notifications.api import Recipient, intent_finished
from notifications.queues.app import build_app
from notifications.testing import Sandbox, drain
from tests.adoption.pages import blocks_of, run_page

pytestmark = pytest.mark.django_db


def test_the_examples_of_the_python_api_run(monkeypatch):
    monkeypatch.setattr(catalog, "_declared", dict(catalog.declared_types()))
    names = run_page("api.md")
    try:
        with Sandbox() as sandbox:
            sandbox.script("gone@example.com", "bounce")
            async_to_sync(names["welcome"])(Recipient("seller:9", email="gone@example.com"))
            sandbox.drain(skip_waits=True)
    finally:
        intent_finished.disconnect(names["note_dead_address"])
    assert names["unreachable"] == {"seller:9"}


def test_the_examples_of_the_email_backend_run(settings):
    configured = {}
    exec(blocks_of("email-backend.md")[0].code, configured)
    settings.EMAIL_BACKEND = configured["EMAIL_BACKEND"]
    handler = run_page("email-backend.md")["LOGGING"]["handlers"]["mail_admins"]

    assert {email.destination for email in drain()} == {"ann@example.com", "books@example.com"}
    direct = import_string(handler["class"])(email_backend=handler["email_backend"]).connection()
    assert type(direct).__module__ == "django.core.mail.backends.smtp"


def test_the_examples_of_testing_pass(db):
    names = run_page("testing.md", __name__=__name__)
    for case in unittest.defaultTestLoader.loadTestsFromTestCase(names["WelcomeTests"]):
        with transaction.atomic():
            case.setUp()
            try:
                getattr(case, case.id().rpartition(".")[2])()
            finally:
                assert case.doCleanups()
            transaction.set_rollback(True)
    names["test_the_welcome_greets_the_seller"](db)


@pytest.mark.parametrize("in_settings", [False, True])
def test_the_hosts_celery_tasks_routes_and_schedule_are_unchanged(settings, in_settings):
    schedule = {"nightly": {"task": "shop.report", "schedule": 86400}}
    settings.CELERY_TASK_ROUTES = {"shop.*": {"queue": "shop"}}
    settings.CELERY_BROKER_TRANSPORT_OPTIONS = {"visibility_timeout": 43200}
    if in_settings:
        settings.CELERY_BEAT_SCHEDULE = dict(schedule)
    host = Celery("shop", set_as_current=False, fixups=[])
    host.config_from_object("django.conf:settings", namespace="CELERY")
    if not in_settings:
        host.conf.beat_schedule = dict(schedule)

    @host.task(name="shop.report", shared=False)
    def report():
        return "ran"

    def configuration():
        return repr({key: host.conf[key] for key in DEFAULTS if key != "beat_schedule"})

    before = configuration()
    [wiring] = [block.code for block in blocks_of("install.md") if block.file == "mysite/celery.py"]
    exec(wiring, {"app": host})
    build_app("default").finalize()
    host.autodiscover_tasks(["notifications"], force=True)

    assert configuration() == before
    assert settings.CELERY_BROKER_TRANSPORT_OPTIONS == {"visibility_timeout": 43200}
    assert host.amqp.router.route({}, "shop.report")["queue"].name == "shop"
    assert host.amqp.router.route({}, "other.task")["queue"].name == "celery"
    assert report.apply().get() == "ran"
    ours = dict(host.conf.beat_schedule)
    assert ours.pop("nightly") == schedule["nightly"]
    assert {entry["options"]["queue"] for entry in ours.values()} == {
        "notifications.relay",
        "notifications.maintenance",
    }
