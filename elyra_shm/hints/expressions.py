"""What an expression stands for: a name, a value, or the text of a command or path."""

import ast
import shlex
from collections.abc import Mapping

from elyra_shm.hints.facts import (
    UNKNOWN_WORD,
    Choice,
    Least,
    Scope,
    Setting,
    Value,
    Variable,
    constant_of,
    key_of,
)

_MAX_TEXT = 20_000


def name_of(node: ast.expr) -> str:
    """Return a dotted name, without the calls in it: `YOLO("n").train` is "YOLO.train"."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name):
            return f"{name_of(owner)}.{name}"
        case ast.Call(function):
            return name_of(function)
    return "?"


def key_in(node: ast.expr) -> str | None:
    """Return the setting that `x.key` or `x["key"]` names."""
    match node:
        case ast.Attribute(attr=key) | ast.Subscript(slice=ast.Constant(str(key))):
            return key_of(key)
    return None


def value_of(node: ast.expr, scope: Scope) -> Value:
    def values(*nodes: ast.expr) -> tuple[Value, ...]:
        return tuple(value_of(each, scope) for each in nodes)

    match node:
        case ast.Constant(str(text)):
            return constant_of(text)
        case ast.Constant(int() | None as constant):
            return constant
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return -number
        case ast.List(items) | ast.Tuple(items):
            return len(items)  # of devices
        case ast.Name(name):
            return Variable(scope, name)
        case ast.IfExp(_, first, second):
            return Choice(values(first, second))
        case ast.BoolOp(ast.Or(), operands):
            return Choice(values(*operands))
        case ast.BinOp(left, ast.Mult(), right):
            return Least(values(left, right))
        case ast.BinOp(left, ast.Div() | ast.FloorDiv()):
            return Least(values(left))
        case ast.Call():
            return _result_of(node, scope)
    return Setting(key) if (key := key_in(node)) else ...


def _result_of(call: ast.Call, scope: Scope) -> Value:
    function = name_of(call.func).rpartition(".")[2]
    default = next((word.value for word in call.keywords if word.arg == "default"), None)
    match function, call.args:
        case "int" | "str", [inner]:
            return value_of(inner, scope)
        case ("min", [ast.List(items) | ast.Tuple(items)]) | ("min", [_, _, *_] as items):
            return Least(tuple(value_of(item, scope) for item in items))
        case ("get" | "getenv" | "getint" | "pop", [ast.Constant(str(key)), *rest]) | (
            "getattr",
            [_, ast.Constant(str(key)), *rest],
        ):
            default = rest[0] if rest else default
            return Setting(key_of(key), value_of(default, scope) if default else ...)
        case "field" | "Field", _ if default:
            return value_of(default, scope)
    return ...


def text_of(node: ast.expr, known: Mapping[str, str]) -> str:
    """Return a command or path as a shell would get it. `known` has the text of variables."""

    def join(separator: str, *nodes: ast.expr) -> str:
        return separator.join(text_of(each, known) for each in nodes[:200])[:_MAX_TEXT]

    match node:
        case ast.Constant(str(text)):
            return text[:_MAX_TEXT]
        case ast.Constant(int(number)) if number < 10**9:
            return str(number)
        case ast.Name(name):
            return known.get(name, UNKNOWN_WORD)
        case ast.Attribute(attr="executable"):
            return "python"
        case ast.JoinedStr(parts):
            return join("", *parts)
        case ast.FormattedValue(inner) | ast.BinOp(inner, ast.Mod()):
            return text_of(inner, known)
        case ast.List(items) | ast.Tuple(items):
            return f" {shlex.join(text_of(item, known) for item in items[:200])} "[:_MAX_TEXT]
        case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
            return join("/" if isinstance(operator, ast.Div) else "", left, right)
        case ast.Call(function, arguments):
            name = name_of(function)
            if name in ("str", "shlex.split") or name.endswith(("Path", "path.join", "abspath")):
                return join("/", *arguments)
            if isinstance(function, ast.Attribute) and name.endswith((".split", ".format")):
                return text_of(function.value, known)
            if name == "?.join":
                return join("", *arguments)
    return UNKNOWN_WORD
