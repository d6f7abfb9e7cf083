"""Checks the Compose file without a container engine."""

import json
import os
import shlex
import subprocess

import pytest
import yaml
from django.conf import settings

from config.embedded.programs import from_conda_forge

COMPOSE_FILE = settings.BASE_DIR / "docker-compose.yml"
REQUIRED = {
    "POSTGRES_PASSWORD": "one",
    "REDIS_PASSWORD": "two",
    "FLOWER_PASSWORD": "three",
    "SECRET_KEY": "four",
    "SENDER": "Shop <orders@example.org>",
    "SITE_URL": "https://example.org",
}


@pytest.fixture(scope="module")
def services():
    return yaml.safe_load(COMPOSE_FILE.read_text())["services"]


def compose_config(variables):
    program = from_conda_forge("docker-compose") / "docker-compose"
    command = [program, "--file", COMPOSE_FILE, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.mark.parametrize("queue", ["relay", "send", "retry", "poll", "maintenance"])
def test_each_queue_has_a_service_that_checks_its_own_health(services, queue):
    assert shlex.split(services[queue]["command"])[-3:] == ["run", "--only", queue]
    assert services[queue]["healthcheck"]["test"][-3:] == ["health", "--queue", queue]


def test_only_the_web_server_and_flower_are_published_and_only_on_loopback(services):
    ports = {name: service["ports"] for name, service in services.items() if "ports" in service}

    assert ports == {"web": ["127.0.0.1:8000:8000"], "flower": ["127.0.0.1:5555:5555"]}


@pytest.mark.full
def test_compose_accepts_the_file():
    result = compose_config(REQUIRED)

    assert (result.returncode, result.stderr) == (0, "")
    resolved = json.loads(result.stdout)["services"]
    assert resolved["send"]["environment"]["DATABASE_URL"] == "postgres://shop:one@postgres:5432/shop"
    assert resolved["flower"]["environment"]["FLOWER_BASIC_AUTH"] == "admin:three"


@pytest.mark.full
@pytest.mark.parametrize("missing", REQUIRED)
def test_compose_refuses_to_go_on_without_a_required_variable(missing):
    result = compose_config(REQUIRED | {missing: ""})

    assert result.returncode != 0
    assert missing in result.stderr
