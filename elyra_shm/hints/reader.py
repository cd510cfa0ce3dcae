"""One pass over a file's syntax tree, which leaves only what the rules found and what it names."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from elyra_shm.hints.rules import RULES, UNKNOWN, Call, Use
from elyra_shm.hints.shell import SHM_PATH, script_calls
from elyra_shm.hints.values import Values, dotted_name
from elyra_shm.syntax import parse_python

TOP, MAIN = "<top level>", "<when run>"

warnings.filterwarnings("ignore", module="<step>")  # about the user's escape sequences


@dataclass
class Block:
    """A top-level function or class, TOP, or MAIN. A number is a line, or a notebook's cell."""

    uses: dict[Use, int] = field(default_factory=dict)
    runs: dict[str, int] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)


class Source:
    """The code of one file. Give it the pieces, and then `finish` it."""

    def __init__(self) -> None:
        self.blocks: dict[str, Block] = defaultdict(Block)
        #: The full name of each imported name. That of a `*` is its own key.
        self.imports: dict[str, str] = {}
        #: The first line or cell that is not valid Python.
        self.invalid = 0
        self._values, self._cell = Values(), 0
        self._calls: list[tuple[ast.Call | Call, str, int, bool]] = []

    def add_python(self, code: str, cell: int = 0) -> None:
        self._cell = cell
        self._visit(parse_python(code, "<step>"), TOP, False)

    def add_commands(self, calls: Iterable[tuple[int, Call]], cell: int = 0) -> None:
        self._calls += [(call, TOP, cell or line, False) for line, call in calls]

    def finish(self) -> None:
        """Match the rules, now that all imports and values are known, and drop the tree."""
        imported = "".join(f" {name}." for name in self.imports.values())
        rules = [r for r in RULES if not r.needs or any(f" {n}." in imported for n in r.needs)]
        rules_for = cache(lambda name: [rule for rule in rules if rule.pattern.match(name[:200])])
        for found, block, place, in_if in self._calls:
            for call in self._evaluate(found) if isinstance(found, ast.Call) else [found]:
                if call.runs:
                    self.blocks[block].runs.setdefault(call.runs, place)
                for rule in rules_for(call.name):
                    if all(a.is_on(call) for a in rule.arguments) and not (rule.direct and in_if):
                        self.blocks[MAIN if rule.direct else block].uses.setdefault(rule.use, place)
                        break
        del self._calls, self._values

    def _evaluate(self, node: ast.Call) -> list[Call]:
        head, dot, rest = dotted_name(node.func).partition(".")
        name = self.imports.get(head, head) + dot + rest
        given = [*enumerate(node.args), *((each.arg or "**", each.value) for each in node.keywords)]
        arguments = {str(key): self._values.of(value) or [UNKNOWN] for key, value in given}
        is_shell = name.startswith(("subprocess.", "os.system", "os.popen", "get_ipython.system"))
        scripts = arguments.get("0", []) if is_shell else []
        return [Call(name, arguments), *(c for each in scripts for _, c in script_calls(each))]

    def _visit(self, node: ast.AST, block: str, in_if: bool) -> None:
        calls: list[ast.Call | Call] = []
        match node:
            case ast.Name() | ast.Attribute(ast.Name() | ast.Attribute(ast.Name())):
                self.blocks[block].names.add(dotted_name(node))
                return
            case ast.Constant(str(text)) if SHM_PATH.match(text):
                calls = [Call("/dev/shm")]
            case ast.Call(_, arguments, keywords):
                calls = [node]
                for each in keywords:
                    self._values.assign(each.arg or "**", each.value, is_certain=False)
                    for flag in arguments if each.arg == "default" else ():  # argparse or click
                        name = str(getattr(flag, "value", "")).lstrip("-").replace("-", "_")
                        self._values.assign(name, each.value, is_certain=True)
            case ast.Dict(keys, values):
                items = {str(getattr(k, "value", "")): v for k, v in zip(keys, values, strict=True)}
                calls = [ast.Call(ast.Name("dict"), [], [ast.keyword(*i) for i in items.items()])]
                for name, value in items.items():
                    self._values.assign(name, value, is_certain=True)
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._values.assign(dotted_name(target), value, is_certain=not in_if)
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()])):
                block = MAIN
            case ast.If():
                in_if = True
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                block = name if block == TOP else block
                calls = [ast.Call(base, [], []) for base in getattr(node, "bases", ())]
            case ast.Import() | ast.ImportFrom():
                calls = [Call(f"import {self._import(node, each, block)}") for each in node.names]
        self._calls += [(c, block, self._cell or getattr(node, "lineno", 1), in_if) for c in calls]
        for child in ast.iter_child_nodes(node):
            self._visit(child, block, in_if)

    def _import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias, block: str) -> str:
        """Note an imported name, and return it in full."""
        name, full_name = alias.asname or alias.name, alias.name
        if isinstance(node, ast.ImportFrom):
            full_name = "." * node.level + ".".join(filter(None, [node.module, alias.name]))
        else:
            self.blocks[block].names.add(f"{name}.{TOP}")
            if "." in name:  # `import a.b` binds `a`
                self.imports[name.partition(".")[0]] = name.partition(".")[0]
        self.imports[full_name if name == "*" else name] = full_name
        return full_name
