"""The Compose file's own commands, run on loopback instead of in containers."""

import os
import shlex
import subprocess
import sys
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
import yaml
from django.conf import settings
from django_celery_beat.models import PeriodicTask

from config.embedded.process import LOOPBACK, Child, free_port, is_listening
from config.embedded.servers import Redis

pytestmark = pytest.mark.full

SERVICES = yaml.safe_load((settings.BASE_DIR / "docker-compose.yml").read_text())["services"]


@pytest.fixture
def options(database_url):
    with Redis() as redis:
        variables = {"DATABASE_URL": database_url, "REDIS_URL": redis.url, "SECRET_KEY": "for a test"}
        variables["PATH"] = os.pathsep.join([f"{sys.prefix}/bin", os.environ["PATH"]])
        yield {"cwd": settings.BASE_DIR, "env": os.environ | variables | {"FLOWER_BASIC_AUTH": "admin:test"}}


def test_every_queue_and_beat_become_healthy(options, tmp_path):
    def is_healthy(name):
        check = SERVICES[name]["healthcheck"]["test"][1:]
        return subprocess.run(check, capture_output=True, **options).returncode == 0

    assert not is_healthy("send")
    with ExitStack() as stack:
        children = {
            name: stack.enter_context(
                Child(shlex.split(SERVICES[name]["command"]), log=tmp_path / name, **options)
            )
            for name in ("relay", "send", "retry", "poll", "maintenance", "beat")
        }
        for name, child in children.items():
            child.wait_until(lambda name=name: is_healthy(name))

    assert PeriodicTask.objects.get(name="notifications.relay").expire_seconds == 10


def test_flower_asks_for_a_login(options, tmp_path):
    port = free_port()
    command = [*shlex.split(SERVICES["flower"]["command"]), f"--address={LOOPBACK}", f"--port={port}"]
    options["env"].pop("DATABASE_URL")

    with Child(command, log=tmp_path / "log", **options) as flower:
        flower.wait_until(lambda: is_listening(port))
        with urlopen(f"http://{LOOPBACK}:{port}/healthcheck") as response:
            assert response.status == 200
        with pytest.raises(HTTPError, match="401") as refusal:
            urlopen(f"http://{LOOPBACK}:{port}/")
        refusal.value.close()


def test_gunicorn_serves_the_admin(options, tmp_path):
    port = free_port()

    with Child(
        ["gunicorn", "config.wsgi", f"--bind={LOOPBACK}:{port}"], log=tmp_path / "log", **options
    ) as web:
        web.wait_until(lambda: is_listening(port))
        with urlopen(f"http://{LOOPBACK}:{port}/admin/login/") as response:
            assert b"csrfmiddlewaretoken" in response.read()
