"""The lock file: the hash that each version had when it was released."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from notifications.catalog import declared_types
from notifications.exceptions import UnreadableInput
from notifications.rendering.sources import template_roots
from notifications.rendering.versions import template_hashes

LOCK_FILE = "released.json"


def release_problems() -> list[str]:
    """Released versions that have changed or gone. Their unsent intents could be rendered by no worker."""
    current = _current()
    return [
        f"{key} was edited after its release, or a layout or partial of it was. "
        "Undo that, and make the change in a new version."
        if key in current
        else f"{key} was released but is gone. If no unsent intent needs it, remove it from {LOCK_FILE}."
        for key, digest in _released().items()
        if current.get(key) != digest
    ]


def unreleased() -> dict[str, str]:
    """{"new_order/v2/email": hash} for what is on disk and not in the lock file."""
    released = _released()
    return {key: digest for key, digest in _current().items() if key not in released}


def release() -> list[str]:
    """Add what is unreleased to the first template folder's lock file. A recorded hash is never replaced."""
    if new := unreleased():
        path = template_roots()[0] / LOCK_FILE
        path.write_text(json.dumps(_read(path) | new, indent=2, sort_keys=True) + "\n", encoding="utf-8")
    return list(new)


def _current() -> dict[str, str]:
    return {
        f"{name}/v{version}/{channel}": digest
        for name, kind in declared_types().items()
        for version, channels in template_hashes(kind).items()
        for channel, digest in channels.items()
    }


def _released() -> dict[str, str]:
    return {
        key: digest for root in reversed(template_roots()) for key, digest in _read(root / LOCK_FILE).items()
    }


def _read(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        return TypeAdapter(dict[str, str]).validate_python(json.loads(path.read_bytes()))
    except (ValueError, RecursionError):
        raise UnreadableInput(
            f"{path} is not a JSON object of hashes. Restore it from version control."
        ) from None
