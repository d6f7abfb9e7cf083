import re
import shutil
import subprocess
from importlib.resources import files

import pytest
import yaml

from notifications.telemetry.metrics import exposition
from tests.shop import order_email

FILE = files("notifications.telemetry") / "alerts.yml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(FILE.read_text())["groups"][0]["rules"]}

# A healthy region with a long queue. Each case below changes some series, and names every alert that fires.
CALM = {
    'objective_ratio{channel="email"}': "1x70",
    'overdue_intents{channel="email"}': "0x70",
    'intents{channel="email",state="pending"}': "500000x70",
    'intents{channel="email",state="review"}': "40x70",
    'queue_age_seconds{channel="email",queue="send"}': "5x70",
    'queue_age_seconds{channel="email",queue="retry"}': "5x70",
    'poll_age_seconds{channel="email"}': "5x70",
    'held_age_seconds{channel="email",queue="send"}': "0x70",
    'heartbeat_age_seconds{role="beat"}': "1x70",
    'heartbeat_age_seconds{role="send"}': "9x70",
    'provider_tripped{provider="resend"}': "0x70",
    'permanent_failure_ratio{channel="email"}': "0.01x70",
    "oldest_transaction_age_seconds{}": "1x70",
    "region_up{}": "1x70",
}
GROWING = "0+60x70"
SEND_AGE = {'queue_age_seconds{channel="email",queue="send"}': GROWING}
SEND_SILENT = {'heartbeat_age_seconds{role="send"}': GROWING}
CASES = [
    ({}, None),
    (SEND_AGE, None),
    ({'objective_ratio{channel="email"}': "NaN " * 70}, None),
    ({'provider_tripped{provider="resend"}': "0x63 1 0x5"}, None),
    ({'objective_ratio{channel="email"}': "0.98x70"}, "ObjectiveMissed"),
    (SEND_AGE | {'overdue_intents{channel="email"}': "1x70"}, "SendsLate"),
    ({'queue_age_seconds{channel="email",queue="retry"}': GROWING}, "RetriesLate"),
    ({'poll_age_seconds{channel="email"}': GROWING}, "PollsLate"),
    ({'held_age_seconds{channel="email",queue="send"}': GROWING}, "HoldForgotten"),
    (SEND_SILENT | {'heartbeat_age_seconds{role="beat"}': GROWING}, "BeatSilent"),
    (SEND_SILENT, "WorkersSilent"),
    ({'provider_tripped{provider="resend"}': "1x70"}, "ProviderTripped"),
    ({'intents{channel="email",state="review"}': "40x50 41x20"}, "ReviewGrowing"),
    ({'permanent_failure_ratio{channel="email"}': "0.2x70"}, "FailuresHigh"),
    ({"oldest_transaction_age_seconds{}": GROWING}, "TransactionOpen"),
    ({"region_up{}": "0x70"}, "RegionDown"),
    ({"region_up{}": "1"}, "MetricsMissing"),
]


def test_every_metric_and_label_that_a_rule_names_is_exported(pipeline, scrape):
    pipeline("resend")
    metrics = scrape()
    for rule in RULES.values():
        grouped = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", rule["expr"]))))
        named = re.findall(r'(notifications_\w+)(?:\{(\w+)!?="(\w+)"\})?', rule["expr"])
        assert named
        for name, label, value in named:
            assert any(
                sample.name == name
                and grouped <= sample.labels.keys()
                and sample.labels.get(label, "") == value
                for sample in metrics
            ), name


def test_every_rule_has_a_case():
    assert {f"Notifications{alert}" for _, alert in CASES if alert} == RULES.keys()


def promtool(*arguments, **options):
    if not shutil.which("promtool"):
        pytest.skip("needs promtool, which is in Debian's and Homebrew's prometheus package")
    result = subprocess.run(["promtool", *arguments], capture_output=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()


@pytest.mark.full
def test_promtool_finds_each_alert_firing_once_and_alone(tmp_path):
    tests = [
        {
            "name": f"{alert}: {changes}",
            "interval": "1m",
            "input_series": [
                {
                    "series": "notifications_" + name.replace("{", f'{{region="eu",instance="{web}",'),
                    "values": values,
                }
                for name, values in (CALM | changes).items()
                for web in ("web1", "web2")
            ],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "65m",
                    "exp_samples": [{"labels": f'{{alertname="Notifications{alert}"}}', "value": 1}]
                    if alert
                    else [],
                }
            ],
        }
        for changes, alert in CASES
    ]
    (tmp_path / "tests.yml").write_text(yaml.safe_dump({"rule_files": [str(FILE)], "tests": tests}))
    promtool("test", "rules", tmp_path / "tests.yml")


@pytest.mark.full
def test_promtool_accepts_a_real_scrape(pipeline):
    order_email()
    pipeline("resend").drain()
    promtool("check", "metrics", input=exposition())
