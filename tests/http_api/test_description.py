import io
import json
import re
import secrets
import shlex
import subprocess
import sys
from os import environ
from pathlib import Path

import pytest
from django.core.management import call_command

from config.embedded.process import LOOPBACK, Child, free_port, is_listening
from notifications.models import ApiToken
from tests.http_api.service import ROOT, Service, order

PROJECT = Path(__file__).parents[2]
MANUAL = (PROJECT / "docs/http-api.md").read_text()


def without_ids(text):
    return json.loads(re.sub(r'"id": ?\d+', '"id": 0', text))


def test_the_documented_requests_give_the_documented_replies(service):
    examples = re.findall(r"```sh\n(curl .*?)```\s+```json\n(.*?)```", MANUAL, re.DOTALL)
    assert len(examples) == MANUAL.count("curl ") > 0
    for command, documented in examples:
        words = shlex.split(command)
        path = words[2].removeprefix("$API/")
        response = service.post(path, words[-1]) if "-d" in words else service.get(path)
        assert without_ids(documented).items() <= without_ids(response.text).items()


def test_the_documented_token_commands_run(db):
    for command in re.findall(r"^python manage.py (.*)", MANUAL, re.MULTILINE):
        words = [str(ApiToken.objects.get().pk) if word == "1" else word for word in shlex.split(command)]
        call_command(*words, stdout=io.StringIO())
    assert ApiToken.objects.get().revoked_at


def test_the_description_is_whole_and_has_no_page_of_outside_assets(client):
    response = client.get(f"{ROOT}/openapi.json")
    description = response.json()
    assert set(re.findall(r"#/components/schemas/(\w+)", response.text)) == set(
        description["components"]["schemas"]
    )
    assert description["paths"][f"{ROOT}/erasures"]["post"]["security"] == [{"Token": ["privacy"]}]
    assert client.get(f"{ROOT}/docs").status_code == 404


@pytest.mark.full
def test_schemathesis_finds_no_server_error_or_undescribed_reply(database_url, redis_url, tmp_path):
    service, port = Service(requests_per_minute=100_000), free_port()
    service.results(order())
    variables = {
        "DATABASE_URL": database_url,
        "REDIS_URL": redis_url,
        "HTTP_API": "1",
        "SECRET_KEY": secrets.token_hex(),
    }
    gunicorn = [
        sys.executable,
        "-m",
        "gunicorn",
        "config.wsgi",
        "--bind",
        f"{LOOPBACK}:{port}",
        "--no-control-socket",
    ]
    with Child(gunicorn, log=tmp_path / "log", cwd=PROJECT, env=environ | variables) as server:
        server.wait_until(lambda: is_listening(port))
        run = subprocess.run(
            [
                *(
                    Path(sys.executable).with_name("schemathesis"),
                    "run",
                    f"http://{LOOPBACK}:{port}{ROOT}/openapi.json",
                ),
                *(
                    "--header",
                    f"Authorization: Bearer {service.secret}",
                    "--seed",
                    "1",
                    "--max-examples",
                    "30",
                ),
                *("--phases", "coverage,fuzzing"),
                *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    print(run.stdout, run.stderr, server.last_output())
    assert run.returncode == 0
