"""The template files. They are read once, together, so that a hash always describes the text that renders."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.signals import setting_changed
from django.dispatch import receiver

from notifications.conf import settings

SUFFIXES = (".txt", ".html", ".css")


class Sources:
    """Files by name. What is derived from them is cached under this object, and so is forgotten with it."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files


def template_roots() -> list[Path]:
    """In order of precedence."""
    in_apps = (Path(app.path, "notification_templates") for app in apps.get_app_configs())
    return [root for root in (*settings().template_dirs, *in_apps) if root.is_dir()]


@cache
def sources() -> Sources:
    files = {}
    for root in reversed(template_roots()):
        for path in root.rglob("*"):
            if path.suffix in SUFFIXES and path.is_file():
                content = path.read_bytes().removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
                files[path.relative_to(root).as_posix()] = content
    return Sources(files)


@receiver(setting_changed)
def _forget_sources(*, setting: str, **_: Any) -> None:
    if setting in ("NOTIFICATIONS", "INSTALLED_APPS"):
        sources.cache_clear()
