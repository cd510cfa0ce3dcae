"""The facts of Python code."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, replace

from elyra_shm.hints.calls import bindings_of, effects_of, keywords_of
from elyra_shm.hints.expressions import key_in, name_of, text_of, value_of
from elyra_shm.hints.facts import (
    Binding,
    Block,
    Call,
    Config,
    Definition,
    Fact,
    Import,
    Mention,
    Parameter,
    Place,
    Scope,
    Source,
    key_of,
)
from elyra_shm.hints.parsing import parse
from elyra_shm.hints.shell import CONFIG_SUFFIXES

Function = ast.FunctionDef | ast.AsyncFunctionDef

_MAX_KEPT_TEXT = 2000


@dataclass(frozen=True, slots=True)
class _Context:
    block: Block
    scope: Scope
    conditional: bool = False
    #: The class whose body or method this is.
    owner: ast.ClassDef | None = None


class PythonReader:
    """Adds the facts of a script, or of a notebook's cells one by one, to a source."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._top = _Context(source.top, Scope())
        #: The text last assigned to each variable, for the commands that are built from them.
        self._texts: dict[str, str] = {}
        self._offset = 0
        self._cell: int | None = None

    def read(self, code: str, cell: int | None = None) -> None:
        self._cell = cell
        for self._offset, statements, gap in parse(code):
            try:
                self._statements(statements, self._top)
            except RecursionError:
                gap = gap or (1, "starts code that nests too deeply")
            if gap and not self._source.gap:
                self._source.gap = Place(self._offset + gap[0], cell), gap[1]

    def _add(self, block: Block, node: ast.stmt | ast.expr, fact: Fact) -> None:
        block.setdefault(fact, Place(self._offset + node.lineno, self._cell))

    def _statements(self, statements: Iterable[ast.stmt], at: _Context) -> None:
        for node in statements:
            self._visit(node, at)
            if isinstance(node, ast.If) and _may_return(node):
                at = replace(at, conditional=True)

    def _visit(self, node: ast.AST, at: _Context) -> None:
        match node:
            case ast.Constant(str(text)) if text.endswith(CONFIG_SUFFIXES) and len(text) < 500:
                self._add(at.block, node, Config(text))
            case ast.Constant():
                pass
            case ast.Name() | ast.Attribute():
                self._mention(node, at)
            case ast.Call():
                self._call(node, at)
            case ast.Assign(targets, value):
                self._assign(targets, value, at)
            case ast.AnnAssign(target, _, value) | ast.NamedExpr(target, value):
                if value:
                    self._assign([target], value, at)
            case ast.AugAssign(ast.Name(name), _, value):
                self._extend(name, value)
                at.scope.variables.setdefault(name, []).append(...)
                self._visit(value, at)
            case ast.Dict(keys, values):
                for key, value in zip(keys, values, strict=True):
                    if isinstance(key, ast.Constant) and isinstance(key.value, str):
                        entry = Binding(key_of(key.value), value_of(value, at.scope), "possible")
                        self._add(at.block, value, entry)
                    self._visit(value, at)
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), body, others):
                self._statements(body, replace(at, block=self._source.main))
                self._statements(others, at)
            case ast.If(test, body, others):
                self._visit(test, at)
                self._statements([*body, *others], replace(at, conditional=True))
            case ast.Import() | ast.ImportFrom():
                self._import(node, at)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._function(node, replace(at, block=self._define([node.name], at).block))
            case ast.ClassDef():
                self._class(node, at)
            case _:
                for child in ast.iter_child_nodes(node):
                    self._visit(child, at)

    def _mention(self, node: ast.Name | ast.Attribute, at: _Context) -> None:
        if isinstance(node.ctx, ast.Load):
            self._add(at.block, node, Mention(name_of(node)))
        elif isinstance(node, ast.Name):  # a loop's variable, or one of a tuple
            at.scope.variables.setdefault(node.id, []).append(...)
        owner: ast.expr = node
        while isinstance(owner, ast.Attribute):
            owner = owner.value
        if not isinstance(owner, ast.Name):
            self._visit(owner, at)

    def _define(self, names: list[str], at: _Context, *, is_variable: bool = False) -> Definition:
        """Return where a definition's facts go. One inside another runs with that one."""
        if at.block is not self._source.top or not names:
            return Definition(at.block)
        definition = Definition(is_variable=is_variable)
        for name in names:
            self._source.definitions.setdefault(name, []).append(definition)
        return definition

    def _assign(self, targets: list[ast.expr], node: ast.expr, at: _Context) -> None:
        value = value_of(node, at.scope)
        names = [target.id for target in targets if isinstance(target, ast.Name)]
        for name in names:
            at.scope.variables.setdefault(name, []).append(value)
            self._texts[name] = text_of(node, self._texts)[:_MAX_KEPT_TEXT]
            if at.scope is self._top.scope:
                self._add(at.block, node, Binding(key_of(name), value, "default"))
        for target in targets:
            if key := key_in(target):
                is_weak = at.conditional or name_of(target).startswith("self.")
                self._add(at.block, node, Binding(key, value, "possible" if is_weak else "stated"))
            if not isinstance(target, ast.Name):
                self._visit(target, at)
        # A loader that a module makes on import starts no workers until it is used.
        if isinstance(node, (ast.Call, ast.Dict, ast.DictComp)):
            at = replace(at, block=self._define(names, at, is_variable=True).block)
        self._visit(node, at)

    def _extend(self, name: str, node: ast.expr, separator: str = "") -> None:
        if name in self._texts and len(self._texts[name]) < _MAX_KEPT_TEXT:
            self._texts[name] += separator + text_of(node, self._texts)

    def _import(self, node: ast.Import | ast.ImportFrom, at: _Context) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                module, head = alias.name, alias.name.partition(".")[0]
                self._source.aliases[alias.asname or head] = module if alias.asname else head
            else:
                package = "." * node.level + (f"{node.module}." if node.module else "")
                module = package + alias.name
                if alias.name == "*":
                    self._source.star_imports.append(package)
                else:
                    self._source.aliases[alias.asname or alias.name] = module
            self._add(at.block, node, Import(module))

    def _function(self, node: Function, at: _Context) -> None:
        inside = replace(at, scope=Scope(at.scope), conditional=False)
        called_as = at.owner.name if at.owner and node.name == "__init__" else node.name
        plain = [*node.args.posonlyargs, *node.args.args]
        defaults = [None] * (len(plain) - len(node.args.defaults)) + [*node.args.defaults]
        first = -1 if plain and plain[0].arg in ("self", "cls") else 0
        places = [*range(first, len(plain) + first), *[None] * len(node.args.kwonlyargs)]
        for each, default, position in zip(
            plain + node.args.kwonlyargs, defaults + node.args.kw_defaults, places, strict=True
        ):
            fallback = value_of(default, at.scope) if default else ...
            inside.scope.variables[each.arg] = [Parameter(called_as, each.arg, position, fallback)]
            if default:
                self._visit(default, at)
        for decorator in node.decorator_list:
            is_call = isinstance(decorator, ast.Call)
            self._visit(
                decorator if is_call else ast.Call(decorator, [], [], lineno=node.lineno), at
            )
        self._statements(node.body, inside)

    def _class(self, node: ast.ClassDef, at: _Context) -> None:
        definition = self._define([node.name], at)
        definition.has_bases = bool(node.bases)
        at = replace(at, block=definition.block, owner=node)
        for base in node.bases:
            self._visit(base, at)
            if not any(getattr(member, "name", "") == "__init__" for member in node.body):
                self._add(at.block, base, Call(name_of(base)))
        for member in node.body:
            match member:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    is_named = definition in self._source.definitions.get(node.name, ())
                    block: Block = {} if is_named else at.block
                    definition.methods += ((member.name, block),)
                    self._function(member, replace(at, block=block))
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    field = Parameter(node.name, name, None, value_of(value, at.scope))
                    self._add(at.block, member, Binding(key_of(name), field, "default"))
                    self._visit(value, at)
                case _:
                    self._visit(member, at)

    def _call(self, node: ast.Call, at: _Context) -> None:
        name, arguments = name_of(node.func), node.args
        if name.endswith("partial") and arguments:
            name, arguments = name_of(arguments[0]), arguments[1:]
        elif name == "super.__init__" and at.owner and at.owner.bases:
            name = name_of(at.owner.bases[0])
        keywords = keywords_of(node)
        call = Call(
            name,
            tuple(value_of(each, at.scope) for each in arguments[:20]),
            tuple((word, value_of(each, at.scope)) for word, each in keywords.items()),
            unpacks=len(keywords) < len(node.keywords),
            conditional=at.conditional,
        )
        bindings = bindings_of(name, node, at.scope, at.conditional)
        effects = effects_of(self._source.imported_name(name), node, self._texts)
        for fact in (call, *bindings, *effects):
            self._add(at.block, node, fact)
        if arguments and name.endswith((".extend", ".append")):
            self._extend(name.rpartition(".")[0], arguments[0], " ")
        for child in (node.func, *node.args, *(word.value for word in node.keywords)):
            self._visit(child, at)


def _may_return(node: ast.If) -> bool:
    return any(
        isinstance(each, ast.Return) or (isinstance(each, ast.If) and _may_return(each))
        for each in (*node.body[-1:], *node.orelse[-1:])
    )
