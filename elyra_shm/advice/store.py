"""Storing advice in a .pipeline, for `measure` and `usage` alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from elyra_shm.advice.rule import Advice, ram_to_store, size_to_store
from elyra_shm.errors import UserError, printable, quote
from elyra_shm.findings import Finding, check
from elyra_shm.formats.files import save_nodes
from elyra_shm.formats.pipeline import Change, SavedNode
from elyra_shm.report import outcome
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT, Size, format_exact_unit, spelling
from elyra_shm.step import GivenSize, Step
from elyra_shm.units import GB, format_bytes


@dataclass(frozen=True)
class Stored:
    #: What changed and what could not, for people.
    lines: list[str]
    complete: bool


def check_writable(path: Path, steps: Sequence[Step], settings: SharedMemory) -> None:
    """Raise UserError if the file cannot be written, or none of these nodes can take a size."""
    ids = {step.id for step in steps}
    # The smallest size, which no maximum or RAM setting refuses where it allows another.
    trial = Change(spelling(Size(f"{CONTAINER_DEFAULT}B")))
    outcomes = save_nodes(path, lambda s: trial if s.id in ids else None, settings, dry_run=True)
    if outcomes and all(each.problem for each in outcomes):
        heading = f"{printable(str(path))}: --write could save nothing."
        raise UserError("\n".join([heading, *_problems(outcomes)]))


def store(
    path: Path, advised: Sequence[tuple[Step, Advice]], settings: SharedMemory, *, ram: bool
) -> Stored:
    """Save the advice for each node that can take it, and with `ram` raise its RAM too."""
    advice = {step.id: each for step, each in advised}

    def decide(step: Step) -> Change | None:
        return _change(advice[step.id], step, settings, ram) if step.id in advice else None

    outcomes = save_nodes(path, decide, settings) if advice else []
    saved = [line for each in outcomes if not each.problem for line in _changes(each, settings)]
    lines = [f"Saved in {printable(str(path))}:", *saved] if saved else []
    problems = _problems(outcomes)
    return Stored(lines + problems or ["There is no size to save."], complete=not problems)


def findings_if_stored(
    advice: Advice, step: Step, settings: SharedMemory, *, ram: bool
) -> list[Finding]:
    """Return the findings that a step would have with the advised size; none if it stays as is."""
    if not (size := size_to_store(advice, step, settings)):
        return []
    change = _change(advice, step, settings, ram) or Change()
    request, limit = change.ram_request or step.ram_request, change.ram_limit or step.ram_limit
    own = GivenSize(size, "node")
    return check(replace(step, own=own, ram_request=request, ram_limit=limit), settings)


def ram_warning(advice: Advice, step: Step) -> str | None:
    """Return a sentence if the node has a RAM request or limit, and it is below the advice."""
    low = [
        f"{name} of {format_exact_unit(amount)}"
        for name, amount in (("request", step.ram_request), ("limit", step.ram_limit))
        if amount and amount < (advice.ram or 0)
    ]
    if not low or not advice.ram:
        return None
    verb = "are" if len(low) > 1 else "is"
    needs = format_bytes(advice.ram, binary=False)
    return f"The node's RAM {' and '.join(low)} {verb} too low: it needs {needs}, with headroom."


def _change(advice: Advice, step: Step, settings: SharedMemory, ram: bool) -> Change | None:
    size = size_to_store(advice, step, settings)
    fields = {name: count * GB for name, count in ram_to_store(advice, step).items() if ram}
    typed = spelling(size) if size else None
    change = Change(typed, fields.get("memory"), fields.get("memory_limit"))
    return change if size or fields else None


def _problems(outcomes: Sequence[SavedNode]) -> list[str]:
    return [f"Not saved: {quote(o.before.name)}: {o.problem}" for o in outcomes if o.problem]


def _changes(saved: SavedNode, settings: SharedMemory) -> list[str]:
    old, new = saved.before, saved.after
    lines = []
    if old.own != new.own:
        lines.append(f"{outcome(old, settings)} -> {outcome(new, settings)}")
    for name, before, after in (
        ("request", old.ram_request, new.ram_request),
        ("limit", old.ram_limit, new.ram_limit),
    ):
        if after and before != after:
            was = format_exact_unit(before) if before else "not set"
            lines.append(f"RAM {name} {was} -> {format_exact_unit(after)}")
    return [f"  {printable(old.name)}: {line}" for line in lines]
