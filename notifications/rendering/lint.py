"""Reading a template for the ways in which data could become markup or a link to another site.

It follows every branch, which rendering samples cannot. Each possible output so far is kept only as its
tail: the unfinished tag, or the last word.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from jinja2 import nodes

from notifications.rendering.inlining import Inlined

_DATA = "\0"
_SITE = "https://site"
_KNOWN_LINKS = {"site_url": _SITE, "unsubscribe_url": f"{_SITE}/"}
_IMPLICIT = {"loop", "caller", "varargs", "kwargs"}
_RAW_FILTERS = {"safe", "urlize", "xmlattr"}
_LINK_ATTRIBUTES = {"href", "src", "srcset", "action", "formaction", "background", "poster", "xlink:href"}

_ATTRIBUTES = r"""(?:[^>"']|"[^"]*+"|'[^']*+')*"""
_FINISHED = re.compile(
    rf"(?:[^<]++|<(script|style)\b.*?</\1>|<(?!script\b|style\b)[a-z/]{_ATTRIBUTES}>|<(?=[^a-z/]))*",
    re.IGNORECASE | re.DOTALL,
)
_OPEN_ATTRIBUTE = re.compile(rf"""<{_ATTRIBUTES}?([\w:-]++)\s*=\s*(?:"([^"]*)|'([^']*))""")
_SETTLED_TARGET = re.compile(r"\s*(?:https?://[^/?#\s]+[/?#]|cid:|#)", re.IGNORECASE)
_OPEN_HOST = re.compile(r"https?://[^/?#]*$", re.IGNORECASE)
_NAMED_AS_LINK = re.compile(r"(?:^|_)(?:url|link|href)$")

_APPROVE = 'or add | approved("why it is safe")'
_AS_LINK = f"data decides where a link leads; build it with | link, {_APPROVE}"


def lint(inlined: Inlined, *, html: bool, names: Collection[str]) -> list[str]:
    """Problems, each with its file and line. `names` are the variables that the template is given."""
    reading = _Reading(inlined.tree, html, names)
    return [f"{inlined.place(line)}: {problem}" for line, problem in sorted(reading.problems)]


class _Reading:
    def __init__(self, tree: nodes.Template, html: bool, names: Collection[str]) -> None:
        self.problems: set[tuple[int, str]] = set()
        self._html = html
        self._given = names
        self._bindings = _bindings(tree)
        self._follow(tree.body, {""})
        for name in tree.find_all(nodes.Name):
            if not any(name.name in known for known in (names, self._bindings, _IMPLICIT)):
                self.problems.add((name.lineno, f"{name.name!r} is not a declared variable"))
        if html:
            self._find_unescaped(tree)

    def _find_unescaped(self, node: nodes.Node) -> None:
        if _is_approved(node):
            return
        if isinstance(node, nodes.EvalContextModifier):
            self.problems.add((node.lineno, "unescaped output: the autoescape tag is not allowed"))
        if (
            isinstance(node, nodes.Filter)
            and node.name in _RAW_FILTERS
            and not (isinstance(node.node, nodes.Const) or _is_approved(node.node))
        ):
            self.problems.add((node.lineno, f"unescaped output: remove | {node.name}, {_APPROVE}"))
        for child in node.iter_child_nodes():
            self._find_unescaped(child)

    def _follow(self, body: Iterable[nodes.Node], tails: set[str]) -> set[str]:
        for node in body:
            if isinstance(node, nodes.Output):
                for part in node.nodes:
                    tails = {self._write(tail, text, part) for tail in tails for text in self._texts(part)}
            elif isinstance(node, nodes.If):
                branches = [node.body, *(branch.body for branch in node.elif_), node.else_]
                tails = {tail for branch in branches for tail in self._follow(branch, tails)}
            elif isinstance(node, nodes.For):
                tails = self._follow(node.body, tails) | self._follow(node.else_, tails)
            elif isinstance(node, nodes.Macro | nodes.AssignBlock):
                self._follow(node.body, {""})
            else:
                tails = self._follow(getattr(node, "body", ()), tails)
        return tails

    def _texts(self, node: nodes.Node | None, seen: frozenset[str] = frozenset()) -> set[str]:
        """What an expression may print, with a mark wherever that is data."""
        match node:
            case nodes.TemplateData(data=text) | nodes.Const(value=text):
                return {str(text)}
            case nodes.Filter(name=name) if name == "link" or _is_approved(node):
                return {f"{_SITE}/"}
            case nodes.Filter(name="safe" | "escape" | "e" | "trim", node=inner):
                return self._texts(inner, seen)
            case nodes.CondExpr(expr1=first, expr2=second):
                return self._texts(first, seen) | (self._texts(second, seen) if second else {""})
            case nodes.Add(left=left, right=right):
                return self._texts(nodes.Concat([left, right]), seen)
            case nodes.Concat(nodes=parts):
                texts = {""}
                for part in parts:
                    texts = {text + more for text in texts for more in self._texts(part, seen)}
                return texts
            case nodes.Name(name=name) if name not in seen:
                texts = {
                    text
                    for value in self._bindings.get(name, ())
                    for text in self._texts(value, seen | {name})
                }
                return texts | {_KNOWN_LINKS.get(name, _DATA)} if name in self._given or not texts else texts
        return {_DATA}

    def _write(self, tail: str, text: str, node: nodes.Node) -> str:
        first, *rest = text.split(_DATA)
        tail = self._tail(tail + first)
        for after in rest:
            if problem := self._danger(tail, node):
                self.problems.add((node.lineno, problem))
            tail = self._tail(f"{tail}x{after}")
        return tail

    def _tail(self, text: str) -> str:
        if self._html and (finished := _FINISHED.match(text)) and finished.end() < len(text):
            return text[finished.end() :]
        return re.split(r"[\s<>]", text)[-1]

    def _danger(self, tail: str, node: nodes.Node) -> str | None:
        if not tail.startswith("<"):
            name = getattr(node, "attr", None) or (node.name if isinstance(node, nodes.Name) else "")
            return _AS_LINK if _OPEN_HOST.search(tail) or _NAMED_AS_LINK.search(name) else None
        attribute = _OPEN_ATTRIBUTE.fullmatch(tail)
        if not attribute or re.fullmatch("on.*|style|srcdoc", attribute[1].lower()):
            return f"data is inside a tag, style or script; move it to text or a quoted attribute, {_APPROVE}"
        if attribute[1].lower() in _LINK_ATTRIBUTES and not _SETTLED_TARGET.match(
            attribute[2] or attribute[3] or ""
        ):
            return _AS_LINK
        return None


def _is_approved(node: nodes.Node | None) -> bool:
    match node:
        case nodes.Filter(name="approved", args=[nodes.Const(value=str(reason))]):
            return bool(reason.strip())
    return False


def _bindings(tree: nodes.Template) -> dict[str, list[nodes.Node | None]]:
    """Every value that the template gives each name, whatever the scope. None is a value we cannot follow."""
    values: dict[int, list[nodes.Node | None]] = defaultdict(list)  # by the identity of the name's node
    for assignment in tree.find_all(nodes.Assign):
        values[id(assignment.target)].append(assignment.node)
    for block in tree.find_all(nodes.With):
        for target, value in zip(block.targets, block.values, strict=True):
            values[id(target)].append(value)
    bindings: dict[str, list[nodes.Node | None]] = {}
    for macro in tree.find_all(nodes.Macro):
        bindings[macro.name] = [None]
        for parameter, default in zip(reversed(macro.args), reversed(macro.defaults), strict=False):
            values[id(parameter)].append(default)
        calls = [call for call in tree.find_all(nodes.Call) if getattr(call.node, "name", "") == macro.name]
        for at, parameter in enumerate(macro.args):
            values[id(parameter)].append(nodes.Const(""))  # a macro that nothing calls prints nothing
            for call in calls:
                values[id(parameter)] += call.args[at : at + 1]
                values[id(parameter)] += [given.value for given in call.kwargs if given.key == parameter.name]
                values[id(parameter)] += [None] if call.dyn_args or call.dyn_kwargs else []
    for name in tree.find_all(nodes.Name):
        if name.ctx != "load":
            bindings.setdefault(name.name, []).extend(values.get(id(name), [None]))
    return bindings
