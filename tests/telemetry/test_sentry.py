import os
import subprocess
import sys

from sentry_sdk.data_collection import _resolve

from notifications.telemetry.sentry import scrub, sentry_options
from tests.telemetry.observers import ADDRESS, BODY, PHONE, leaks


def test_every_category_that_this_sdk_knows_is_off():
    def is_off(value):
        if isinstance(value, dict):
            return value["mode"] == "off" if "mode" in value else all(map(is_off, value.values()))
        return not value

    resolved = _resolve(sentry_options()["data_collection"])
    assert [name for name, value in resolved.items() if not is_off(value)] == ["frame_context_lines"]


def test_the_scrubber_takes_rows_and_addresses_out_of_any_event():
    event = {
        "exception": {
            "values": [{"module": "psycopg.errors", "value": BODY}, {"module": None, "value": f"no {PHONE}"}]
        },
        "breadcrumbs": {"values": [{"message": f"mailing {ADDRESS}"}]},
        "extra": {"sys.argv": ["explain", PHONE[2:]]},
    }
    assert leaks(str(scrub(event))) == []
    assert event["exception"]["values"][1]["value"] == "no [address]"


def test_a_hosts_plain_init_gets_nothing_personal_of_ours_and_all_of_its_own(sentry, database_url, settings):
    host = subprocess.run(
        [sys.executable, "-m", "tests.telemetry.host", sentry.dsn],
        cwd=settings.BASE_DIR,
        env=os.environ | {"DATABASE_URL": database_url, "REDIS_URL": "memory://"},
        capture_output=True,
        text=True,
    )
    assert host.returncode == 0, host.stderr
    assert leaks(sentry.text + host.stderr) == []

    own, refused, defect, halted, page = sentry.events
    [mistake] = own["exception"]["values"]
    assert mistake["value"] == "own text"
    assert "own variable" in mistake["stacktrace"]["frames"][-1]["vars"]["basket"]
    assert "own parameter" in str(own["breadcrumbs"])
    assert refused["exception"]["values"][-1]["type"] == "IntegrityError"
    assert (defect["message"], defect["tags"]) == ("adapter.failed", {"intent": 7})
    assert defect["exception"]["values"][0]["stacktrace"]["frames"][0]["function"] == "main"
    assert halted["message"] == "rollout.halted"
    assert "q=own-query" in sentry.text
    assert page["request"] == {"method": "POST"}
    assert {event["dist"] for event in sentry.events} == {"seen by the host"}
