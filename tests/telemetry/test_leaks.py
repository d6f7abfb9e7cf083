"""Real workers, Redis and Flower send, and fail to send, a planted address, number and body."""

import json
import os
import re
import shlex
import sys
import threading
from base64 import b64decode, b64encode
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
import redis
import yaml
from celery import Celery
from django.db import connection

from config.embedded.process import LOOPBACK, Child, free_port, is_listening
from notifications.api import notify, record_consent
from notifications.models import Observation
from notifications.states import Queue
from tests.shop import ORDER, reloaded, seller, wait_for
from tests.telemetry.observers import ADDRESS, BODY, MARK, PHONE, leaks

pytestmark = pytest.mark.full

LOGIN = "admin:test"


@contextmanager
def monitored(redis_url):
    """Every command that Redis gets, as a message is in a key for only a moment."""
    commands = []
    with redis.Redis.from_url(redis_url) as client, client.monitor() as monitor:

        def listen():
            while (command := monitor.next_command()["command"]) != "ECHO enough":
                commands.append(command)

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield commands
        finally:
            client.echo("enough")
            listener.join()


@pytest.fixture
def flower(settings, redis_url, tmp_path):
    port = free_port()
    compose = yaml.safe_load((settings.BASE_DIR / "docker-compose.yml").read_text())
    command = [sys.executable, "-m", *shlex.split(compose["services"]["flower"]["command"])]

    def get(path, login=LOGIN):
        headers = {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}
        with urlopen(Request(f"http://{LOOPBACK}:{port}{path}", headers=headers)) as response:
            return response.read().decode()

    with Child(
        [*command, f"--address={LOOPBACK}", f"--port={port}"],
        log=tmp_path / "flower.log",
        cwd=settings.BASE_DIR,
        env=os.environ | {"REDIS_URL": redis_url, "FLOWER_BASIC_AUTH": LOGIN},
    ) as child:
        child.wait_until(lambda: is_listening(port))
        yield get


@pytest.fixture
def refusing_database(database_url):
    """Refuses one recipient's observations, with an error that quotes the row."""
    with connection.cursor() as cursor:
        cursor.execute(f"""
            CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
            DECLARE theirs text := (SELECT inputs::text FROM notifications_frozeninputs inputs
                WHERE id = NEW.intent_id AND destination LIKE 'unwritable%');
            BEGIN
                IF theirs IS NOT NULL THEN RAISE check_violation USING MESSAGE = theirs; END IF;
                RETURN NEW;
            END $$;
            CREATE TRIGGER refuse BEFORE INSERT ON {Observation._meta.db_table}
            FOR EACH ROW EXECUTE FUNCTION refuse()
        """)
        yield
        cursor.execute("DROP FUNCTION refuse CASCADE")


def plant(event, address, title=BODY):
    to = seller(email=address, phone=PHONE, name=MARK)
    record_consent(to, "sms", source="test")
    return notify("new_order", event=event, to=to, context=ORDER | {"listing_title": title})


def endings(intents):
    wait_for(lambda: not any(reloaded(intent).due_at for intent in intents))
    return {(intent.state, intent.note) for intent in map(reloaded, intents)}


@pytest.mark.parametrize(("level", "sentry_is"), [("INFO", "ours"), ("DEBUG", "the host's")])
def test_nothing_planted_reaches_a_log_metric_redis_flower_or_sentry(
    refusing_database,
    workers,
    simulator,
    flower,
    sentry,
    scrape,
    redis_url,
    template_dir,
    tmp_path,
    level,
    sentry_is,
):
    environment = {"LOG_LEVEL": level, "SENTRY_DSN": sentry.dsn}
    if sentry_is == "the host's":
        (tmp_path / "host_settings.py").write_text(
            f"import sentry_sdk\nfrom config.settings import *\nsentry_sdk.init({sentry.dsn!r})\n"
        )
        environment |= {
            "SENTRY_DSN": "",
            "DJANGO_SETTINGS_MODULE": "host_settings",
            "PYTHONPATH": str(tmp_path),
        }
    # Jinja's own error for this would quote the title.
    text = template_dir / "new_order/v1/en/email.subject.txt"
    text.write_text(text.read_text() + "{% if not item_count %}{{ {}[listing_title] }}{% endif %}")
    providers = simulator.providers("resend", "twilio")
    providers["resend"]["ADAPTER"] = "tests.telemetry.observers.Careless"

    with monitored(redis_url) as commands:
        running = workers(PROVIDERS=providers, POLL_INTERVALS=["PT1S"], environment=environment)
        wait_for(lambda: len(json.loads(flower("/api/workers?refresh=1"))) == len(Queue) + 1)
        # Flower asks for task events only every five seconds, by when all the work may be done.
        with Celery(broker=redis_url, set_as_current=False) as app, app.connection_for_write() as broker:
            app.control.enable_events(connection=broker, reply=True, limit=len(Queue) + 1, timeout=30)
        delivered = plant("order:1", ADDRESS)
        assert endings(delivered) == {("delivered", "")}

        defective = [
            plant(f"order:{name}", f"{name}.{ADDRESS}")[0]
            for name in ("unbuildable", "unsendable", "unwritable")
        ]
        context = ORDER | {"listing_title": BODY, "item_count": 0}
        unrendered = notify("new_order", event="order:2", to=seller(email=ADDRESS), context=context)[0]
        endings([unrendered])
        assert reloaded(unrendered).reason == "render_error"
        wait_for(lambda: len({event["message"] for event in sentry.events}) >= 3)

        simulator.set_reply("resend", 422, {"name": "validation_error", "message": f"{ADDRESS}: {BODY}"})
        simulator.set_reply("twilio", 400, {"code": 21211, "message": f"{PHONE} is not valid"})
        refused = plant("order:3", ADDRESS)
        assert endings(refused) == {("failed", "")}

        def work_in_flower():
            return {
                id: task
                for id, task in json.loads(flower("/api/tasks")).items()
                if "on email" in (task["args"] or "")
            }

        tasks, known = wait_for(work_in_flower), json.loads(flower("/api/workers?refresh=1"))
        paths = ["/", "/workers?json=1", "/tasks", "/broker", "/metrics", "/api/tasks", "/api/workers"]
        pages = list(
            map(flower, [*paths, *(f"/task/{id}" for id in tasks), *(f"/worker/{name}" for name in known)])
        )
        metrics = scrape()
        running.stop()

    assert leaks(
        " ".join(Observation.objects.filter(intent_id=refused[0].pk).values_list("detail", flat=True))
    )
    assert "intent.failed" in running.output
    assert leaks(running.output + (tmp_path / "flower.log").read_text()) == []
    assert leaks(str(metrics)) == leaks("\n".join(pages)) == leaks(sentry.text) == []

    # Celery's envelope holds the arguments in base64.
    bodies = [b64decode(body).decode() for body in re.findall(r'"body": "([\w+/=]+)"', "\n".join(commands))]
    assert any(f'"email", true, [{delivered[0].pk}]' in body for body in bodies)
    assert leaks("\n".join(commands + bodies)) == []

    assert {(event["message"], event["tags"].get("intent")) for event in sentry.events} == {
        (name, intent.pk)
        for name, intent in zip(
            ("intent.unplannable", "adapter.failed", "intent.unwritable"), defective, strict=True
        )
    }
    shown = {queue["name"] for worker in known.values() for queue in worker["active_queues"]}
    assert shown == {f"notifications.{queue}" for queue in Queue}
    for path in ("/", "/api/workers"):
        with pytest.raises(HTTPError, match="401") as refusal:
            flower(path, login="admin:wrong")
        refusal.value.close()
