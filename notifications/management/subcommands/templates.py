"""Check and release the templates, and roll their versions out or back."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import CommandError, OutputWrapper

from notifications.management import rollouts
from notifications.management.arguments import add_action, add_actions
from notifications.notification_types import templated_types
from notifications.rendering import releases
from notifications.rendering.checking import template_problems


def add_arguments(parser: ArgumentParser) -> None:
    actions = add_actions(parser)
    add_action(actions, "check", _check)
    add_action(actions, "release", _release)
    rollouts.add_rollout_actions(actions)


def handle(options: Namespace, out: OutputWrapper) -> None:
    options.act(options, out)


def _check(_: Namespace, out: OutputWrapper) -> None:
    """Render every version, locale and channel with samples; find unsafe output and edited releases."""
    _stop_at_problems(out)
    out.write(f"No problems in the templates of: {', '.join(templated_types()) or '(no types)'}.")
    if waiting := releases.unreleased():
        out.write(f"Run `notifications templates release` before you deploy: {', '.join(waiting)}.")


def _release(_: Namespace, out: OutputWrapper) -> None:
    """Check, then record the hashes of new versions, so that a later edit is caught."""
    _stop_at_problems(out)
    new = releases.release()
    out.write(
        f"Released {', '.join(new)}. Commit {releases.LOCK_FILE}." if new else "Nothing new to release."
    )


def _stop_at_problems(out: OutputWrapper) -> None:
    if problems := template_problems():
        out.write("\n".join(problems))
        raise CommandError(f"The templates have {len(problems)} problem{'s' * (len(problems) > 1)}.")
