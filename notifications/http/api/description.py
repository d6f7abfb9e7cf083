"""Declaring endpoints. Ninja routes and describes them; msgspec, which is faster, handles their bodies."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

import msgspec
from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema

from notifications.http.api.access import Token
from notifications.http.api.shapes import Problem
from notifications.models.tokens import Scope

_ANY_REQUEST = dict.fromkeys((400, 401, 403, 429, 503), Problem)
_WITH_A_BODY = dict.fromkeys((411, 413, 415), Problem)

View = Callable[..., Any]


class DescribedApi(NinjaAPI):
    def __init__(self) -> None:
        super().__init__(
            title="Notifications",
            version="1",
            description="Submit, follow and cancel transactional email and SMS.",
            docs_url=None,  # Ninja's page loads scripts from a CDN
            urls_namespace="notifications-api",
        )
        self._components: dict[str, Any] = {}

    def endpoint(
        self, path: str, scope: Scope, *, body: type | None = None, replies: Mapping[int, Any]
    ) -> Callable[[View], View]:
        """A POST if it has a body, and otherwise a GET."""
        shapes = {**_ANY_REQUEST, **(_WITH_A_BODY if body else {}), **replies}
        extra: dict[str, Any] = {
            "security": [{"Token": [scope.value]}],
            "responses": {
                status: {"description": HTTPStatus(status).phrase, "content": self._content(shape)}
                for status, shape in sorted(shapes.items())
            },
        }
        if body:
            extra["requestBody"] = {"required": True, "content": self._content(body)}
        declare = self.post if body else self.get
        return lambda view: declare(path, auth=Token(scope), operation_id=view.__name__, openapi_extra=extra)(
            view
        )

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        schema = super().get_openapi_schema(**options)
        schema["components"]["schemas"].update(self._components)
        for operations in schema["paths"].values():
            for operation in operations.values():
                del operation["security"][0]  # Ninja's own entry, which names no scope
        return schema

    def _content(self, shape: Any) -> dict[str, Any]:
        [schema], components = msgspec.json.schema_components(
            [shape], ref_template="#/components/schemas/{name}"
        )
        self._components.update(components)
        return {"application/json": {"schema": schema}}
