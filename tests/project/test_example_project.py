import os
import subprocess
import sys

from django.conf import settings


def python(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=settings.BASE_DIR,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


def test_the_web_server_refuses_to_start_without_a_secret_key():
    result = python("-c", "import config.wsgi", SECRET_KEY="")

    assert result.returncode == 1
    assert "needs SECRET_KEY" in result.stderr


def test_debug_is_off_and_no_two_processes_share_a_default_secret_key():
    script = "from config.settings import *; print(DEBUG, SECRET_KEY)"

    first, second = (python("-c", script, SECRET_KEY="", DEBUG="").stdout.split() for _ in range(2))

    assert first[0] == "False"
    assert first[1] != second[1]


def test_asking_for_help_does_not_even_load_the_embedded_servers():
    result = python("-X", "importtime", "manage.py", "migrate", "--help")

    assert "usage: manage.py migrate" in result.stdout
    assert "config.embedded" not in result.stderr


def test_the_admin_and_its_styles_are_served(client, db):
    assert client.get("/", follow=True).redirect_chain[-1][0].startswith("/admin/login/")
    styles = client.get("/static/admin/css/base.css")
    assert b"body" in styles.getvalue()
