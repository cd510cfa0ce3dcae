"""Reading a pipeline's file, and editing one that others may be saving too."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from elyra_shm.decoding import encode_like
from elyra_shm.errors import BadContent, UserError, printable
from elyra_shm.formats.kinds import recognise
from elyra_shm.formats.pipeline import ElyraPipeline, SavedNode
from elyra_shm.formats.writing import cannot_write, write_if_unchanged
from elyra_shm.settings import SharedMemory
from elyra_shm.step import NewValues, Step
from elyra_shm.step_names import find_step
from elyra_shm.units import MIB

if TYPE_CHECKING:
    from elyra_shm.formats.compiled import CompiledPipeline

MAX_FILE_BYTES = 64 * MIB

_ATTEMPTS = 50  # each one that fails has let another writer through

T = TypeVar("T")


@dataclass(frozen=True)
class PipelineFile:
    """A file as it was read: in UTF-8, UTF-16 or UTF-32, with or without a BOM."""

    path: Path
    data: bytes
    content: ElyraPipeline | CompiledPipeline

    @property
    def source(self) -> ElyraPipeline:
        """Its content, for work that only a .pipeline allows."""
        if not isinstance(self.content, ElyraPipeline):
            raise UserError(f"{printable(str(self.path))}: it is compiled. Give its .pipeline.")
        return self.content

    def find(self, name: str) -> int:
        """Return the index of the one step that has this id, label or file name."""
        with naming(self.path):
            return find_step(self.content.steps, name)

    def encode(self, text: str) -> bytes:
        """Encode other text as this file is encoded."""
        return encode_like(text, self.data)


def open_pipeline(path: Path) -> PipelineFile:
    """Read a .pipeline or a compiled pipeline, or raise UserError."""
    with naming(path):
        try:
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise BadContent(f"cannot read it: {error.strerror}.") from None
        if len(data) > MAX_FILE_BYTES:
            raise BadContent(f"it is larger than the limit of {MAX_FILE_BYTES // MIB} MiB.")
        return PipelineFile(path, data, recognise(data, path))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any BadContent."""
    try:
        yield
    except BadContent as error:
        error.args = (f"{printable(str(path))}: {error}",)
        raise


def save_nodes(
    path: Path,
    decide: Callable[[Step], NewValues | None],
    settings: SharedMemory,
    *,
    dry_run: bool = False,
) -> list[SavedNode]:
    """Store in a .pipeline what `decide` returns for each step, and say what became of those.

    A node that would have an error is left as it is, and the others are saved. `decide` gets the
    steps as the file has them now, and again if someone saves it meanwhile. Raises UserError if
    the file cannot be read or written. A dry run writes nothing.
    """

    def change(file: PipelineFile) -> tuple[str, list[SavedNode]]:
        with naming(path):
            return file.source.with_good_changes(decide, settings)

    if dry_run:
        _, nodes = change(open_pipeline(path))
        return nodes
    return edit(path, change)


def edit(path: Path, change: Callable[[PipelineFile], tuple[str, T]]) -> T:
    """Store the text that `change` makes of a file, starting again if someone saves it first."""
    for _ in range(_ATTEMPTS):
        file = open_pipeline(path)
        text, result = change(file)
        data = file.encode(text)
        if data == file.data or write_if_unchanged(path, file.data, data):
            return result
    raise cannot_write(path, "someone else keeps saving it")
