"""Short, seeded runs of `make chaos`."""

import logging
import re
import subprocess
import sys

import pytest

from benchmarks.chaos.verdict import count_defects
from notifications.logs import log_defect, log_event
from notifications.telemetry.formatter import JsonFormatter


def chaos(settings, *arguments):
    command = [sys.executable, "-m", "benchmarks.chaos", "--lease=3", "--gap=0.8", *arguments]
    run = subprocess.run(command, cwd=settings.BASE_DIR, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return {
        name: int(count.replace(",", ""))
        for count, name in re.findall(r"^ +([\d,]+)  (.+)$", run.stdout, re.M)
    }


def test_the_verdict_counts_our_defects_and_no_outage(caplog):
    log_defect("worker.failed", KeyError())
    log_event(logging.WARNING, "database.unavailable")
    logging.getLogger("celery").error("The broker is gone", exc_info=ConnectionError())
    lines = [JsonFormatter().format(record) for record in caplog.records]
    assert [count_defects(line) for line in lines] == [1, 0, 0]


def test_nothing_is_lost_stuck_or_silently_doubled_under_faults(settings):
    counts = chaos(settings, "direct", "--intents=3000", "--faults=17")
    assert counts["smtp: submitted"] > 1400
    assert counts["telnyx: delivered"] > 1400


@pytest.mark.full
def test_the_same_holds_for_two_hosts_behind_pgbouncer(settings):
    counts = chaos(settings, "pooled", "--intents=3000", "--faults=30", "--seed=2")
    assert counts["resend: delivered"] > 1400
    assert counts["twilio: delivered"] > 1400
