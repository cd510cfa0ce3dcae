"""The values that an argument can have, traced through variables, parameters and settings."""

from collections.abc import Iterable

from elyra_shm.hints.facts import (
    Call,
    Choice,
    Constant,
    Least,
    Option,
    Parameter,
    Scope,
    Setting,
    Strength,
    Value,
    Variable,
    key_of,
)
from elyra_shm.hints.program import Program

_MAX_DEPTH = 40
_MAX_STEPS = 200_000  # for the whole program; a value is unknown after that


class Tracer:
    """Order and conditions are ignored: a name has every value that the program gives it."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._steps = 0
        self._calls: dict[str, list[Call]] = {}
        #: What the user's own functions are given by name, and may hand on in `**options`.
        self._handed_on: dict[str, list[Value]] = {}
        for site in program.sites:
            function = site.name.rpartition(".")[2]
            self._calls.setdefault(function, []).append(site.call)
            for name, value in site.call.keywords if function in program.own_names else ():
                self._handed_on.setdefault(name, []).append(value)

    def argument(self, call: Call, names: Iterable[str], position: int | None) -> set[Constant]:
        """Return what a call may get for a parameter with any of these names, if anything."""
        given = [value for name in names for value in self._given(call, name, position)]
        return self._all(given, ())

    def setting(self, names: Iterable[str]) -> set[Constant]:
        """Return the values that the program gives to settings with these names, if any."""
        return self._all((Setting(name) for name in names if name in self._program.bindings), ())

    def _given(self, call: Call, name: str, position: int | None) -> list[Value]:
        if named := [value for keyword, value in call.keywords if keyword == name]:
            return named
        if position is not None and 0 <= position < len(call.arguments):
            return [call.arguments[position]]
        if not call.unpacks:
            return []
        stated = [Setting(key_of(name))] if key_of(name) in self._program.bindings else []
        return [*stated, *self._handed_on.get(name, ())]

    def _all(self, values: Iterable[Value], path: tuple[object, ...]) -> set[Constant]:
        found: set[Constant] = set()
        for value in values:
            self._steps += 1
            if self._steps > _MAX_STEPS or len(path) > _MAX_DEPTH:
                return {...}
            if value not in path:  # `self.workers = args.workers` adds nothing to itself
                found |= self._trace(value, (*path, value))
        return found

    def _trace(self, value: Value, path: tuple[object, ...]) -> set[Constant]:
        match value:
            case Variable(scope, name):
                return self._all(_assigned(scope, name) or [Setting(key_of(name))], path)
            case Setting(key, fallback):
                return self._setting(key, path) or self._all([fallback], path)
            case Parameter(function, name, position, default):
                calls = self._calls.get(function, [])
                given = [self._given(call, name, position) or [default] for call in calls]
                # With no call in sight, a framework makes it from a config file or from flags.
                unseen = [Setting(key_of(name), default)]
                return self._all([v for each in given for v in each] or unseen, path) or (
                    self._all([default], path) if default is not ... else set()
                )
            case Option(keys, default):
                flags = [value for key in keys for value in self._bound(key, "flag")]
                return self._all(flags or [default], path)
            case Choice(values):
                return self._all(values, path)
            case Least(values):
                operands = [self._all([each], path) for each in values]
                return {0} if {0} in operands else {...} if all(operands) else set()
        return {value}

    def _setting(self, key: str, path: tuple[object, ...]) -> set[Constant]:
        def values(strength: Strength) -> set[Constant]:
            return self._all(self._bound(key, strength), path)

        if flags := values("flag"):
            return flags
        return (values("own") or values("stated") or values("default")) | values("possible")

    def _bound(self, key: str, strength: Strength) -> list[Value]:
        bindings = self._program.bindings.get(key, [])
        self._steps += len(bindings)
        return [each.value for each in bindings if each.strength == strength]


def _assigned(scope: Scope | None, name: str) -> list[Value]:
    while scope and name not in scope.variables:
        scope = scope.parent
    return scope.variables[name] if scope else []
