"""Three ways to drain a backlog of emails, behind one interface."""

import json
import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from django.db import transaction
from post_office import mail as post_office_mail
from post_office import models as post_office_models

from benchmarks.harness import orders
from benchmarks.harness.bench import Bench
from benchmarks.rivals import models, tasks
from config.embedded.process import LOOPBACK, Child
from notifications.api import notify_many
from notifications.conf import EXAMPLE_SENDER
from notifications.models import Intent
from notifications.simulator.dialects import DIALECTS
from notifications.simulator.dialects.base import Dialect
from notifications.simulator.record import Account
from notifications.states import State


class Contender(Protocol):
    def start(self, bench: Bench, port: int) -> list[Child]: ...

    def enqueue(self, numbers: range) -> None:
        """Called inside a transaction."""

    def recorded(self) -> int:
        """How many its own records show as sent."""


@dataclass
class Ours:
    concurrency: int

    def __str__(self) -> str:
        return f"notifications, {self.concurrency} connections"

    def start(self, bench: Bench, port: int) -> list[Child]:
        url = f"smtp://{LOOPBACK}:{port}?concurrency={self.concurrency}"
        command = ("manage.py", "notifications", "run")
        return [bench.python(*command, SMTP_URL=url, DJANGO_SETTINGS_MODULE="config.settings")]

    def enqueue(self, numbers: range) -> None:
        notify_many([orders.notice(number) for number in numbers])

    def recorded(self) -> int:
        return Intent.objects.filter(state=State.SUBMITTED).count()


@dataclass
class OursOverHttp(Ours):
    kind: str = "resend"
    account: dict[str, Any] = field(default_factory=dict)  # further keys of the provider's settings
    settings: dict[str, Any] = field(default_factory=dict)  # and of NOTIFICATIONS

    def dialect(self, port: int) -> Dialect:
        return DIALECTS[self.kind](Account(self.kind), f"http://{LOOPBACK}:{port}")

    def provider(self, port: int) -> dict[str, Any]:
        dialect = self.dialect(port)
        options = {"base_url": dialect.url, **dialect.options()}
        return {"ADAPTER": self.kind, "OPTIONS": options, "CONCURRENCY": self.concurrency, **self.account}

    def environment(self, port: int) -> dict[str, str]:
        notifications = json.dumps({"PROVIDERS": {self.kind: self.provider(port)}, **self.settings})
        return {"NOTIFICATIONS_JSON": notifications, "DJANGO_SETTINGS_MODULE": "config.settings"}

    def start(self, bench: Bench, port: int) -> list[Child]:
        return [bench.python("manage.py", "notifications", "run", **self.environment(port))]


def written_for_post_office(number: int) -> dict[str, Any]:
    parts = dict(zip(("subject", "message", "html_message"), orders.written(number), strict=True))
    return {"recipients": [orders.address(number)], "sender": EXAMPLE_SENDER, **parts}


@dataclass
class PostOffice:
    processes: int
    threads: int
    batch_size: int
    port_variable = "RIVAL_SMTP_PORT"

    def __str__(self) -> str:
        return f"post_office, {self.processes} x {self.threads} threads, batch {self.batch_size}"

    def start(self, bench: Bench, port: int) -> list[Child]:
        lock_file = bench.logs / f"lock-{time.monotonic_ns()}"
        command = ("-m", "benchmarks.rivals.post_office_worker", str(lock_file), str(self.processes))
        tuning = {"RIVAL_THREADS": self.threads, "RIVAL_BATCH_SIZE": self.batch_size}
        return [bench.python(*command, **{self.port_variable: port}, **tuning)]

    def enqueue(self, numbers: range) -> None:
        post_office_mail.send_many([written_for_post_office(number) for number in numbers])

    def recorded(self) -> int:
        # Its log rows are the last thing it writes.
        return post_office_models.Log.objects.filter(status=post_office_models.STATUS.sent).count()


class PostOfficeWithAnymail(PostOffice):
    port_variable = "RIVAL_RESEND_PORT"


@dataclass
class TaskPerMessage:
    workers: int
    pool: str
    concurrency: int

    def __str__(self) -> str:
        return f"task per message, {self.workers} x {self.concurrency} {self.pool}"

    def start(self, bench: Bench, port: int) -> list[Child]:
        command = (
            f"-m celery --app benchmarks.rivals.tasks worker --pool {self.pool} -c {self.concurrency} "
            "--without-gossip --without-mingle --without-heartbeat --hostname"
        ).split()
        return [bench.python(*command, f"rival{n}", RIVAL_SMTP_PORT=port) for n in range(self.workers)]

    def enqueue(self, numbers: range) -> None:
        rows = [models.Message(None, orders.address(number), *orders.written(number)) for number in numbers]
        for row in models.Message.objects.bulk_create(rows):
            transaction.on_commit(partial(tasks.send.delay, row.id))

    def recorded(self) -> int:
        return models.Message.objects.filter(state="sent").count()
