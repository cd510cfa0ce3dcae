"""What compiled KFP v2 pipelines and Argo workflows have in common."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from elyra_shm.errors import quote
from elyra_shm.files.disk import BadContent
from elyra_shm.files.shapes import Json
from elyra_shm.files.yaml_edit import rewrite, unshared
from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize, Size, from_kubernetes, kubernetes_amount
from elyra_shm.step import SHM_PATH, Mount, Stated, Step, read_stated, resolve

#: The annotation in which Elyra records a node's file.
FILE_ANNOTATION = "elyra/node-file-name"


@dataclass(frozen=True)
class Task:
    """A step apart from its shared memory, and the emptyDirs that it has at /dev/shm."""

    step: Step
    empty_dirs: list[Json]


class CompiledPipeline(ABC):
    def __init__(self, text: str, documents: list[Any]) -> None:
        self._text = text
        self._documents = documents
        self._tasks = self._read_tasks(documents)
        self.steps = [_as_compiled(task) for task in self._tasks]

    def with_sizes(
        self, sizes: dict[int, str] | str, settings: SharedMemory
    ) -> tuple[str, list[Step]]:
        """The new text and the steps that it resizes, for sizes by step index or one for all."""
        if self._text.lstrip().startswith("{"):
            raise BadContent("compiled JSON is read only. Compile it to a .yaml file instead.")
        if not self._tasks:
            raise BadContent("it has no step that runs a container, so there is nothing to size.")
        steps = [task.step for task in self._tasks]
        if isinstance(sizes, str):
            default = read_stated(sizes, "pipeline")
            wanted = {i: replace(step, pipeline_default=default) for i, step in enumerate(steps)}
        else:
            wanted = {i: replace(steps[i], own=read_stated(t, "node")) for i, t in sizes.items()}
        documents = unshared(self._documents)
        self._mount(documents, {i: resolve(step, settings).mount for i, step in wanted.items()})
        return rewrite(self._text, self._documents, documents), list(wanted.values())

    @abstractmethod
    def _read_tasks(self, documents: list[Any]) -> list[Task]: ...

    @abstractmethod
    def _mount(self, documents: list[Any], mounts: dict[int, Mount | None]) -> None:
        """Change the documents so that each task, by index, has just that at /dev/shm."""


def empty_dir(size: Size) -> Json:
    return {"medium": "Memory"} | ({"sizeLimit": size.quantity} if size.quantity else {})


def memory_amount(quantity: object) -> int | None:
    """A container's memory in bytes; None for a placeholder that is filled in at run time."""
    amount = kubernetes_amount(quantity)
    return math.ceil(amount) if amount else None


def store(parent: Json, key: str, value: list[Json] | Json) -> None:
    """Set a key, or remove it rather than leave it empty."""
    if value:
        parent[key] = value
    elif parent.get(key):
        del parent[key]


def _as_compiled(task: Task) -> Step:
    step = replace(task.step, compiled=True)
    if not task.empty_dirs:
        return step
    first, *others = task.empty_dirs
    step = replace(step, volumes=step.volumes + tuple((SHM_PATH, "emptyDir") for _ in others))
    medium = first.get("medium")
    if not medium:
        step = replace(step, caveat="its emptyDir lacks `medium: Memory`, so it is on disk.")
    value: Size | InvalidSize
    try:
        value = from_kubernetes(first.get("sizeLimit"))
    except InvalidSize as error:
        value = error
    if medium and medium != "Memory":
        value = InvalidSize(f"The medium {quote(medium)} must be written Memory.")
    return replace(step, own=Stated(value, "node"))
