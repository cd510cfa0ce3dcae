"""Opening a file of any kind that we read, and finding a step in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.formats.disk import BadContent, TextFile, read_text
from elyra_shm.formats.kinds import recognise
from elyra_shm.formats.pipeline import ElyraPipeline
from elyra_shm.step import Step

if TYPE_CHECKING:
    from elyra_shm.formats.compiled import CompiledPipeline

_MOST_CANDIDATES = 30


@dataclass(frozen=True)
class PipelineFile:
    path: Path
    source: TextFile
    content: ElyraPipeline | CompiledPipeline

    def find(self, name: str) -> int:
        """Return the index of the one step that has this id, label or file name."""
        steps = self.content.steps
        for names in (_exact_id, _id_or_label, _file_names, _any_name):
            wanted = name.strip().casefold() if names is _any_name else name
            found = [index for index, step in enumerate(steps) if wanted in names(step)]
            if len(found) == 1:
                return found[0]
            if found:
                raise UserError(
                    f"{self.path}: {quote(name)} names {len(found)} nodes. "
                    f"Give one as id=ID: {_listed(steps[index] for index in found)}"
                )
        raise UserError(f"{self.path}: no node is named {quote(name)}. It has: {_listed(steps)}")


def open_pipeline(path: Path) -> PipelineFile:
    with naming(path):
        source = read_text(path)
        return PipelineFile(path, source, recognise(source.text, path))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any BadContent."""
    try:
        yield
    except BadContent as error:
        error.args = (f"{printable(str(path))}: {error}",)
        raise


def _exact_id(step: Step) -> set[str]:
    """Return the one name that cannot also be another step's label."""
    return {f"id={step.id}"}


def _id_or_label(step: Step) -> set[str]:
    return {step.id, step.name} - {""}


def _file_names(step: Step) -> set[str]:
    return {step.filename, PurePosixPath(step.filename).name} - {""}


def _any_name(step: Step) -> set[str]:
    stems = {PurePosixPath(step.filename).stem} - {""}
    return {name.casefold() for name in _id_or_label(step) | _file_names(step) | stems}


def _listed(steps: Iterable[Step]) -> str:
    names = [f"{quote(step.name)} (id={printable(step.id)})" for step in steps]
    more = f", and {len(names) - _MOST_CANDIDATES} more" if len(names) > _MOST_CANDIDATES else ""
    return ", ".join(names[:_MOST_CANDIDATES]) + more or "no nodes"
