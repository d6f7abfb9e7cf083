import re
import shlex
import shutil

from notifications.api import notify_many
from notifications.models import Intent
from notifications.telemetry.metrics import FAMILIES
from tests.commands import command
from tests.shop import order_email, order_notice
from tests.telemetry.test_alerts import RULES


def run(line):
    command(*shlex.split(line))


def test_the_runbooks_commands_work_in_order(pipeline, template_dir, configure, settings):
    shutil.copytree(template_dir / "new_order/v1", template_dir / "new_order/v2")
    configure(TEMPLATE_DIRS=[template_dir])
    run("suppressions add ann@example.com --reason test")
    order_email("ann@example.com")
    pipeline("resend").drain()
    for number, (state, reason) in enumerate([("review", "attempts_spent"), ("failed", "unfamiliar")]):
        stuck = Intent.objects.filter(pk=order_email("bob@example.com", number + 100).pk)
        stuck.update(state=state, reason=reason, queue="", due_at=None)
    run("templates rollout new_order 2 --percent 100 --reason test")
    notify_many([order_notice(1)], batch="import-814")

    blocks = re.findall(r"```sh\n(.*?)```", (settings.BASE_DIR / "docs/runbook.md").read_text(), re.DOTALL)
    for line in "".join(blocks).splitlines():
        run(line)

    assert list(Intent.objects.filter(state="pending").values_list("version", "batch")) == [(1, "import-814")]
    assert Intent.objects.filter(reason="replayed").count() == 1


def test_the_docs_name_every_metric_and_only_real_alerts(settings):
    monitoring, runbook = (
        (settings.BASE_DIR / f"docs/{name}.md").read_text() for name in ("monitoring", "runbook")
    )
    assert [name for name in FAMILIES if f"`{name}`" not in monitoring] == []
    named = re.findall(r"`([A-Z][a-z]+[A-Z]\w+)`", runbook)
    assert {f"Notifications{name}" for name in named} == RULES.keys()
