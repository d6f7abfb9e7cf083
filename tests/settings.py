"""The example project without providers. conftest.py finds the databases a server when a test needs one."""

from config import environment
from config.settings import *  # noqa: F403
from config.settings import BASE_DIR

NOTIFICATIONS = {"TEMPLATE_DIRS": [BASE_DIR / "templates"], "BROKER_URL": "memory://"}
CELERY_BROKER_URL = "memory://"

# "eu" is created only for a run in which some test asks for it.
DATABASES = {alias: environment.database("") | {"TEST": {"DEPENDENCIES": []}} for alias in ("default", "eu")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
