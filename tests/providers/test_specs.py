"""Our requests and the simulator's replies, against the providers' own OpenAPI descriptions."""

import json
import re
from datetime import UTC, datetime
from email import message_from_bytes, policy
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from jsonschema import Draft202012Validator

from notifications.simulator import Fate, Simulator
from notifications.simulator.dialects.base import News
from tests.providers.accounts import full_email, rig_for, run

SPECS = Path(__file__).parents[3] / "shared/data/specs"
pytestmark = pytest.mark.skipif(not SPECS.is_dir(), reason="The API descriptions are absent.")


def load(name):
    def allow_null(node):  # OpenAPI 3.0's own spelling
        return (
            node | {"type": [node["type"], "null"]}
            if node.get("nullable") is True and "type" in node
            else node
        )

    return json.loads((SPECS / f"{name}.json").read_text(), object_hook=allow_null)


def resolved(spec, node):
    while "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        node = spec["components"][section][name]
    return node


def validate(spec, schema, document):
    Draft202012Validator({"components": spec["components"], **schema}).validate(document)


def operation_for(specs, method, path):
    for spec in specs:
        for template, operations in spec["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path) and method in operations:
                return spec, operations[method]
    pytest.fail(f"{method} {path} is not described")


def decoded(content_type, payload):
    if content_type == "application/json":
        return json.loads(payload)
    if content_type.endswith("urlencoded"):
        return dict(parse_qsl(payload.decode()))
    form = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + payload, policy=policy.HTTP)
    fields = {
        part.get_param("name", header="content-disposition"): part.get_payload() for part in form.iter_parts()
    }
    return fields | {"to": [fields["to"]]}


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("resend", ["resend"]),
        ("twilio", ["twilio-messages"]),
        ("mailgun", ["mailgun"]),
        ("sendgrid", ["sendgrid-mail", "sendgrid-logs"]),
    ],
)
def test_every_exchange_fits_the_description(name, files):
    exchanges, specs = [], [load(file) for file in files]
    with Simulator({name: name}) as simulator:
        rig = rig_for(simulator, name, **({"email_activity": False} if name == "sendgrid" else {}))
        provider, request = rig.provider, rig.provider.request

        async def recorded(url, headers, payload=None, still_ours=None):
            exchanges.append((url, headers, payload, await request(url, headers, payload, still_ours)))
            return exchanges[-1][-1]

        provider.request = recorded
        for message in (
            rig.message(Fate.HARD_BOUNCE),
            rig.message() if name == "twilio" else full_email(rig),
        ):
            sent = run(rig, rig.send(message))
            if provider.capabilities.lookup:
                run(rig, provider.lookup(sent.provider_id))
            if provider.capabilities.search:
                run(rig, provider.search(message, datetime.now(UTC)))
    assert len(exchanges) >= 4
    for url, headers, payload, reply in exchanges:
        spec, operation = operation_for(specs, "post" if payload else "get", url.path)
        assert set(url.query) <= {resolved(spec, one)["name"] for one in operation.get("parameters", ())}
        if payload:
            content = resolved(spec, operation["requestBody"])["content"]
            schema = resolved(spec, content[headers["Content-Type"].partition(";")[0]]["schema"])
            document = decoded(headers["Content-Type"], payload)
            validate(spec, schema, document)
            assert set(document) - {"v:reference"} <= set(schema["properties"])
        described = resolved(spec, operation["responses"][str(reply.status)])
        if reply.body:
            validate(spec, described["content"]["application/json"]["schema"], json.loads(reply.body))


def test_resends_bounce_event_fits_the_description():
    with Simulator({"resend": "resend"}) as simulator:
        message = simulator["resend"].accept("reference", "ann@example.com", b"")
        event = simulator.dialect("resend").event(message, News.HARD_BOUNCE)
    validate(load("resend"), {"$ref": "#/components/schemas/EmailBouncedEvent"}, event)
