"""How our pages hang in an admin site. Django's own add, change and delete views are not mounted."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
from django.views.decorators.http import require_http_methods

from notifications.admin.regions import note_failure
from notifications.admin.visits import Visit
from notifications.http.serving import never_atomic
from notifications.ledger.sql import DATABASE_DOWN

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin

READ = ("GET", "HEAD")
POST = ("POST",)
FORM = (*READ, *POST)


class Page(NamedTuple):
    route: str
    name: str
    view: Callable[..., HttpResponse]
    permissions: str  # with spaces between; all are needed
    methods: Sequence[str] = READ
    tab: str = ""  # by default, its section's list


class Section(ModelAdmin):
    pages: Sequence[Page] = ()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        return [
            path(page.route, self._guarded(page), name=f"notifications_{page.name}") for page in self.pages
        ]

    def _guarded(self, page: Page) -> Callable[..., HttpResponse]:
        @sensitive_variables()
        def view(request: HttpRequest, **arguments: Any) -> HttpResponse:
            visit = Visit(request, self.admin_site, page.tab or self.pages[0].name)
            if not all(map(visit.may, page.permissions.split())):
                raise PermissionDenied
            if request.method == "GET" and "\0" in "".join(map(str, request.GET.values())):
                return visit.render("base", "That address is malformed", status=400)
            try:
                return page.view(visit, **arguments)
            except DATABASE_DOWN:
                note_failure(visit.region)
                return visit.render("unreachable", "The database cannot be reached", status=503)

        guarded = self.admin_site.admin_view(
            sensitive_post_parameters()(require_http_methods(list(page.methods))(view))
        )
        return never_atomic(guarded)
