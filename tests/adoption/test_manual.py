import pkgutil
import re
import shlex
from dataclasses import fields

import pytest

from notifications import catalog
from notifications.api import NotificationType
from notifications.conf import ProviderSettings, Settings, SmsSettings
from notifications.management import subcommands
from notifications.management.commands.notifications import Command
from notifications.messages import Sms
from tests.adoption.pages import ROOT, blocks_of, run_page
from tests.commands import command

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def named_in_tables(page):
    first_cells = re.findall(r"^\| (.*?) \|", (ROOT / "docs" / page).read_text(), re.MULTILINE)
    return set(re.findall(r"`(\w+)`", " ".join(first_cells)))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_one_page_lists_every_subcommand():
    names = {module.name for module in pkgutil.iter_modules(subcommands.__path__)}
    assert named_in_tables("commands.md") == names


def test_every_setting_and_every_option_of_a_type_is_documented():
    def keys(section):
        return {name.upper() for name in section.model_fields}

    assert named_in_tables("settings.md") == keys(Settings) | keys(ProviderSettings)
    assert named_in_tables("permission.md") >= keys(SmsSettings)
    assert named_in_tables("types.md") == {field.name for field in fields(NotificationType)} - {"name"}


@pytest.mark.parametrize(
    "page", ["operations.md", "permission.md", "rollouts.md", "templates.md", "domain.md"]
)
def test_the_documented_commands_take_their_options(page):
    parser = Command().create_parser("manage.py", "notifications")
    lines = "".join(block.code for block in blocks_of(page) if block.language == "sh").splitlines()
    assert lines
    for line in lines:
        line = line.removeprefix("python manage.py notifications ").partition(" > ")[0]
        parser.parse_args(shlex.split(line, comments=True))


def test_the_example_type_renders_the_example_template(template_dir, monkeypatch):
    monkeypatch.setattr(catalog, "_declared", dict(catalog.declared_types()))
    run_page("types.md")
    (template_dir / "refund/v1/en").mkdir(parents=True)
    (template_dir / "refund/v1/en/email.subject.txt").write_text("Your refund")
    for block in blocks_of("templates.md"):
        if block.language == "jinja":
            (template_dir / block.file).write_text(block.code)

    assert "We refunded €49.00 for Harbour at dusk." in command("preview", "refund")
    assert "No problems" in command("templates", "check")


def test_the_example_adapter_builds_its_request():
    [code] = [block.code for block in blocks_of("providers.md") if "class Acme" in block.code]
    exec(code, names := {})
    acme = names["Acme"](api_key="key", timeout=1, webhook_url="")

    assert (
        acme.build(Sms("reference", "+14155550123", "en", "", "Hi")) == b'{"to":"+14155550123","text":"Hi"}'
    )
