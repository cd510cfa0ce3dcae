"""Storing sizes in a file, without losing what someone else saves at the same time."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from elyra_shm.errors import UserError, printable
from elyra_shm.findings import check_new_size, errors_of
from elyra_shm.formats.opening import PipelineFile, naming, open_pipeline
from elyra_shm.formats.pipeline import Change, ElyraPipeline
from elyra_shm.formats.writing import ChangedMeanwhile, require_writable, write_atomically
from elyra_shm.settings import SharedMemory
from elyra_shm.size import format_exact_unit
from elyra_shm.step import Step

__all__ = ["Change", "Resized", "SavedNode", "resized", "save_nodes", "save_size"]

_ATTEMPTS = 50  # each one that fails has let another writer through

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Resized:
    """A file's new content, the steps that got the size, and how many keep one of their own."""

    data: bytes
    steps: list[Step]
    others: int


@dataclass(frozen=True)
class SavedNode:
    """What became of one node. Where `problem` says why it was not saved, `after` is `before`."""

    before: Step
    after: Step
    problem: str | None


def resized(
    pipeline: PipelineFile, size: str, names: Sequence[str], settings: SharedMemory
) -> Resized:
    """Give the named steps a size, or all if none is named. Raise if one would have an error."""
    sizes = {pipeline.find(name): size for name in names} or size
    with naming(pipeline.path):
        text, steps = pipeline.content.with_sizes(sizes, settings)
    if errors := [line for s in steps for line in errors_of(s, check_new_size(s, settings))]:
        raise UserError("\n".join([f"{pipeline.path}: nothing was written.", *errors]))
    others = 0 if names else len(pipeline.content.steps) - len(steps)
    return Resized(pipeline.source.encode(text), steps, others)


def save_size(path: Path, size: str, names: Sequence[str], settings: SharedMemory) -> Resized:
    """Store in the file what `resized` makes of it."""

    def edit(pipeline: PipelineFile) -> tuple[bytes, Resized]:
        result = resized(pipeline, size, names, settings)
        return result.data, result

    return _save(path, edit)


def save_nodes(
    path: Path,
    decide: Callable[[Step], Change | None],
    settings: SharedMemory,
    *,
    dry_run: bool = False,
) -> list[SavedNode]:
    """Store in a .pipeline what `decide` returns for each step, and say what became of those.

    A node that would have an error is left as it is, and the others are saved. `decide` gets the
    steps as the file has them now, and again if someone saves it meanwhile. Raises UserError if
    the file cannot be read or written. A dry run checks all this and writes nothing.
    """

    def edit(pipeline: PipelineFile) -> tuple[bytes, list[SavedNode]]:
        with naming(path):
            text, outcomes = _with_good_changes(pipeline, decide, settings)
        return pipeline.source.encode(text), outcomes

    if not dry_run:
        return _save(path, edit)
    _, outcomes = edit(open_pipeline(path))
    require_writable(path)
    return outcomes


def _save(path: Path, edit: Callable[[PipelineFile], tuple[bytes, _Result]]) -> _Result:
    """Read, edit and write a file, from the start again whenever another writer came between."""

    def attempt() -> _Result:
        pipeline = open_pipeline(path)
        data, result = edit(pipeline)
        if data != pipeline.source.data:
            write_atomically(path, data, expected=pipeline.source.data)
        return result

    for _ in range(_ATTEMPTS - 1):
        with contextlib.suppress(ChangedMeanwhile):
            return attempt()
    return attempt()


def _with_good_changes(
    pipeline: PipelineFile, decide: Callable[[Step], Change | None], settings: SharedMemory
) -> tuple[str, list[SavedNode]]:
    content = pipeline.content
    if not isinstance(content, ElyraPipeline):
        raise UserError(f"{printable(str(pipeline.path))}: it is compiled. Give its .pipeline.")
    before = content.steps
    changes = {index: change for index, step in enumerate(before) if (change := decide(step))}
    _, tried = content.with_changes(changes)
    problems = {
        index: content.why_not(index, change) or " ".join(_problems(tried[index], change, settings))
        for index, change in changes.items()
    }
    text, after = content.with_changes({i: c for i, c in changes.items() if not problems[i]})
    return text, [SavedNode(before[i], after[i], problems[i] or None) for i in changes]


def _problems(step: Step, change: Change, settings: SharedMemory) -> Iterator[str]:
    yield from (str(each) for each in check_new_size(step, settings) if each.severity == "error")
    if change.has_ram and step.ram_limit and (step.ram_request or 0) > step.ram_limit:
        yield (
            f"Elyra refuses a RAM request of {format_exact_unit(step.ram_request or 0)} with a "
            f"RAM limit of {format_exact_unit(step.ram_limit)}. Raise the limit too."
        )
