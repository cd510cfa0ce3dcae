"""Which rules a program matches, and where."""

import re
from collections.abc import Sequence
from functools import cache

from elyra_shm.hints.libraries import REMOTE, RULES, Argument, Rule
from elyra_shm.hints.program import Program, Site
from elyra_shm.hints.project import File, Project
from elyra_shm.hints.values import Tracer
from elyra_shm.step import CodeScan


def scan_program(project: Project, start: File, dependencies: Sequence[str] = ()) -> CodeScan:
    """Return what the code from `start` on uses, each with the first place where it does."""
    program = Program(project, start)
    program.follow(dependencies)
    if remote := _matches(REMOTE, program):
        program = Program(project, start, only_calls=True)
        program.follow(dependencies)
    sites = _matches(RULES, program).items()
    uses = (
        f"{what} ({program.where(at.file, at.place)})" for what, at in sites if what not in remote
    )
    return CodeScan(tuple(uses), program.gap)


def _matches(rules: Sequence[Rule], program: Program) -> dict[str, Site]:
    tracer = Tracer(program)
    patterns = [
        (rule, re.compile(rf"(?:^|^[^$ ]*\.)(?:{rule.call})(?:$| )"))
        for rule in rules
        if not rule.libraries or program.libraries.intersection(rule.libraries.split())
    ]

    @cache
    def rules_for(name: str) -> list[Rule]:
        return [rule for rule, pattern in patterns if pattern.match(name)]

    def is_on(argument: Argument, site: Site) -> bool:
        names = argument.names.split()
        if argument.in_config:
            values = tracer.setting(names)
        else:
            values = tracer.argument(site.call, names, argument.position)
        return any(map(argument.is_on, values)) if values else argument.default

    found: dict[str, Site] = {}
    for site in program.sites + program.imports:
        for rule in rules_for(site.name[-200:]):
            applies = not (rule.only_unconditional and site.call.conditional)
            if applies and all(is_on(each, site) for each in rule.arguments):
                found.setdefault(rule.what, site)
                break
    return found
