import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("digest", models.TextField(unique=True)),
                ("scopes", models.JSONField()),
                ("types", models.JSONField(default=list)),
                ("requests_per_minute", models.IntegerField()),
                ("created_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                ("last_used_at", models.DateTimeField(null=True)),
                ("requests", models.IntegerField(default=0)),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "intent_id", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("intent_id", models.BigIntegerField()),
                ("number", models.IntegerField()),
                ("submission", models.SmallIntegerField()),
                ("provider", models.TextField(blank=True, db_collation="C", default="")),
                ("rule", models.TextField(blank=True, db_collation="C", default="")),
                ("locale", models.TextField(blank=True, db_collation="C", default="")),
                ("payload_hash", models.TextField(blank=True, db_collation="C", default="")),
                ("opened_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CountedSms",
            fields=[
                ("intent_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("day", models.DateField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                (
                    "name",
                    models.TextField(
                        blank=True, db_collation="C", default="", primary_key=True, serialize=False
                    ),
                ),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("queue", models.TextField(blank=True, db_collation="C", default="")),
                ("channel", models.TextField(blank=True, db_collation="C", default="")),
                ("provider", models.TextField(blank=True, db_collation="C", default="")),
                ("type", models.TextField(blank=True, db_collation="C", default="")),
                ("version", models.IntegerField(blank=True, null=True)),
                ("batch", models.TextField(blank=True, db_collation="C", default="")),
                ("cohort", models.JSONField(blank=True, default=list)),
                ("reason", models.TextField()),
                ("created_by", models.TextField()),
                ("created_at", models.DateTimeField()),
                ("released_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Keyword",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "provider",
                        "provider_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("provider", models.TextField()),
                ("provider_id", models.TextField()),
                ("received_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ProviderHealth",
            fields=[
                (
                    "name",
                    models.TextField(
                        blank=True, db_collation="C", default="", primary_key=True, serialize=False
                    ),
                ),
                ("next_send_at", models.DateTimeField(null=True)),
                ("next_lookup_at", models.DateTimeField(null=True)),
                ("blocked_until", models.DateTimeField(null=True)),
                ("accepted_at", models.DateTimeField(null=True)),
                ("failed_at", models.DateTimeField(null=True)),
                ("tripped_at", models.DateTimeField(null=True)),
                ("cause", models.TextField(blank=True, db_collation="C", default="")),
                ("next_probe_at", models.DateTimeField(null=True)),
                ("ramp_until", models.DateTimeField(null=True)),
                ("confirmed_through", models.DateTimeField(null=True)),
                ("awaiting_since", models.DateTimeField(null=True)),
                ("pending_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("provider", models.TextField(blank=True, db_collation="C", default="")),
                ("evidence", models.JSONField()),
                ("received_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RetentionCursor",
            fields=[
                (
                    "period",
                    models.TextField(
                        blank=True, db_collation="C", default="", primary_key=True, serialize=False
                    ),
                ),
                ("finished_at", models.DateTimeField()),
                ("intent_id", models.BigIntegerField(default=0)),
                ("revisit_from", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SmsCount",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "day", "address_digest", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("day", models.DateField()),
                ("address_digest", models.UUIDField()),
                ("count", models.IntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SpentSignature",
            fields=[
                (
                    "signature",
                    models.TextField(
                        blank=True, db_collation="C", default="", primary_key=True, serialize=False
                    ),
                ),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TallyDelta",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("channel", models.TextField(blank=True, db_collation="C", default="")),
                ("type", models.TextField(blank=True, db_collation="C", default="")),
                ("version", models.IntegerField()),
                ("domain", models.TextField(blank=True, db_collation="C", default="")),
                ("state", models.TextField(blank=True, db_collation="C", default="")),
                ("reason", models.TextField(blank=True, db_collation="C", default="")),
                ("latency", models.SmallIntegerField()),
                ("on_time", models.BooleanField()),
                ("pruned", models.BooleanField()),
                ("intents", models.BigIntegerField()),
                ("attempted", models.BigIntegerField()),
                ("attempts", models.BigIntegerField()),
                ("at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True)),
                ("actor", models.TextField()),
                ("action", models.TextField(blank=True, db_collation="C", default="")),
                ("reason", models.TextField(default="")),
                ("intent_id", models.BigIntegerField(db_index=True, null=True)),
                ("details", models.JSONField(default=dict)),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(
                        condition=models.Q(
                            ("intent_id__isnull", True),
                            models.Q(("details__has_key", "bulk_action"), _negated=True),
                            _connector="OR",
                        ),
                        fields=["id"],
                        name="notifications_audit_log",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="BulkAction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("action", models.TextField(blank=True, db_collation="C", default="")),
                ("selection", models.JSONField()),
                ("version", models.IntegerField(blank=True, null=True)),
                ("reason", models.TextField()),
                ("created_by", models.TextField()),
                ("created_at", models.DateTimeField()),
                ("total", models.BigIntegerField()),
                ("last_id", models.BigIntegerField()),
                ("cursor", models.BigIntegerField()),
                ("changed", models.BigIntegerField(default=0)),
                ("left_alone", models.JSONField(default=dict)),
                ("finished_at", models.DateTimeField(null=True)),
                ("stopped_because", models.TextField(blank=True, default="")),
            ],
            options={
                "default_permissions": ("view",),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("action__in", ["cancel", "quarantine", "reissue", "replay"])),
                        name="notifications_bulkaction_action",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Consent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("recipient_id", models.TextField(blank=True, db_collation="C", default="")),
                ("channel", models.TextField(blank=True, db_collation="C", default="")),
                ("address_digest", models.UUIDField(db_index=True)),
                ("purpose", models.TextField(blank=True, db_collation="C", default="")),
                ("source", models.TextField()),
                ("given_at", models.DateTimeField()),
                ("repeated_at", models.DateTimeField(null=True)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                ("withdrawal_source", models.TextField(db_default="", default="")),
            ],
            options={
                "default_permissions": ("view",),
                "indexes": [models.Index(fields=["recipient_id"], name="notifications_consent_owner")],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("channel__in", ["email", "sms"])),
                        name="notifications_consent_channel",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("purpose__in", ["marketing", "transactional"])),
                        name="notifications_consent_purpose",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("withdrawn_at__isnull", True)),
                        fields=("address_digest", "purpose"),
                        name="notifications_consented_once",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="DigestKey",
            fields=[
                ("id", models.BooleanField(default=True, primary_key=True, serialize=False)),
                ("secret", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("id", True)), name="notifications_one_digest_key"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("type", models.TextField(blank=True, db_collation="C", default="")),
                ("key", models.TextField(blank=True, db_collation="C", default="")),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
                "base_manager_name": "objects",
                "indexes": [models.Index(fields=["key"], name="notifications_event_key")],
            },
        ),
        migrations.CreateModel(
            name="FrozenInputs",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_digest", models.UUIDField(unique=True)),
                ("recipient_id", models.TextField(blank=True, db_collation="C", default="")),
                ("generation", models.SmallIntegerField(default=0)),
                ("previous_id", models.BigIntegerField(null=True)),
                ("batch", models.TextField(blank=True, db_collation="C", default="")),
                ("token", models.TextField(blank=True, db_collation="C", default="")),
                ("destination", models.TextField(default="")),
                ("address_digest", models.UUIDField(null=True)),
                ("name", models.TextField(default="")),
                ("locale", models.TextField(blank=True, db_collation="C", default="")),
                ("timezone", models.TextField(blank=True, db_collation="C", default="")),
                ("context", models.JSONField(null=True)),
                ("template_hash", models.TextField(blank=True, db_collation="C", default="")),
                ("sender", models.TextField(default="")),
                ("site_url", models.TextField(default="")),
                ("purpose", models.TextField(blank=True, db_collation="C", default="")),
                ("region", models.TextField(blank=True, db_collation="C", default="")),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
                (
                    "event",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="notifications.event",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "intent_id", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("intent_id", models.BigIntegerField()),
                ("key", models.TextField(blank=True, db_collation="C", default="")),
                ("source", models.TextField(blank=True, db_collation="C", default="")),
                ("attempt", models.IntegerField()),
                ("submission", models.SmallIntegerField()),
                ("provider", models.TextField(blank=True, db_collation="C", default="")),
                ("provider_id", models.TextField(blank=True, db_collation="C", default="")),
                ("outcome", models.TextField(blank=True, db_collation="C", default="")),
                ("cause", models.TextField(blank=True, db_collation="C", default="")),
                ("status", models.TextField(default="")),
                ("detail", models.TextField(default="")),
                ("classifier_version", models.SmallIntegerField()),
                ("occurred_at", models.DateTimeField(null=True)),
                ("observed_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("provider_id", ""), _negated=True),
                        fields=["provider_id"],
                        name="notifications_by_provider_id",
                    )
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "outcome__in",
                                [
                                    "accepted",
                                    "bounced",
                                    "complained",
                                    "delivered",
                                    "failed",
                                    "no_news",
                                    "refused",
                                    "unknown",
                                ],
                            )
                        ),
                        name="notifications_observation_outcome",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Preference",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("recipient_id", models.TextField(blank=True, db_collation="C", default="")),
                ("type", models.TextField(blank=True, db_collation="C", default="")),
                ("channel", models.TextField(blank=True, db_collation="C", default="")),
                ("wanted", models.BooleanField()),
                ("changed_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("recipient_id", "type", "channel"), name="notifications_one_preference"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Rollout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("type", models.TextField(blank=True, db_collation="C", default="", unique=True)),
                ("declared_version", models.IntegerField()),
                ("active_version", models.IntegerField()),
                ("candidate_version", models.IntegerField(null=True)),
                ("percent", models.SmallIntegerField(default=0)),
                ("cohort", models.JSONField(default=list)),
                ("started_at", models.DateTimeField(null=True)),
                ("baseline", models.JSONField(default=dict)),
                ("halted_because", models.TextField(default="")),
                ("previous_version", models.IntegerField(null=True)),
                ("retired_versions", models.JSONField(default=list)),
                ("moved_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": ("view",),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("percent__range", (0, 100))), name="notifications_percent"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Suppression",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("channel", models.TextField(blank=True, db_collation="C", default="")),
                ("address", models.TextField(default="")),
                ("address_digest", models.UUIDField(db_index=True)),
                ("reason", models.TextField(blank=True, db_collation="C", default="")),
                ("evidence", models.TextField(blank=True, default="")),
                ("intent_id", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField()),
                ("created_by", models.TextField(default="")),
                ("repeated_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("lifted_at", models.DateTimeField(null=True)),
                ("lifted_by", models.TextField(db_default="", default="")),
                ("lift_reason", models.TextField(db_default="", default="")),
            ],
            options={
                "default_permissions": ("view", "add"),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("channel__in", ["email", "sms"])),
                        name="notifications_suppression_channel",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "reason__in",
                                ["bounce", "complaint", "manual", "soft_bounces", "stop", "unsubscribe"],
                            )
                        ),
                        name="notifications_suppression_reason",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("lifted_at__isnull", True)),
                        fields=("address_digest", "reason"),
                        name="notifications_suppressed_once",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("channel", models.TextField(blank=True, db_collation="C", default="")),
                ("type", models.TextField(blank=True, db_collation="C", default="")),
                ("version", models.IntegerField()),
                ("domain", models.TextField(blank=True, db_collation="C", default="")),
                ("state", models.TextField(blank=True, db_collation="C", default="")),
                ("reason", models.TextField(blank=True, db_collation="C", default="")),
                ("latency", models.SmallIntegerField()),
                ("on_time", models.BooleanField()),
                ("pruned", models.BooleanField()),
                ("intents", models.BigIntegerField()),
                ("attempted", models.BigIntegerField()),
                ("attempts", models.BigIntegerField()),
                ("period", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=(
                            "period",
                            "channel",
                            "type",
                            "version",
                            "domain",
                            "state",
                            "reason",
                            "latency",
                            "on_time",
                            "pruned",
                        ),
                        name="notifications_one_tally",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Intent",
            fields=[
                (
                    "inputs",
                    models.OneToOneField(
                        db_column="id",
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        parent_link=True,
                        primary_key=True,
                        related_name="intent",
                        serialize=False,
                        to="notifications.frozeninputs",
                    ),
                ),
                ("type", models.TextField(blank=True, db_collation="C", default="")),
                ("version", models.IntegerField()),
                ("channel", models.TextField(blank=True, db_collation="C", default="")),
                ("urgent", models.BooleanField()),
                ("domain", models.TextField(blank=True, db_collation="C", default="")),
                ("starts_at", models.DateTimeField()),
                ("submit_by", models.DateTimeField()),
                ("revision", models.IntegerField(db_default=0)),
                ("state", models.TextField(blank=True, db_collation="C", default="")),
                ("reason", models.TextField(blank=True, db_collation="C", default="")),
                ("note", models.TextField(blank=True, default="")),
                ("queue", models.TextField(blank=True, db_collation="C", default="")),
                ("lane", models.TextField(blank=True, db_collation="C", default="")),
                ("due_at", models.DateTimeField(null=True)),
                ("leased_until", models.DateTimeField(null=True)),
                ("held_by", models.BigIntegerField(null=True)),
                ("attempts", models.IntegerField(db_default=0)),
                ("spent", models.IntegerField(db_default=0)),
                ("checks", models.IntegerField(db_default=0)),
                ("budget_from", models.DateTimeField(null=True)),
                ("submission", models.SmallIntegerField(db_default=0)),
                ("rank", models.SmallIntegerField(db_default=0)),
                ("provider", models.TextField(blank=True, db_collation="C", db_default="", default="")),
                ("provider_id", models.TextField(blank=True, db_collation="C", db_default="", default="")),
                ("opened_at", models.DateTimeField(null=True)),
                ("payload_hash", models.TextField(blank=True, db_collation="C", db_default="", default="")),
                ("doubted_attempt", models.IntegerField(db_default=0)),
                ("possible_duplicate", models.BooleanField(db_default=False)),
                ("submitted_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
            options={
                "permissions": [
                    ("reveal_intent", "Can reveal addresses and message text"),
                    ("resend_intent", "Can resend a notification"),
                    ("manage_suppressions", "Can add and lift suppressions"),
                    ("view_dashboard", "Can view the dashboard"),
                    ("pause_queues", "Can pause and resume queues"),
                    ("act_in_bulk", "Can quarantine, cancel, replay and reissue"),
                    ("manage_rollouts", "Can roll out, roll back and retire template versions"),
                    ("export_recipient", "Can export a recipient's data"),
                    ("erase_recipient", "Can erase a recipient's data"),
                ],
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(
                        condition=models.Q(
                            ("due_at__isnull", False),
                            ("held_by__isnull", True),
                            ("leased_until__isnull", True),
                        ),
                        fields=["queue", "lane", "urgent", "due_at"],
                        name="notifications_due",
                    ),
                    models.Index(
                        condition=models.Q(("leased_until__isnull", False)),
                        fields=["leased_until"],
                        name="notifications_leased",
                    ),
                    models.Index(
                        condition=models.Q(("held_by__isnull", False)),
                        fields=["held_by", "due_at"],
                        name="notifications_parked",
                    ),
                    models.Index(
                        condition=models.Q(("finished_at__isnull", False)),
                        fields=["finished_at", "inputs"],
                        name="notifications_by_finish",
                    ),
                    models.Index(fields=["state", "inputs"], name="notifications_by_state"),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "state__in",
                                [
                                    "cancelled",
                                    "delivered",
                                    "expired",
                                    "failed",
                                    "pending",
                                    "queued",
                                    "retrying",
                                    "review",
                                    "sending",
                                    "skipped",
                                    "submitted",
                                    "suppressed",
                                    "unconfirmed",
                                    "unknown",
                                ],
                            )
                        ),
                        name="notifications_intent_state",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("channel__in", ["email", "sms"])),
                        name="notifications_intent_channel",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("state__in", ["pending", "queued", "retrying", "sending", "unknown"]),
                                _negated=True,
                            ),
                            models.Q(
                                ("due_at__isnull", False),
                                ("finished_at__isnull", True),
                                models.Q(("queue", ""), _negated=True),
                            ),
                            _connector="OR",
                        ),
                        name="notifications_open_work_is_due",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("state__in", ["queued", "sending"]), _negated=True),
                            ("leased_until__isnull", False),
                            _connector="OR",
                        ),
                        name="notifications_taken_work_is_leased",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("doubted_attempt", 0),
                            ("state__in", ["review", "sending", "unknown"]),
                            _connector="OR",
                        ),
                        name="notifications_doubt_is_never_unsent",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("reason", ""), _negated=True),
                            models.Q(
                                (
                                    "state__in",
                                    ["cancelled", "expired", "failed", "review", "skipped", "suppressed"],
                                ),
                                _negated=True,
                            ),
                            _connector="OR",
                        ),
                        name="notifications_no_send_has_a_reason",
                    ),
                ],
            },
            bases=("notifications.frozeninputs",),
        ),
        migrations.AddIndex(
            model_name="frozeninputs",
            index=models.Index(
                condition=models.Q(("event__isnull", False)), fields=["event"], name="notifications_by_event"
            ),
        ),
        migrations.AddIndex(
            model_name="frozeninputs",
            index=models.Index(
                condition=models.Q(("recipient_id", ""), _negated=True),
                fields=["recipient_id"],
                name="notifications_by_recipient",
            ),
        ),
        migrations.AddIndex(
            model_name="frozeninputs",
            index=models.Index(
                condition=models.Q(("previous_id__isnull", False)),
                fields=["previous_id"],
                name="notifications_by_previous",
            ),
        ),
        migrations.AddIndex(
            model_name="frozeninputs",
            index=models.Index(
                condition=models.Q(("batch", ""), _negated=True),
                fields=["batch"],
                name="notifications_by_batch",
            ),
        ),
        migrations.AddIndex(
            model_name="frozeninputs",
            index=models.Index(
                condition=models.Q(("token", ""), _negated=True),
                fields=["token"],
                name="notifications_by_token",
            ),
        ),
        migrations.AddIndex(
            model_name="frozeninputs",
            index=models.Index(
                condition=models.Q(("address_digest__isnull", False)),
                fields=["address_digest"],
                name="notifications_by_address",
            ),
        ),
    ]
