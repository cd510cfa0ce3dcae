"""The values that an expression may have, as far as its own file tells."""

import ast
from collections import defaultdict

from elyra_shm.hints.rules import UNKNOWN

_LONGEST_VALUE = 500
_MOST_VALUES = 8  # of one name


def dotted_name(node: ast.expr) -> str:
    """Return "a.b.c" for `a.b.c`, `a().b.c` or `a["b"].c`."""
    match node:
        case ast.Attribute(owner, name) | ast.Subscript(owner, ast.Constant(str(name))):
            return f"{dotted_name(owner)}.{name}"
        case ast.Call(function):
            return dotted_name(function)
    return node.id if isinstance(node, ast.Name) else "_"


class Values:
    """What is assigned in one file. Only last names count: `args.jobs` is taken for `jobs`."""

    def __init__(self) -> None:
        self._assigned: dict[str, list[tuple[ast.expr, bool]]] = defaultdict(list)
        self._known: dict[str, list[str]] = {}

    def assign(self, name: str, value: ast.expr, *, is_certain: bool) -> None:
        """Note a value. A zero counts only if it is certain, as it silences a hint."""
        self._assigned[_last_name(name)].append((value, is_certain))

    def of(self, node: ast.expr) -> list[str]:
        """Return the values as text. A list's items are joined by spaces, like a command's."""
        match node:
            case ast.Constant(str() | int() | None) | ast.UnaryOp(ast.USub(), ast.Constant(1)):
                return [str(ast.literal_eval(node))[:_LONGEST_VALUE]]
            case ast.Name() | ast.Attribute() | ast.Subscript(slice=ast.Constant(str())):
                return self._named(_last_name(dotted_name(node)))
            case ast.IfExp(_, one, other):
                return self.of(one) + self.of(other)
            case ast.Dict() | ast.Call(ast.Name("dict"), []):
                return ["dict"]
            case ast.FormattedValue(inner) | ast.Call(ast.Name("int" | "str"), [inner]):
                return self.of(inner)
            case ast.Call(ast.Attribute(ast.Name("shlex"), "split"), [command]):
                return self.of(command)
            case ast.Call(ast.Attribute(command, "split"), []):
                return self.of(command)
            case ast.BinOp(ast.Constant(str(start))):  # a command with its end filled in
                return [start[:_LONGEST_VALUE] + UNKNOWN]
            case ast.List(parts) | ast.Tuple(parts):
                return [self._joined(parts, " ")]
            case ast.JoinedStr(parts):
                return [self._joined(parts, "")]
        return [UNKNOWN]

    def _joined(self, parts: list[ast.expr], gap: str) -> str:
        """Join the first value of each part."""
        firsts = [next(iter(self.of(part)), UNKNOWN) for part in parts]
        return gap.join(firsts)[:_LONGEST_VALUE]

    def _named(self, name: str) -> list[str]:
        if name not in self._known:
            self._known[name] = []  # so that `self.jobs = jobs` adds nothing
            values = []
            for node, is_certain in self._assigned[name]:
                values += [value for value in self.of(node) if is_certain or value != "0"]
            distinct = list(dict.fromkeys(values))
            self._known[name] = distinct[:_MOST_VALUES] or [UNKNOWN]
        return self._known[name]


def _last_name(dotted: str) -> str:
    return dotted.rpartition(".")[2]
