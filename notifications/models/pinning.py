from typing import TypeVar

from django.db import models

ModelT = TypeVar("ModelT", bound=models.Model)


class PinnedManager(models.Manager[ModelT]):
    """Loads a row's deferred and related fields from that row's own database.

    Django would ask the host's router, which may name a replica or another region.
    """

    def get_queryset(self) -> models.QuerySet[ModelT]:
        rows, instance = super().get_queryset(), self._hints.get("instance")  # type: ignore[attr-defined]
        return rows.using(self._db or instance._state.db) if instance else rows
