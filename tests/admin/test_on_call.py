import shutil
from datetime import timedelta

import pytest
from django.utils import timezone

from notifications.admin.charts import percent, volume_chart
from notifications.api import notify_many
from notifications.models import AuditEntry, BulkAction, Hold, Rollout
from notifications.operations import bulk
from notifications.reports.objective import Period
from tests.admin.site import link, text_of, url
from tests.shop import count, order_email, order_notice, standing

WHY = {"reason": "incident 12"}


@pytest.fixture
def second_version(template_dir, configure):
    shutil.copytree(template_dir / "new_order/v1", template_dir / "new_order/v2")
    configure(TEMPLATE_DIRS=[template_dir])


def run_in_bulk(client, **fields):
    dry_run = client.post(url("bulk"), fields)
    return client.post(url("bulk"), {**fields, **WHY, "start": dry_run.context["fingerprint"]}, follow=True)


def test_a_pause_stops_sending_until_it_is_resumed_from_its_banner(on_call, pipeline, simulator):
    workers = pipeline("smtp")
    paused = on_call.post(url("pause"), {"channel": "email", "type": "new_order", **WHY}, follow=True)
    intent = order_email()
    workers.drain()
    assert not simulator["smtp"].received
    assert "It is paused: incident 12." in on_call.get(url("intent_change", intent.pk)).text

    on_call.post(link(paused, "Resume…"), WHY)
    workers.drain()
    assert standing(intent) == ("submitted", "")
    assert list(AuditEntry.objects.order_by("pk").values_list("actor", "action")) == [
        ("on-call", "pause"),
        ("on-call", "resume"),
    ]


def test_a_pause_without_a_reason_or_with_a_typo_is_refused_with_the_cause(on_call):
    assert "This field is required" in on_call.post(url("pause"), {"reason": " "}).text
    assert "No intent is in a batch named" in on_call.post(url("pause"), {"batch": "imprt", **WHY}).text
    assert not Hold.objects.exists()


def test_a_bulk_action_starts_only_after_a_dry_run_of_the_same_selection(on_call):
    notify_many(map(order_notice, range(3)))
    fields = {"action": "cancel", "type": "new_order"}
    dry_run = on_call.post(url("bulk"), fields)
    assert "3 of 6 would change" in text_of(dry_run)

    start = {**fields, "start": dry_run.context["fingerprint"]}
    assert "nothing was started" in on_call.post(url("bulk"), {**start, **WHY, "action": "quarantine"}).text
    assert "This field is required" in on_call.post(url("bulk"), start).text
    assert "Nothing narrows the selection" in on_call.post(url("bulk"), {"action": "cancel"}).text
    assert not BulkAction.objects.exists()

    assert "3 of 6 changed" in text_of(on_call.post(url("bulk"), {**start, **WHY}, follow=True))
    assert count(state="cancelled") == 3
    logged = on_call.get(url("auditentry_changelist")).context["listing"].rows
    assert [entry.action for entry in logged] == ["bulk_cancel"]


def test_a_long_bulk_action_shows_progress_and_can_be_stopped(on_call, monkeypatch):
    monkeypatch.setattr(bulk, "GROUP", 2)
    notify_many(map(order_notice, range(5)))
    progress = run_in_bulk(on_call, action="quarantine", state="pending")
    assert "2 of 5 changed" in text_of(progress)
    assert progress["Refresh"]

    stopped = on_call.post(link(progress, "Stop…"), WHY, follow=True)
    assert "Stopped by on-call" in stopped.text
    assert "Refresh" not in stopped


def test_the_review_list_groups_by_cause_and_leads_to_a_reissue(second_version, on_call):
    notify_many(map(order_notice, range(3)))
    run_in_bulk(on_call, action="quarantine", state="pending")
    review = on_call.get(url("review"))
    assert "3 Staff quarantined it." in text_of(review)
    assert len(on_call.get(link(review, "3<")).context["listing"].rows) == 3

    filled = on_call.get(link(review, "Reissue…")).context["form"].initial
    run_in_bulk(on_call, **filled, onto=2)
    assert count(state="pending", version=2) == 3


def test_a_version_is_previewed_rolled_out_promoted_rolled_back_and_retired(second_version, on_call):
    preview = on_call.get(url("preview", "new_order", version=2, locale="de"))
    assert 'lang="de"' in on_call.get(preview.context["frame"]).text

    steps = [
        ("start", {"version": 2, "percent": 5, "cohort": "seller:1,\nseller:2"}, (1, 2, 5)),
        ("widen", {"percent": 50}, (1, 2, 50)),
        ("promote", {}, (2, None, 0)),
        ("roll-back", {}, (1, None, 0)),
        ("retire", {"version": 2}, (1, None, 0)),
    ]
    for name, fields, expected in steps:
        assert "done." in on_call.post(url("move", "new_order", name), {**fields, **WHY}, follow=True).text
        assert Rollout.objects.values_list("active_version", "candidate_version", "percent").get() == expected
    assert "is retired" in on_call.post(url("move", "new_order", "start"), {**steps[0][1], **WHY}).text


def test_the_dashboard_names_the_fault_and_draws_the_objective(on_call, pipeline, clock):
    workers = pipeline("smtp")
    order_email(number=1)
    clock(minutes=2)
    order_email(number=2)
    workers.drain()
    page = on_call.get(url("dashboard"))

    assert page.context["report"].diagnosis.sentence in text_of(page)
    assert "Submitted on time50%" in text_of(page)
    assert "1 on time, 1 late" in page.text


def test_a_chart_scales_to_a_round_number_and_a_miss_never_reads_as_perfect():
    now = timezone.now()
    chart = volume_chart([Period(now), Period(now + timedelta(minutes=5), on_time=60, late=15)])

    assert [label for _, label in chart.levels] == ["0", "40", "80"]
    assert [(box.y, box.height) for box in chart.boxes] == [("25.00%", "75.00%"), ("6.25%", "18.75%")]
    assert [percent(share) for share in (0.99999, 0.99, 1)] == ["99.9%", "99%", "100%"]
