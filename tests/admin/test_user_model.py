import subprocess
import sys

import pytest

MODELS = """
from django.contrib.auth.models import AbstractBaseUser, PermissionsMixin
from django.db import models

class Person(AbstractBaseUser, PermissionsMixin):
    badge = models.IntegerField(primary_key=True)
    is_staff = True
    USERNAME_FIELD = "badge"
"""
SETTINGS = """
from config.settings import *
INSTALLED_APPS += ["people"]
AUTH_USER_MODEL = "people.Person"
"""
VISIT = """
import django
django.setup()
from django.contrib.auth.models import Group
from django.db import connection
from django.test import Client
from notifications.models import AuditEntry
from people.models import Person

with connection.schema_editor() as editor:
    editor.create_model(Person)
try:
    person, client = Person.objects.create(badge=7), Client(SERVER_NAME="localhost")
    person.groups.add(Group.objects.get(name="On-call"))
    client.force_login(person)
    page = client.post("/admin/notifications/hold/pause/", {"reason": "drill"}, follow=True)
    print(page.status_code, AuditEntry.objects.get().actor)
finally:
    with connection.schema_editor() as editor:
        editor.delete_model(Person)
"""


@pytest.mark.full
def test_staff_need_no_username_email_or_id(database_url, tmp_path, settings, monkeypatch):
    (tmp_path / "people").mkdir()
    (tmp_path / "people/models.py").write_text(MODELS)
    (tmp_path / "their_settings.py").write_text(SETTINGS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "their_settings")
    monkeypatch.setenv("DATABASE_URL", database_url)
    done = subprocess.run(
        [sys.executable, "-c", VISIT], cwd=settings.BASE_DIR, capture_output=True, text=True
    )

    assert done.stdout == "200 7\n", done.stderr
