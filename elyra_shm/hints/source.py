"""What is kept of one file's code: what the rules found in it, and the names that it uses."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from elyra_shm.hints.rules import Use

#: The block of what runs when the file is imported.
TOP = "<top level>"
#: The block of what counts only when the file is run.
MAIN = "<when run>"

_LONGEST_CHAIN = 10  # of helpers that call helpers; longer ones count as local


class Scope(NamedTuple):
    """Where in a file some code is."""

    #: A top-level function or class, TOP, or MAIN.
    block: str = TOP
    #: The functions and classes around it, and the file that a notebook's cell writes it to.
    definitions: tuple[str, ...] = ()
    in_if: bool = False


class Mention(NamedTuple):
    """A dotted name in the code."""

    name: str
    scope: Scope
    #: Whether it is only passed to a library that can run it on a cluster.
    is_handed_over: bool = False


@dataclass
class Block:
    """What one block uses and runs, each with its line or its notebook's cell, and its names."""

    uses: dict[Use, int] = field(default_factory=dict)
    runs: dict[str, int] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)


@dataclass
class Source:
    """The code of one file. A place is a line, or a notebook's cell."""

    #: The full name of each imported name. That of a `*` is its own key.
    imports: dict[str, str] = field(default_factory=dict)
    uses: list[tuple[Use, Scope, int]] = field(default_factory=list)
    #: The scripts that its commands run.
    runs: list[tuple[str, Scope, int]] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    #: The definitions that are written for a cluster, such as Ray's tasks.
    for_cluster: set[str] = field(default_factory=set)
    #: The first place that is not valid Python.
    invalid: int = 0

    @cached_property
    def blocks(self) -> dict[str, Block]:
        """All of the code, by block."""
        return self._blocks(self.mentions, set())

    @cached_property
    def local_blocks(self) -> dict[str, Block]:
        """The code that still runs in this container, if the step is a cluster's client."""
        kept = [mention for mention in self.mentions if not mention.is_handed_over]
        return self._blocks(kept, self._remote_definitions())

    def _blocks(self, mentions: list[Mention], left_out: set[str]) -> dict[str, Block]:
        blocks: dict[str, Block] = defaultdict(Block)
        for name, scope, _ in mentions:
            if left_out.isdisjoint(scope.definitions):
                blocks[scope.block].names.add(name)
        for use, scope, place in self.uses:
            if left_out.isdisjoint(scope.definitions):
                blocks[scope.block].uses.setdefault(use, place)
        for script, scope, place in self.runs:
            if left_out.isdisjoint(scope.definitions):
                blocks[scope.block].runs.setdefault(script, place)
        return dict(blocks)

    def _remote_definitions(self) -> set[str]:
        """Return the definitions that are handed over, and the helpers that only those name."""
        remote = set(self.for_cluster)
        for _ in range(_LONGEST_CHAIN):
            named_there = set()
            named_here = set()
            for name, scope, is_handed_over in self.mentions:
                definition = name.partition(".")[0]
                if is_handed_over or not remote.isdisjoint(scope.definitions):
                    named_there.add(definition)
                elif definition not in scope.definitions:  # as a recursive call proves nothing
                    named_here.add(definition)
            remote |= named_there - named_here
        return remote
