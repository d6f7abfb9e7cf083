"""Create, list and revoke the tokens of the HTTP API."""

from argparse import ArgumentParser, Namespace
from typing import Any

from django.core.management.base import OutputWrapper

from notifications.management.arguments import add_action, add_actions, add_json, add_reason, staff_of
from notifications.management.output import write_json
from notifications.management.regions import add_one_region, add_regions, chosen_regions, one_database
from notifications.models.tokens import ApiToken, Scope
from notifications.operations.tokens import DEFAULT_RATE, create_token, revoke_token
from notifications.reports.wording import clock

_LISTED = ("id", "name", "scopes", "types", "requests_per_minute", "created_at", "last_used_at", "revoked_at")


def add_arguments(parser: ArgumentParser) -> None:
    actions = add_actions(parser)
    create = add_action(actions, "create", _create)
    create.add_argument("name", help="the service that will use it")
    create.add_argument("--scope", choices=Scope.values, nargs="+", action="extend", required=True)
    create.add_argument("--type", nargs="+", action="extend", help="only these types; by default all")
    create.add_argument(
        "--rate", type=int, default=DEFAULT_RATE, help="requests a minute (default: %(default)s)"
    )
    listing = add_action(actions, "list", _list)
    add_regions(listing)
    revoke = add_action(actions, "revoke", _revoke)
    revoke.add_argument("id", type=int)
    for changing in (create, revoke):
        add_reason(changing)
        add_one_region(changing)
    for printing in (create, listing):
        add_json(printing)


def handle(options: Namespace, out: OutputWrapper) -> None:
    options.act(options, out)


def _create(options: Namespace, out: OutputWrapper) -> None:
    """Make a token, and show its secret once."""
    token, secret = create_token(
        one_database(options),
        staff_of(options),
        options.name,
        options.scope,
        types=options.type or (),
        requests_per_minute=options.rate,
    )
    if options.json:
        write_json(out, {"id": token.pk, "secret": secret})
    else:
        out.write(f"Created {token}. Store its secret now, as it cannot be shown again:\n{secret}")


def _list(options: Namespace, out: OutputWrapper) -> None:
    """Show the tokens, without their secrets."""
    tokens = [
        {"region": region, **token}
        for region, using in chosen_regions(options).items()
        for token in ApiToken.objects.using(using).order_by("pk").values(*_LISTED)
    ]
    if options.json:
        write_json(out, tokens)
    else:
        out.write("\n".join(map(_describe, tokens)) or "There are no tokens.")


def _describe(token: dict[str, Any]) -> str:
    used = f"last used {clock(token['last_used_at'])}" if token["last_used_at"] else "never used"
    revoked = f"; REVOKED {clock(token['revoked_at'])}" if token["revoked_at"] else ""
    return (
        f"{token['region']}: token {token['id']} ({token['name']}): {', '.join(token['scopes'])}; "
        f"{', '.join(token['types']) or 'all types'}; {token['requests_per_minute']:,} requests a minute; "
        f"{used}{revoked}"
    )


def _revoke(options: Namespace, out: OutputWrapper) -> None:
    """Refuse a token from its next request on."""
    revoke_token(one_database(options), staff_of(options), options.id)
    out.write(f"Revoked token {options.id}.")
