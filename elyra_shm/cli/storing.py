"""Storing advice in a .pipeline, and telling what was stored."""

from collections.abc import Callable, Sequence
from pathlib import Path

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.findings import check
from elyra_shm.formats.files import save_nodes
from elyra_shm.formats.pipeline import SavedNode
from elyra_shm.formats.writing import require_writable
from elyra_shm.report import outcome
from elyra_shm.settings import SharedMemory
from elyra_shm.step import NewValues, Step
from elyra_shm.units import format_ram

# No maximum or RAM limit refuses this size where it allows another.
_TRIAL = NewValues("64Mi")


def check_writable(path: Path, steps: Sequence[Step], settings: SharedMemory) -> None:
    """Raise UserError if the file cannot be written, or none of these nodes can take a size."""
    trials = {step.id: _TRIAL for step in steps}
    nodes = save_nodes(path, lambda step: trials.get(step.id), settings, dry_run=True)
    require_writable(path)
    if nodes and all(node.problem for node in nodes):
        heading = f"{printable(str(path))}: --write could save nothing."
        raise UserError("\n".join([heading, *map(_problem, nodes)]))


def store(
    path: Path,
    decide: Callable[[Step], NewValues | None],
    settings: SharedMemory,
    *,
    write: bool,
    why_not: Callable[[Step], str | None] = lambda step: None,
) -> tuple[list[str], bool]:
    """Save what `decide` returns for each step as the file now has it; without `write`, try it.

    `why_not` may say why a step is left as it is, though it has advice. Return lines on what
    changed and what could not, and whether all could.
    """
    held_back: dict[str, SavedNode] = {}

    def decide_or_hold_back(step: Step) -> NewValues | None:
        held_back.pop(step.id, None)  # the file is read again if someone saves it meanwhile
        if reason := why_not(step):
            held_back[step.id] = SavedNode(step, step, reason)
            return None
        return decide(step)

    nodes = save_nodes(path, decide_or_hold_back, settings, dry_run=not write)
    nodes += held_back.values()
    changes = [line for node in nodes if not node.problem for line in _changes(node, settings)]
    problems = [_problem(node) for node in nodes if node.problem]
    shown = printable(str(path))
    if changes:
        heading = f"Saved in {shown}:" if write else f"--write would save in {shown}:"
        return [heading, *changes, *problems], not problems
    if problems:
        return problems, False
    return [f"There is nothing to change in {shown}."], True


def _problem(node: SavedNode) -> str:
    return f"Not saved: {quote(node.before.name)}: {node.problem}"


def _changes(node: SavedNode, settings: SharedMemory) -> list[str]:
    """Return a line for each field that changed, and for each finding that the node then has."""
    old = node.before
    new = node.after
    lines = []
    if new.own and old.own != new.own:
        lines.append(f"{outcome(old, settings)} -> {new.own.value}")
    if old.ram_request != new.ram_request:
        lines.append(f"RAM request {_ram(old.ram_request)} -> {_ram(new.ram_request)}")
    if old.ram_limit != new.ram_limit:
        lines.append(f"RAM limit {_ram(old.ram_limit)} -> {_ram(new.ram_limit)}")
    lines += [f"{finding.severity}: {finding}" for finding in check(new, settings)]
    return [f"  {printable(old.name)}: {line}" for line in lines]


def _ram(count: int | None) -> str:
    return format_ram(count) if count else "not set"
