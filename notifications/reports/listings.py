"""Pages of rows, newest first, at a cost that does not grow with the table."""

from typing import Any, Generic, NamedTuple, TypeVar

from django.db.models import Model, Q, QuerySet

from notifications.models import Intent

Row = TypeVar("Row", bound=Model)

PAGE = 50
REACH = 20_000  # rows that one page may examine for a filter that no index serves


class Listing(NamedTuple, Generic[Row]):
    rows: list[Row]
    older: int | None  # the `before` of the next page, if there may be one


def page_of(indexed: QuerySet[Row], before: int | None, sieve: Q | None = None) -> Listing[Row]:
    """An index must serve `indexed` in id order. With a sieve, a page may be short and still not the last."""
    rows = (indexed if before is None else indexed.filter(pk__lt=before)).order_by("-pk")
    floor = None
    if sieve:
        floor = next(iter(rows.values_list("pk", flat=True)[REACH - 1 : REACH]), None)
        rows = rows.filter(sieve, pk__gte=floor or 0)
    # The ids first, so that nothing is joined to the rows that are passed over.
    ids = list(rows.values_list("pk", flat=True)[: PAGE + 1])
    found = list(indexed.filter(pk__in=ids[:PAGE]).order_by("-pk"))
    return Listing(found, ids[PAGE - 1] if len(ids) > PAGE else floor)


def listed_intents(using: str) -> QuerySet[Intent]:
    return Intent.objects.using(using).select_related("event").defer("context")


def intents_page(using: str, before: int | None, state: str = "", **filters: Any) -> Listing[Intent]:
    intents = listed_intents(using)
    if state and before is None:
        # As a range, which only the index on state can order. Asked for a common state by name, the
        # planner would walk back to its latest row through every newer row of another.
        latest = intents.filter(state__range=(state, state)).order_by("-state", "-pk")
        before = (latest.values_list("pk", flat=True).first() or 0) + 1
    return page_of(intents.filter(state=state) if state else intents, before, Q(**filters))
