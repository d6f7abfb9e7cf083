"""What a deployment lacks, each finding with its fix. Nothing here writes or sends."""

from collections.abc import Iterator

from django.db import Error

from notifications.checks import check_deployment
from notifications.conf import settings
from notifications.doctor.broker import check_broker
from notifications.doctor.database import check_connections, check_migrations, check_transactions
from notifications.doctor.providers import check_providers
from notifications.doctor.workers import check_workers
from notifications.domain.findings import Finding, Level


def examine_settings() -> list[Finding]:
    findings = [
        Finding(
            "settings",
            Level.PROBLEM if message.is_serious() else Level.WARNING,
            message.msg,
            message.hint or "Change the NOTIFICATIONS setting.",
        )
        for message in check_deployment()
    ]
    return findings or [Finding("settings", Level.OK, "The settings are valid.")]


def examine_region(region: str, *, hosts: int) -> Iterator[Finding]:
    using = settings().database_of(region)
    try:
        yield (migrations := check_migrations(using))
        if migrations.level is Level.OK:
            yield from check_workers(using)
        yield check_connections(using, hosts)
        yield check_transactions(using)
    except Error as error:
        found = f"The database {using!r} did not answer ({type(error).__name__})."
        yield Finding("database", Level.PROBLEM, found, f"Check the server, and DATABASES[{using!r}].")
    yield from check_broker(region)
    yield from check_providers(region, hosts)
