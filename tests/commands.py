"""`manage.py notifications ...`, in the test's own process."""

from io import StringIO

from django.core.management import call_command


def command(*arguments, out=None):
    """What it printed. Pass `out` to read that after an error."""
    call_command("notifications", *map(str, arguments), stdout=(out := out or StringIO()))
    return out.getvalue()
