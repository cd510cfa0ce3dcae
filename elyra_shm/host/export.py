"""One export or submit in progress: its mounts, and the check that its output holds them."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elyra_shm.errors import UserError, quote
from elyra_shm.host.operations import mounts_of, watched_of
from elyra_shm.host.versions import current_host
from elyra_shm.step import Mount

#: Set on Elyra's pipeline object once an output of it was seen to hold every mount.
CHECKED = "elyra_shm_checked"


@dataclass(frozen=True)
class Export:
    pipeline: Any
    #: By operation id.
    mounts: dict[str, Mount]
    #: The ids of the operations that are to report what they use.
    watched: list[str]
    #: A temporary folder that no other export shares.
    folder: Path
    #: Whether the output is code that people will read.
    is_python: bool

    @property
    def mounts_by_name(self) -> dict[str, Mount]:
        """The mounts by task name. Elyra makes the names unique while it generates code."""
        return {self.pipeline.operations[key].name: mount for key, mount in self.mounts.items()}

    def require_mounts(self, read_output: Callable[[], dict[str, Mount | None]]) -> None:
        """Raise RuntimeError unless the output, read as mounts by task name, has all of ours."""
        if not self.mounts:
            return
        try:
            found = read_output()
        except UserError as error:
            raise RuntimeError(f"Shared memory cannot be checked in the output. {error}") from None
        # Elyra leaves nothing of a label such as "训练", and KFP then picks a name itself.
        names = {operation.name for operation in self.pipeline.operations.values()}
        sizes = {name if name in names else "": m.size for name, m in found.items() if m}
        lost = [name for name, m in self.mounts_by_name.items() if sizes.get(name) != m.size]
        if lost:
            raise RuntimeError(
                f"Nothing was written or submitted: what {current_host()} generated lacks the "
                f"shared memory of {', '.join(map(quote, lost))}. Upgrade elyra-shm, or set "
                "shared memory to off."
            )
        setattr(self.pipeline, CHECKED, True)

    @contextmanager
    def draft_of(self, path: str) -> Iterator[Path]:
        """Yield a path to write to, whose content replaces `path` if nothing is raised."""
        yield (draft := self.folder / Path(path).name)
        try:
            # In place, as Elyra does: an export that packs the folder fails if a draft vanishes.
            Path(path).write_bytes(draft.read_bytes())
        except OSError as error:
            raise RuntimeError(f"{path}: cannot write it: {error.strerror}.") from None


#: What this thread is exporting. Elyra's inner methods are not handed the pipeline.
current_export: ContextVar[Export | None] = ContextVar("current_export", default=None)


@contextmanager
def exporting(pipeline: Any, *, is_python: bool = False) -> Iterator[Export]:
    """Start an export. Errors in the pipeline's sizes are raised now, before any upload."""
    mounts = mounts_of(pipeline)
    with tempfile.TemporaryDirectory(prefix="elyra-shm-") as folder:
        export = Export(pipeline, mounts, watched_of(pipeline, mounts), Path(folder), is_python)
        token = current_export.set(export)
        try:
            yield export
        finally:
            current_export.reset(token)


def archive_folder(stock: Callable[[], str], /) -> str:
    """Return the export's own folder: in Elyra's, archives of one node id overwrite each other."""
    export = current_export.get()
    return str(export.folder) if export else stock()
