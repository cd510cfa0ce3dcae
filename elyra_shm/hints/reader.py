"""One pass over a file's syntax tree, which leaves only what the rules found and what it names."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable
from functools import cache

from elyra_shm.hints.rules import RULES, UNKNOWN, Call, Rule
from elyra_shm.hints.shell import SHM_PATH, script_calls
from elyra_shm.hints.source import MAIN, TOP, Mention, Scope, Source
from elyra_shm.hints.values import Values, dotted_name
from elyra_shm.syntax import parse_python

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_LONGEST_NAME = 200
_SHELL_CALLS = ("subprocess.", "os.system", "os.popen", "get_ipython.system")
#: What those call the command: first by position, then by keyword.
_COMMAND_ARGUMENTS = ("0", "args", "command", "cmd")
#: A call of one of these, or with one of those keywords, can run its arguments on a cluster.
_CLUSTER_CALL = re.compile(r"(ray|kubeflow|codeflare_sdk)\.|([\w.]*\.)?Train(er|ing)Client\.")
_CLUSTER_KEYWORDS = ("train_func", "objective")

warnings.filterwarnings("ignore", module="<step>")  # about the user's escape sequences


class Reader:
    """Reads the code of one file. Give it the pieces, and then `finish` it."""

    def __init__(self) -> None:
        self._source = Source()
        self._values = Values()
        self._calls: list[tuple[ast.Call | Call, Scope, int]] = []
        self._cell = 0
        self._cell_scope = Scope()
        self._written_files: set[str] = set()

    def start_cell(self, number: int, written_to: str | None) -> None:
        """Place what follows in a notebook's cell, which may write it to a file. A script is 0."""
        self._cell = number
        self._cell_scope = Scope()
        if written_to:
            self._cell_scope = Scope(definitions=(written_to,))
            self._written_files.add(written_to)

    def add_python(self, code: str) -> None:
        self._visit(parse_python(code, "<step>"), self._cell_scope)

    def add_commands(self, calls: Iterable[tuple[int, Call]]) -> None:
        """Add the calls of a shell script, each after the number of its line."""
        for line, call in calls:
            self._calls.append((call, self._cell_scope, self._cell or line))

    def add_invalid(self, line: int) -> None:
        """Note a line that is not valid Python. Only the first is kept."""
        if not self._source.invalid:
            self._source.invalid = self._cell or line

    def finish(self) -> Source:
        """Match the rules, now that all imports and values are known."""
        source = self._source
        imports = set(source.imports.values())
        rules = [rule for rule in RULES if rule.applies_to(imports)]

        @cache
        def rules_for(name: str) -> list[Rule]:
            return [rule for rule in rules if rule.pattern.match(name[:_LONGEST_NAME])]

        for found, scope, place in self._calls:
            for call in self._evaluate(found):
                if call.runs:
                    source.runs.append((call.runs, scope, place))
                self._match(call, rules_for(call.name), scope, place)
        # A cluster's client that writes a file, and does not run it, submits it.
        run_here = {posixpath.basename(script) for script, _, _ in source.runs}
        source.for_cluster |= self._written_files - run_here
        source.mentions = list(dict.fromkeys(source.mentions))
        return source

    def _match(self, call: Call, rules: list[Rule], scope: Scope, place: int) -> None:
        """Note the use of the first rule that is on."""
        for rule in rules:
            if rule.direct and scope.in_if:
                continue
            if all(argument.is_on(call) for argument in rule.arguments):
                block = MAIN if rule.direct else scope.block
                self._source.uses.append((rule.use, scope._replace(block=block), place))
                return

    def _evaluate(self, found: ast.Call | Call) -> list[Call]:
        """Return the call with its arguments' values, and the commands that it runs."""
        if isinstance(found, Call):
            return [found]
        name = self._full_name(found.func)
        given = {str(position): value for position, value in enumerate(found.args)}
        given |= {keyword.arg or "**": keyword.value for keyword in found.keywords}
        arguments = {key: self._values.of(value) or [UNKNOWN] for key, value in given.items()}
        calls = [Call(name, arguments)]
        if name.startswith(_SHELL_CALLS):
            for key in _COMMAND_ARGUMENTS:
                for script in arguments.get(key, []):
                    calls += [call for _, call in script_calls(script)]
        return calls

    def _full_name(self, node: ast.expr) -> str:
        """Return a dotted name, with what was imported spelt out."""
        head, dot, rest = dotted_name(node).partition(".")
        return self._source.imports.get(head, head) + dot + rest

    def _visit(self, node: ast.AST, scope: Scope, *, is_in_class: bool = False) -> None:
        if name := _plain_name(node):
            self._source.mentions.append(Mention(name, scope))
            return
        handed_over = set()
        match node:
            case ast.Constant(str(text)) if SHM_PATH.match(text):
                self._add_call(Call("/dev/shm"), scope, node)
            case ast.Call():
                self._add_call(node, scope, node)
                self._note_keywords(node)
                handed_over = self._hand_over(node, scope)
            case ast.Dict():
                self._add_call(self._dict_as_call(node), scope, node)
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._values.assign(dotted_name(target), value, is_certain=not scope.in_if)
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()])):
                scope = scope._replace(block=MAIN)
            case ast.If():
                scope = scope._replace(in_if=True)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if not is_in_class:
                scope = self._define(node, scope)
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    self._add_call(Call(f"import {self._import(node, alias, scope)}"), scope, node)
        if isinstance(node, ast.ClassDef):
            for base in node.bases:  # a subclass does what a call of its base would
                self._add_call(ast.Call(base, [], []), scope, node)
        for child in ast.iter_child_nodes(node):
            if child not in handed_over:
                self._visit(child, scope, is_in_class=isinstance(node, ast.ClassDef))

    def _add_call(self, call: ast.Call | Call, scope: Scope, node: ast.expr | ast.stmt) -> None:
        self._calls.append((call, scope, self._cell or node.lineno))

    def _note_keywords(self, call: ast.Call) -> None:
        """Take keyword arguments for assignments, and a `default` for that of its option."""
        for keyword in call.keywords:
            self._values.assign(keyword.arg or "**", keyword.value, is_certain=False)
            if keyword.arg != "default":
                continue
            for flag in call.args:  # of argparse or click
                name = _constant(flag).lstrip("-").replace("-", "_")
                self._values.assign(name, keyword.value, is_certain=True)

    def _dict_as_call(self, node: ast.Dict) -> ast.Call:
        """Take a dictionary's items for assignments, and return it as a call of `dict`."""
        items = dict(zip(map(_constant, node.keys), node.values, strict=True))
        for name, value in items.items():
            self._values.assign(name, value, is_certain=True)
        keywords = [ast.keyword(name, value) for name, value in items.items()]
        return ast.Call(ast.Name("dict"), [], keywords)

    def _hand_over(self, call: ast.Call, scope: Scope) -> set[ast.AST]:
        """Note the names that a call may run on a cluster, and return those arguments."""
        arguments: list[ast.expr | ast.keyword]
        if _CLUSTER_CALL.match(self._full_name(call.func)[:_LONGEST_NAME]):
            arguments = [*call.args, *call.keywords]
        else:
            arguments = [keyword for keyword in call.keywords if keyword.arg in _CLUSTER_KEYWORDS]
        handed_over: set[ast.AST] = set()
        for argument in arguments:
            value = argument.value if isinstance(argument, ast.keyword) else argument
            if name := _plain_name(value):
                self._source.mentions.append(Mention(name, scope, is_handed_over=True))
                handed_over.add(argument)
        return handed_over

    def _define(self, node: _Definition, scope: Scope) -> Scope:
        """Note a function or a class, and return the scope inside it."""
        if any(self._full_name(each).startswith("ray.") for each in node.decorator_list):
            self._source.for_cluster.add(node.name)
        block = node.name if scope.block == TOP else scope.block
        return Scope(block, (*scope.definitions, node.name), scope.in_if)

    def _import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias, scope: Scope) -> str:
        """Note an imported name, and return it in full."""
        imports = self._source.imports
        name = alias.asname or alias.name
        if isinstance(node, ast.ImportFrom):
            module = f"{node.module}." if node.module else ""
            full_name = "." * node.level + module + alias.name
        else:
            full_name = alias.name
            self._source.mentions.append(Mention(f"{name}.{TOP}", scope))
            if "." in name:  # `import a.b` binds `a`
                package = name.partition(".")[0]
                imports[package] = package
        imports[full_name if name == "*" else name] = full_name
        return full_name


def _plain_name(node: ast.AST) -> str | None:
    """Return the name of `a`, `a.b` or `a.b.c`, and None for anything else."""
    match node:
        case ast.Name() | ast.Attribute(ast.Name() | ast.Attribute(ast.Name())):
            return dotted_name(node)
    return None


def _constant(node: ast.expr | None) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ""
