"""A host that sets Sentry up by itself, after Django, and then has things go wrong."""

import logging
import sys
from unittest.mock import patch

import django
import sentry_sdk
from sentry_sdk.integrations.logging import LoggingIntegration


def main(dsn):
    django.setup()
    from django.contrib.auth.models import User
    from django.core.handlers.wsgi import WSGIHandler
    from django.db import connection, transaction
    from django.test import RequestFactory

    from notifications.api import notify
    from notifications.logs import log_defect, log_event
    from notifications.models import Intent
    from tests.shop import ORDER, seller
    from tests.telemetry.observers import ADDRESS, BODY

    def tagged(event, hint):
        return {**event, "dist": "seen by the host"}

    integrations = [LoggingIntegration(None, logging.ERROR)]
    sentry_sdk.init(dsn, before_send=tagged, integrations=integrations, traces_sample_rate=1)

    def order(event):
        notify("new_order", event=event, to=seller(email=ADDRESS), context=ORDER | {"listing_title": BODY})

    def fail(action):
        try:
            action()
        except Exception:
            sentry_sdk.capture_exception()

    def own_mistake(basket="own variable"):
        raise LookupError("own text")

    order("order:1")
    User.objects.filter(username="own parameter").exists()
    fail(own_mistake)

    with transaction.atomic():
        connection.cursor().execute("ALTER TABLE notifications_frozeninputs ADD CHECK (false) NOT VALID")
        fail(lambda: order("order:2"))
        transaction.set_rollback(True)

    try:
        raise ValueError(BODY)
    except ValueError as error:
        log_defect("adapter.failed", error, intent=7)
        log_event(logging.ERROR, "rollout.halted", type="new_order")

    # Through the real WSGI handler, which is where Sentry learns of the request.
    request = RequestFactory(SERVER_NAME="localhost").post(
        f"/notifications/unsubscribe/default/token?q={ADDRESS}", {"title": BODY}
    )
    with patch.object(Intent.objects, "using", side_effect=RuntimeError(BODY)):
        WSGIHandler()(request.environ, lambda *_: None).close()
    search = f"http://localhost/admin/notifications/intent/?q={ADDRESS}"
    request = RequestFactory(SERVER_NAME="localhost").get("/admin/?q=own-query", HTTP_REFERER=search)
    WSGIHandler()(request.environ, lambda *_: None).close()
    sentry_sdk.flush()


if __name__ == "__main__":
    main(sys.argv[1])
