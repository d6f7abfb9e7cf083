"""Folding a template's layouts and partials into one syntax tree.

Jinja resolves `extends` and `include` on every render, which costs more than the rest of an email.
One tree is also what lets the checks follow a value from a template into its layout.
"""

from copy import copy
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.visitor import NodeTransformer

from notifications.exceptions import RenderError
from notifications.rendering.sources import Sources

# A node has a line but no file, so in a folded tree its line is `file number * _FILE + line`.
_FILE = 1_000_000
_PARSER = Environment(trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)

Overrides = dict[str, list[nodes.Block]]  # a block's definitions, from the template up to its layout


def parse(found: Sources, name: str) -> nodes.Template:
    if name not in found.files:
        raise RenderError(f"{name} does not exist")
    try:
        text = found.files[name].decode()
    except UnicodeDecodeError:
        raise RenderError(f"{name} is not saved as UTF-8") from None
    if "\0" in text:
        raise RenderError(f"{name} holds a NUL; save it as UTF-8")
    try:
        return _PARSER.parse(text)
    except TemplateSyntaxError as error:
        raise RenderError(f"{name}, line {error.lineno}: {error.message}") from None


class Inlined(NodeTransformer):
    """The template `name` as one `tree` that refers to no other file."""

    def __init__(self, found: Sources, name: str) -> None:
        self._found = found
        self._files: list[str] = []
        self._open: list[str] = []
        self._blocks: Overrides = {}
        self._supers: list[nodes.Block] = []
        # The scope keeps `set` from writing to the context, which the parts of a message share.
        self.tree = nodes.Template([nodes.Scope(self._body(name, {}), lineno=1)], lineno=1)

    def place(self, line: int) -> str:
        return f"{self._files[line // _FILE]}, line {line % _FILE}"

    def _body(self, name: str, overrides: Overrides) -> list[nodes.Node]:
        if name in self._open:
            raise RenderError(f"{name} includes or extends itself")
        tree = parse(self._found, name)
        for node in tree.find_all(nodes.Node):
            node.lineno = len(self._files) * _FILE + (getattr(node, "lineno", None) or 1)
        self._files.append(name)
        self._open.append(name)
        for block in tree.find_all(nodes.Block):
            overrides.setdefault(block.name, []).append(block)
        outer, self._blocks = self._blocks, overrides
        if layout := next((node for node in tree.body if isinstance(node, nodes.Extends)), None):
            definitions = (nodes.Assign, nodes.AssignBlock, nodes.Macro, nodes.FromImport, nodes.Import)
            for node in tree.body:
                if not isinstance(node, (*definitions, nodes.Block, nodes.Extends)) and not _is_blank(node):
                    raise self._fault(node, "this is outside every block, so the layout would drop it")
            body = self._visit_all([node for node in tree.body if isinstance(node, definitions)])
            body += self._body(self._target(layout), overrides)
        else:
            body = self._visit_all(tree.body)
        self._blocks = outer
        self._open.pop()
        return body

    def _visit_all(self, body: list[nodes.Node]) -> list[nodes.Node]:
        return [new for node in body for new in self.visit_list(node)]

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        # On a copy, as `super()` can use one block twice.
        node = copy(node)
        for field, value in node.iter_fields():
            if isinstance(value, list):
                setattr(node, field, list(value))
        return super().generic_visit(node)

    def visit_Block(self, node: nodes.Block) -> nodes.Node:
        return self._first_of(self._blocks[node.name])

    def _first_of(self, definitions: list[nodes.Block]) -> nodes.Node:
        block = definitions[0]
        if block.required:
            raise self._fault(block, f"the block {block.name!r} is required")
        outer, self._supers = self._supers, definitions[1:]
        body = self._visit_all(block.body)
        self._supers = outer
        return nodes.Scope(body, lineno=block.lineno)

    def visit_Output(self, node: nodes.Output) -> list[nodes.Node]:
        return [
            self._first_of(self._supers)
            if self._supers and _is_super(part)
            else nodes.Output([part], lineno=part.lineno)
            for part in node.nodes
        ]

    def visit_Include(self, node: nodes.Include) -> list[nodes.Node]:
        name = self._target(node)
        return [nodes.Scope(self._body(name, {}), lineno=node.lineno)]

    def visit_FromImport(self, node: nodes.FromImport) -> list[nodes.Node]:
        if not all(isinstance(name, str) for name in node.names):
            raise self._fault(node, "import a macro under its own name")
        return [part for part in self._body(self._target(node), {}) if not isinstance(part, nodes.Output)]

    def visit_Import(self, node: nodes.Import) -> nodes.Node:
        raise self._fault(node, "write 'from \"file\" import name' instead")

    def visit_Extends(self, node: nodes.Extends) -> nodes.Node:
        raise self._fault(node, "'extends' cannot be inside another tag")

    def _target(self, node: nodes.Extends | nodes.Include | nodes.FromImport) -> str:
        if not isinstance(node.template, nodes.Const) or not isinstance(name := node.template.value, str):
            raise self._fault(node, "name the file in quotes, so that the version's hash can cover it")
        if name not in self._found.files:
            raise self._fault(node, f"{name} does not exist")
        return name

    def _fault(self, node: nodes.Node, problem: str) -> RenderError:
        return RenderError(f"{self.place(node.lineno)}: {problem}")


def _is_super(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name) and node.node.name == "super"


def _is_blank(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Output) and all(
        isinstance(part, nodes.TemplateData) and part.data.isspace() for part in node.nodes
    )
