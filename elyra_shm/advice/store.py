"""Storing advice in a .pipeline, for `measure` and `usage` alike."""

from collections.abc import Sequence
from pathlib import Path

from elyra_shm.advice.rule import Advice, new_values
from elyra_shm.errors import UserError, printable, quote
from elyra_shm.findings import check
from elyra_shm.formats.files import save_nodes
from elyra_shm.formats.pipeline import SavedNode
from elyra_shm.formats.writing import require_writable
from elyra_shm.report import outcome
from elyra_shm.settings import SharedMemory
from elyra_shm.step import NewValues, Step
from elyra_shm.units import format_ram


def check_writable(path: Path, steps: Sequence[Step], settings: SharedMemory) -> None:
    """Raise UserError if the file cannot be written, or none of these nodes can take a size."""
    ids = {step.id for step in steps}
    trial = NewValues("64Mi")  # which no maximum or RAM setting refuses where it allows another
    nodes = save_nodes(path, lambda s: trial if s.id in ids else None, settings, dry_run=True)
    require_writable(path)
    if nodes and all(each.problem for each in nodes):
        heading = f"{printable(str(path))}: --write could save nothing."
        raise UserError("\n".join([heading, *_problems(nodes)]))


def store(
    path: Path,
    advice: dict[str, Advice],
    settings: SharedMemory,
    *,
    write: bool,
    ram: bool,
    fit: bool,
) -> tuple[list[str], bool]:
    """Save the advice for each node, by id, or without `write` only try it.

    Return lines on what changed and what could not, and whether all could.
    """

    def decide(step: Step) -> NewValues:
        return new_values(advice.get(step.id, Advice()), step, settings, ram=ram, fit=fit)

    nodes = save_nodes(path, decide, settings, dry_run=not write)
    saved = [line for each in nodes if not each.problem for line in _changes(each, settings)]
    heading = f"{'Saved' if write else '--write would save'} in {printable(str(path))}:"
    problems = _problems(nodes)
    lines = [heading] * bool(saved) + saved + problems
    return lines or [f"There is nothing to change in {printable(str(path))}."], not problems


def _problems(nodes: Sequence[SavedNode]) -> list[str]:
    return [f"Not saved: {quote(n.before.name)}: {n.problem}" for n in nodes if n.problem]


def _changes(saved: SavedNode, settings: SharedMemory) -> list[str]:
    old, new = saved.before, saved.after
    lines = []
    if new.own and old.own != new.own:
        lines.append(f"{outcome(old, settings)} -> {new.own.value}")
    for name, before, after in (
        ("request", old.ram_request, new.ram_request),
        ("limit", old.ram_limit, new.ram_limit),
    ):
        if after and before != after:
            lines.append(
                f"RAM {name} {format_ram(before) if before else 'not set'} -> {format_ram(after)}"
            )
    lines += [f"{each.severity}: {each}" for each in check(new, settings)]
    return [f"  {printable(old.name)}: {line}" for line in lines]
