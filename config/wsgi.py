import os

from django.core.exceptions import ImproperlyConfigured
from django.core.wsgi import get_wsgi_application

if not os.environ.get("SECRET_KEY"):
    raise ImproperlyConfigured("The web server needs SECRET_KEY. Make one with `openssl rand -hex 32`.")

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
application = get_wsgi_application()
