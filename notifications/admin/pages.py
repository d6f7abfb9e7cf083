"""Every page, with the permission that it needs. The first of each section is its list."""

from django.contrib.admin import AdminSite
from django.db.models import Model

from notifications.admin.sections import FORM, POST, Page, Section
from notifications.admin.views import (
    audit,
    bulk,
    dashboard,
    holds,
    intents,
    previews,
    privacy,
    resending,
    rollouts,
    search,
    suppressions,
)
from notifications.models import AuditEntry, BulkAction, Hold, Intent, Rollout, Suppression

PAGES: dict[type[Model], list[Page]] = {
    Intent: [
        Page("", "intent_changelist", search.intent_list, "view_intent"),
        Page("search/", "search", search.search, "view_intent", POST),
        Page("results/", "results", search.results, "view_intent"),
        Page("batch/", "batch", intents.batch, "view_intent"),
        Page("review/", "review", bulk.review, "view_intent", tab="review"),
        Page("dashboard/", "dashboard", dashboard.dashboard, "view_dashboard", tab="dashboard"),
        Page("export/", "export", privacy.export, "export_recipient", FORM, tab="export"),
        Page("erase/", "erase", privacy.erase, "erase_recipient", FORM, tab="erase"),
        Page("<int:pk>/change/", "intent_change", intents.timeline, "view_intent"),
        Page("<int:pk>/peers/", "peers", intents.peers, "view_intent"),
        Page("<int:pk>/reveal/", "reveal", intents.reveal, "view_intent reveal_intent", POST),
        Page("<int:pk>/message/", "message_frame", intents.message_frame, "view_intent reveal_intent"),
        Page("<int:pk>/resend/", "resend", resending.resend, "view_intent resend_intent", FORM),
    ],
    Suppression: [
        Page("", "suppression_changelist", suppressions.suppression_list, "view_suppression"),
        Page("search/", "look_up", suppressions.look_up, "view_suppression", POST),
        Page("new/", "suppress", suppressions.add, "view_suppression manage_suppressions", FORM),
        Page("<int:pk>/change/", "suppression_change", suppressions.history, "view_suppression"),
        Page(
            "<int:pk>/reveal/", "reveal_address", suppressions.reveal, "view_suppression reveal_intent", POST
        ),
        Page("<int:pk>/lift/", "lift", suppressions.lift, "view_suppression manage_suppressions", FORM),
    ],
    Hold: [
        Page("", "hold_changelist", holds.hold_list, "view_hold"),
        Page("pause/", "pause", holds.pause, "view_hold pause_queues", FORM),
        Page("<int:pk>/resume/", "resume", holds.resume, "view_hold pause_queues", FORM),
    ],
    BulkAction: [
        Page("", "bulkaction_changelist", bulk.bulk_list, "view_bulkaction"),
        Page("new/", "bulk", bulk.new_bulk_action, "view_bulkaction act_in_bulk", FORM),
        Page("<int:pk>/change/", "bulkaction_change", bulk.progress, "view_bulkaction"),
        Page("<int:pk>/stop/", "stop", bulk.stop, "view_bulkaction act_in_bulk", FORM),
    ],
    Rollout: [
        Page("", "rollout_changelist", rollouts.rollout_list, "view_rollout"),
        Page("<slug:type>/preview/", "preview", previews.preview, "view_rollout"),
        Page("<slug:type>/preview/html/", "preview_frame", previews.preview_frame, "view_rollout"),
        Page("<slug:type>/<slug:name>/", "move", rollouts.move, "view_rollout manage_rollouts", FORM),
    ],
    AuditEntry: [Page("", "auditentry_changelist", audit.audit_log, "view_auditentry")],
}


def register(site: AdminSite) -> None:
    for model, pages in PAGES.items():
        site.register(model, Section, pages=pages)
