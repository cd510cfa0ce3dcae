"""What the editor asks about: a pipeline as it is now, saved or not."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from elyra_shm.cluster.digest import digests_of
from elyra_shm.formats.nodes import runtime_of, steps_of
from elyra_shm.formats.shapes import Json
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.host.hook import runtime_problem
from elyra_shm.runs.receipt import Digest
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.step import Step


@dataclass(frozen=True)
class Question:
    """Its settings, steps and digests read files, so use them off the event loop."""

    document: Json
    #: The server's root, and the pipeline's path from there.
    root: Path
    path: str
    #: The runtime configuration whose runs to show. With none, the only one that fits.
    runtime_config: str | None = None
    #: Whether it was last run on this machine, where no size applies.
    is_local: bool = False
    #: The id of the node to measure.
    node: str = ""
    _digests: dict[str, Digest] = field(default_factory=dict, init=False)

    @property
    def file(self) -> Path:
        return self.root / self.path

    @property
    def folder(self) -> Path:
        return self.root / Path(self.path).parent

    @cached_property
    def settings(self) -> SharedMemory:
        return load_settings()

    @cached_property
    def steps(self) -> list[Step]:
        runtime = "local" if self.is_local else runtime_of(self.document)
        steps = steps_of(self.document, runtime, runtime_problem(runtime))
        return with_code_uses(steps, self.folder, self.root)

    @property
    def digests(self) -> dict[str, Digest]:
        # Before Python 3.12, cached_property would make all pipelines wait for one large folder.
        if not self._digests:
            self._digests.update(digests_of(self.document, self.folder, root=self.root))
        return self._digests

    def path_of(self, step: Step) -> str:
        """Return the path of a step's file as JupyterLab names it, or nothing if it has none."""
        if not step.filename:
            return ""
        return Path(os.path.relpath(self.folder / step.filename, self.root)).as_posix()
