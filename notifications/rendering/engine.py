"""Compiling and running one template file, strictly."""

import re
from traceback import walk_tb
from typing import Any

from jinja2 import Environment, StrictUndefined, TemplateSyntaxError, UndefinedError
from jinja2.runtime import Context
from markupsafe import escape

from notifications.exceptions import RenderError
from notifications.rendering.filters import FILTERS, printable
from notifications.rendering.inlining import Inlined
from notifications.rendering.sources import Sources
from notifications.rendering.variables import Absent


class _Strict(Environment):
    def __init__(self, *, autoescape: bool) -> None:
        super().__init__(autoescape=autoescape, undefined=StrictUndefined, finalize=printable)
        self.filters.update(FILTERS)
        self.tests["none"] = lambda value: value is None or isinstance(value, Absent)
        # A retry must produce the same bytes.
        del self.filters["random"], self.globals["lipsum"]

    def getattr(self, obj: Any, attribute: str) -> Any:
        # Keys first, or `order.items` would be the dict's method.
        if type(obj) is dict and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        value = super().getitem(obj, argument)
        if type(value) is StrictUndefined:  # Jinja's message would quote the key, which may be data
            return self.undefined(hint="there is no entry under that key or index")
        return value


_PLAIN, _HTML = _Strict(autoescape=False), _Strict(autoescape=True)
GLOBALS = dict(_PLAIN.globals)
_SPECIAL = re.compile("[&<>'\"]")


def _escape(value: Any) -> str:
    """Most values have nothing to escape, and wrapping each in `Markup` is a quarter of an email's cost."""
    return value if type(value) is str and not _SPECIAL.search(value) else escape(value)


class Compiled:
    def __init__(self, found: Sources, name: str) -> None:
        self._name = name
        self._environment = _HTML if name.endswith(".html") else _PLAIN
        self._inlined = Inlined(found, name)
        self._inlined.tree.set_environment(self._environment)
        try:
            self._template = self._environment.from_string(self._inlined.tree)
        except TemplateSyntaxError as error:
            raise RenderError(f"{self._inlined.place(error.lineno)}: {error.message}") from None
        self._template.root_render_func.__globals__["escape"] = _escape

    def context(self, values: dict[str, Any]) -> Context:
        """Serves every template with the same escaping. `Template.render` would copy the values twice."""
        return Context(self._environment, values, None, {})

    def run(self, context: Context) -> str:
        try:
            return "".join(self._template.root_render_func(context))
        except Exception as error:
            # Other exceptions may quote the data.
            problem = error if isinstance(error, RenderError | UndefinedError) else type(error).__name__
            raise RenderError(f"{self._place_of(error)}: {problem}") from None

    def _place_of(self, error: Exception) -> str:
        ours = self._template.root_render_func.__globals__
        lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_globals is ours]
        return (
            self._inlined.place(self._template.get_corresponding_lineno(lines[-1])) if lines else self._name
        )
