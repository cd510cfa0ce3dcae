"""The facts of Python code."""

import ast
import re
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass, replace

from elyra_shm.need.code.expressions import key_in, name_of, text_of, value_of
from elyra_shm.need.code.facts import (
    Binding,
    Block,
    Call,
    Config,
    Definition,
    Fact,
    Folder,
    Import,
    Mention,
    Option,
    Parameter,
    Place,
    Run,
    Scope,
    Source,
    Strength,
    Variable,
    key_of,
)
from elyra_shm.need.code.parsing import parse
from elyra_shm.need.code.shell import CONFIG_SUFFIXES, script_facts

Function = ast.FunctionDef | ast.AsyncFunctionDef

_MAX_KEPT_TEXT = 2000
_STARTS_A_COMMAND = re.compile(
    r"subprocess\.(?:run|call|check_\w+|Popen|get\w*output)|os\.(?:system|popen)"
    r"|get_ipython\.(?:system|getoutput)"
)
_RUNS_A_FILE = ("runpy.run_path", "papermill.execute_notebook")
_DECLARES_AN_OPTION = ("add_argument", "add_option", "option", "DEFINE_integer")
_HOLDS_SETTINGS = re.compile(
    r"(?i).*(?:dict|namespace|config|cfg|args|settings|set_defaults|update)"
)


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
                        self._bind(key.value, value, "possible", at)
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

    def _bind(self, name: str, node: ast.expr, strength: Strength, at: _Context) -> None:
        strength = "possible" if at.conditional and strength == "stated" else strength
        self._add(at.block, node, Binding(key_of(name), value_of(node, at.scope), strength))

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
        keywords = {word.arg: word.value for word in node.keywords if word.arg}
        call = Call(
            name,
            tuple(value_of(each, at.scope) for each in arguments[:20]),
            tuple((word, value_of(each, at.scope)) for word, each in keywords.items()),
            unpacks=len(keywords) < len(node.keywords),
            conditional=at.conditional,
        )
        self._add(at.block, node, call)
        self._settings_in(node, name.rpartition(".")[2], keywords, at)
        head, dot, rest = name.partition(".")
        first = arguments[0] if arguments else keywords.get("args")
        if first:
            for fact in self._effects(
                self._source.aliases.get(head, head) + dot + rest, node, first
            ):
                self._add(at.block, node, fact)
        for child in (node.func, *node.args, *(word.value for word in node.keywords)):
            self._visit(child, at)

    def _settings_in(
        self, node: ast.Call, function: str, keywords: dict[str, ast.expr], at: _Context
    ) -> None:
        if function in _DECLARES_AN_OPTION:
            default = keywords.get("default")
            if function == "DEFINE_integer" and len(node.args) > 1:
                default = node.args[1]
            names = filter(None, [*node.args[:3], keywords.get("dest")])
            keys = tuple(key_of(text_of(name, {})) for name in names)
            option = Option(keys, value_of(default, at.scope) if default else None)
            for key in keys:
                self._add(at.block, node, Binding(key, option, "default"))
        elif function == "save_hyperparameters":  # Lightning then has them as self.hparams.NAME
            for name in at.scope.variables:
                binding = Binding(key_of(name), Variable(at.scope, name), "possible")
                self._add(at.block, node, binding)
        elif _HOLDS_SETTINGS.fullmatch(function):
            for name, each in keywords.items():
                self._bind(name, each, "possible" if function == "dict" else "stated", at)
        if "config_path" in keywords:  # Hydra's folder
            self._add(at.block, node, Config(text_of(keywords["config_path"], self._texts)))

    def _effects(self, function: str, node: ast.Call, first: ast.expr) -> Iterable[Fact]:
        """Return what a call of the standard library or of IPython runs, or looks in."""
        if _STARTS_A_COMMAND.fullmatch(function):
            folders = [text_of(w.value, self._texts) for w in node.keywords if w.arg == "cwd"]
            facts = script_facts(text_of(first, self._texts), ChainMap({}, self._texts))
            return [*map(Folder, folders), *(fact for _, fact in facts)]
        if function in ("os.chdir", "sys.path.append", "sys.path.insert") and node.args:
            return [Folder(text_of(node.args[-1], self._texts))]
        if function in _RUNS_A_FILE:
            return [Run("file", text_of(first, self._texts))]
        if function in ("importlib.import_module", "runpy.run_module"):
            return [Run("module" if "runpy" in function else "import", text_of(first, self._texts))]
        if function == "exec":
            opened = (n for n in ast.walk(first) if isinstance(n, ast.Call) and n.args)
            paths = [text_of(n.args[0], self._texts) for n in opened if name_of(n.func) == "open"]
            return [Run("file", path) for path in paths]
        if function.endswith("Config.fromfile"):  # OpenMMLab's are Python files
            return [Config(text_of(first, self._texts))]
        if function.endswith((".extend", ".append")):
            self._extend(function.rpartition(".")[0], first, " ")
        return []


def _may_return(node: ast.If) -> bool:
    return any(
        isinstance(each, ast.Return) or (isinstance(each, ast.If) and _may_return(each))
        for each in (*node.body[-1:], *node.orelse[-1:])
    )
