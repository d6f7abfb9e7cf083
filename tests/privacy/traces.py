"""Looking for what should be gone."""

from io import StringIO

from django.core.management import call_command
from django.db import connections
from django.utils import timezone

from notifications.delivery.receipts import apply_stored
from notifications.evidence import Evidence
from notifications.ledger import receipts
from notifications.ledger.audit import Staff
from notifications.states import Outcome

STAFF = Staff("dpo", "ticket 12")


def dump(using="default"):
    """Every row of the app's tables, in lower case."""
    rows = []
    with connections[using].cursor() as cursor:
        for table in connections[using].introspection.table_names():
            if table.startswith("notifications_"):
                cursor.execute(f"SELECT '{table} ' || stored::text FROM {table} AS stored")
                rows += [text for (text,) in cursor]
    return "\n".join(rows).lower()


def traces(text, *planted):
    """The lines that hold any of them."""
    return [line for line in text.lower().splitlines() if any(word.lower() in line for word in planted)]


def webhook(intent, detail, outcome=Outcome.DELIVERED, provider="smtp", **more):
    evidence = Evidence(outcome, detail=detail, reference=intent.token, **more)
    receipts.store("default", provider, [evidence], timezone.now())
    apply_stored("default", timezone.now())


def command(*arguments, out=None):
    call_command("notifications", *arguments, stdout=(out := out or StringIO()))
    return out.getvalue()
