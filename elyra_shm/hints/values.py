"""The values that an expression may have, as far as its own file tells."""

import ast
from collections import defaultdict

from elyra_shm.hints.rules import UNKNOWN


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
        self._assigned[name.rpartition(".")[2]].append((value, is_certain))

    def of(self, node: ast.expr) -> list[str]:
        """Return the values as text. A list's items are joined by spaces, like a command's."""
        match node:
            case ast.Constant(str() | int() | None) | ast.UnaryOp(ast.USub(), ast.Constant(1)):
                return [str(ast.literal_eval(node))[:500]]
            case ast.Name() | ast.Attribute() | ast.Subscript(slice=ast.Constant(str())):
                return self._named(dotted_name(node).rpartition(".")[2])
            case ast.IfExp(_, one, other):
                return self.of(one) + self.of(other)
            case ast.Dict() | ast.Call(ast.Name("dict"), []):
                return ["dict"]
            case ast.FormattedValue(inner) | ast.Call(ast.Name("int" | "str"), [inner]):
                return self.of(inner)
            case ast.BinOp(ast.Constant(str(start))):  # a command with its end filled in
                return [start[:500] + UNKNOWN]
            case ast.List(parts) | ast.JoinedStr(parts):
                gap = " " if isinstance(node, ast.List) else ""
                return [gap.join((self.of(part) or [UNKNOWN])[0] for part in parts)[:500]]
        return [UNKNOWN]

    def _named(self, name: str) -> list[str]:
        if name not in self._known:
            self._known[name] = []  # so that `self.jobs = jobs` adds nothing
            found = ((v, sure) for node, sure in self._assigned[name] for v in self.of(node))
            values = dict.fromkeys(value for value, sure in found if sure or value != "0")
            self._known[name] = list(values)[:8] or [UNKNOWN]
        return self._known[name]
