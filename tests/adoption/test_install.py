"""docs/install.md, followed literally in a new environment and a new project outside the checkout."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from email import message_from_bytes, policy

import psycopg
import pytest
import redis

from config import environment
from config.embedded.process import Child
from config.embedded.programs import from_conda_forge
from tests.adoption.pages import ROOT, blocks_of
from tests.shop import wait_for

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]
ADDRESS = "operator@example.com"
WORKERS = "python manage.py notifications run\n"

IMPORT_EVERYTHING = """
import importlib, pkgutil, notifications
from django.core.exceptions import ImproperlyConfigured
for module in pkgutil.walk_packages(notifications.__path__, "notifications.", onerror=len):
    try:
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    except ImproperlyConfigured as error:
        assert "notifications[" in str(error)  # it names the extra
    except ImportError as error:
        print("needs", (error.name or str(error)).partition(".")[0])
"""
FROM_EXTRAS = {"botocore", "ninja", "prometheus_client", "pytest", "sentry_sdk"}
SEND_DJANGOS_MAIL = f"""
from email.message import MIMEPart
from email.mime.image import MIMEImage
import django
from django.core.mail import EmailMultiAlternatives
message = EmailMultiAlternatives("From Django", "Text", to=["{ADDRESS}"])
message.attach_alternative('<img src="cid:logo">', "text/html")
if django.VERSION < (6,):
    logo = MIMEImage(b"logo", "png")
else:
    logo = MIMEPart()
    logo.set_content(b"logo", "image", "png")
logo["Content-ID"] = "<logo>"
message.attach(logo)
message.send()
message.subject = "Two\\nlines"
try:
    message.send()
except ValueError:
    print("refused")
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of what the package is built from, so that uncommitted work is tested too."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "All", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, checkout)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_whole_app_and_nothing_else(checkout, wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == set(run("git", "ls-files", "notifications", cwd=checkout).splitlines())
    for part in ("py.typed", "migrations/0001", "templates/", "static/"):
        assert any(name.startswith(f"notifications/{part}") for name in packed), part


def python_3_13():
    candidates = [shutil.which("python3.13")]
    if shutil.which("pyenv"):
        found = subprocess.run(["pyenv", "whence", "--path", "python3.13"], capture_output=True, text=True)
        candidates += found.stdout.splitlines()
    for python in filter(None, candidates):
        if subprocess.run([python, "-V"], capture_output=True).returncode == 0:  # a pyenv shim may not run
            return python
    return from_conda_forge("python 3.13.*") / "python3.13"


class Shop:
    """A fresh `startproject` with one app, on PostgreSQL, in an environment that has only Django."""

    def __init__(self, folder, python, django, database, variables):
        run(python, "-m", "venv", folder / "venv")
        self.folder = folder / "project"
        self.folder.mkdir()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("DJANGO_", "PYTHON"))}
        path = f"{folder / 'venv/bin'}{os.pathsep}{os.environ['PATH']}"
        self.variables = {**inherited, **variables, "PATH": path, "PIP_NO_COMPILE": "0"}
        self.shell(f"python -m pip install 'django=={django}.*'")
        self.shell("django-admin startproject mysite . && python manage.py startapp shop")
        self.append(
            "mysite/settings.py", f"DATABASES = {{'default': {database!r}}}\nINSTALLED_APPS += ['shop']\n"
        )

    def shell(self, script, **options):
        return run("sh", "-ec", script, cwd=self.folder, env=self.variables, **options)

    def python(self, code):
        return self.shell('python manage.py shell -v0 -c "$(cat)"', input=code)

    def append(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("a") as file:
            file.write(f"\n{text}" if file.tell() else text)

    def start_workers(self):
        log = self.folder / "workers.log"
        return Child(["sh", "-c", f"exec {WORKERS}"], log=log, cwd=self.folder, env=self.variables)


@pytest.fixture
def database(postgres_url):
    name = f"shop_{secrets.token_hex(4)}"
    with psycopg.connect(postgres_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        yield environment.database(postgres_url) | {"NAME": name}
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize(
    ("source", "find_python", "django"),
    [
        pytest.param("wheel", lambda: sys.executable, "5.2", id="wheel"),
        pytest.param("git", lambda: sys.executable, "5.2", id="git"),
        pytest.param("wheel", python_3_13, "6.0", id="python3.13-django6.0"),
    ],
)
def test_following_the_install_page_sends_email_through_real_workers(
    source, find_python, django, checkout, wheel, tmp_path, database, redis_url, simulator
):
    with redis.Redis.from_url(redis_url) as broker:
        broker.flushdb()
    variables = {
        "SOURCE": str(wheel) if source == "wheel" else f"git+{checkout.as_uri()}",
        "REDIS_URL": redis_url,
        "SMTP_HOST": "127.0.0.1",
        "SMTP_PORT": str(simulator.ports["smtp"]),
        "MY_ADDRESS": ADDRESS,
    }
    shop = Shop(tmp_path, find_python(), django, database, variables)
    received, output, workers_are_current = simulator["smtp"].received, "", True

    with ExitStack() as workers:
        for block in blocks_of("install.md"):
            if block.file == "mysite/celery.py":
                continue  # this shop has no Celery app; test_pages.py has one
            if block.file:
                shop.append(block.file, block.code)
                workers_are_current = not output.count("[submitted]")
                continue
            if block.code == WORKERS or not workers_are_current:
                workers.close()
                workers.enter_context(shop.start_workers())
                workers_are_current = True
            if block.code != WORKERS:
                output += shop.shell(block.code)
        assert shop.python(SEND_DJANGOS_MAIL) == "refused\n"
        wait_for(lambda: len(received) == 3)
        assert "[submitted]" in shop.shell("python manage.py notifications explain order:8421")
        if django == "6.0":  # once is enough, and it is slow
            check_a_core_only_install(shop)

    assert shop.shell("python -m django --version").startswith(django)
    assert "Reply from smtp: accepted" in output
    assert {one.destination for one in received} == {ADDRESS}
    emails = [message_from_bytes(one.payload, policy=policy.default) for one in received]
    by_subject = {re.sub(r"^Test \w+", "Test", email["Subject"]): email for email in emails}
    assert set(by_subject) == {"Test", "Order 8421 is on its way", "From Django"}
    assert [part.get_content() for part in by_subject["From Django"].walk() if part["Content-ID"]] == [
        b"logo"
    ]


def check_a_core_only_install(shop):
    assert set(re.findall(r"needs (\S+)", shop.python(IMPORT_EVERYTHING))) <= FROM_EXTRAS
    shop.shell("python manage.py check && python manage.py makemigrations --check --dry-run")
    commands = ["--help", "status", "templates check", "preview order_shipped", "holds", "review", "health"]
    for command in [*commands, "doctor --no-dns"]:
        assert shop.shell(f"python manage.py notifications {command}")
