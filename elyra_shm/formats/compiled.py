"""What compiled KFP v2 pipelines and Argo workflows have in common."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from elyra_shm.errors import BadContent, quote
from elyra_shm.formats.shapes import Json, items, records, text
from elyra_shm.formats.yaml_edit import rewrite
from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize, Size, from_kubernetes, kubernetes_amount
from elyra_shm.step import (
    COMPILED,
    SHM_PATH,
    GivenSize,
    Mount,
    NewValues,
    Step,
    is_shm_path,
    read_given_size,
    resolve,
)

#: The annotation in which Elyra records a node's file.
FILE_ANNOTATION = "elyra/node-file-name"

_MOUNT_KEYS = ("medium", "sizeLimit", "mountPath", "volumeName")
_VOLUME_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


@dataclass(frozen=True)
class CompiledStep:
    """A step without its size, and the emptyDirs that it has at /dev/shm."""

    step: Step
    empty_dirs: list[Json]


class CompiledPipeline(ABC):
    """The content of a compiled file. Its `with_` methods return new text, and change nothing."""

    def __init__(self, source: str, documents: list[Any], position: int) -> None:
        """`position` is that of the pipeline among the file's documents."""
        self._position = position
        self._text = source
        self._documents = documents
        read = self._read_steps(documents)
        self._unsized = [each.step for each in read]
        self.steps = [_with_own_size(each) for each in read]

    def with_default(self, size: str, settings: SharedMemory) -> tuple[str, list[Step]]:
        """Return the text with this size for every step that can take one, and all the steps."""
        self._require_editable()
        sizable = [step for step in self._unsized if not step.unsizable]
        if not sizable:
            raise _cannot_size(self._unsized[0])
        # One size for all yields to a step's data volume, as a default does, unless all have one.
        has_free_step = any(step.volume_at_shm is None for step in sizable)
        wanted = {}
        for index, step in enumerate(self._unsized):
            if step.unsizable:
                wanted[index] = step
            elif has_free_step and step.volume_at_shm is not None:
                wanted[index] = replace(step, pipeline_default=read_given_size(size, "pipeline"))
            else:
                wanted[index] = replace(step, own=read_given_size(size, "node"))
        return self._with_steps(wanted, settings)

    def with_changes(
        self, changes: dict[int, NewValues], settings: SharedMemory
    ) -> tuple[str, list[Step]]:
        """Return the text with these sizes, by step index, and the resized steps."""
        self._require_editable()
        wanted = {}
        for index, change in changes.items():
            step = self._unsized[index]
            if change.changes_ram:
                raise BadContent("it is compiled, so set RAM in its .pipeline or its source.")
            if step.unsizable:
                raise _cannot_size(step)
            wanted[index] = replace(step, own=read_given_size(change.size, "node"))
        return self._with_steps(wanted, settings)

    def _require_editable(self) -> None:
        if self._text.lstrip().startswith("{"):
            raise BadContent("compiled JSON is read only. Compile it to a .yaml file instead.")
        if not self.steps:
            raise BadContent("it has no step that runs a container, so there is nothing to size.")

    def _with_steps(
        self, wanted: dict[int, Step], settings: SharedMemory
    ) -> tuple[str, list[Step]]:
        """Return the text in which the steps, by index, have the mounts that they ask for."""
        mounts = {
            index: resolve(step, settings).mount
            for index, step in wanted.items()
            if not step.unsizable
        }
        new_text = rewrite(self._text, lambda documents: self._mount(documents, mounts))
        return new_text, list(wanted.values())

    @abstractmethod
    def _read_steps(self, documents: list[Any]) -> list[CompiledStep]:
        """Return the steps, or raise BadContent for a file that its backend would misread."""

    @abstractmethod
    def _mount(self, documents: list[Any], mounts: dict[int, Mount | None]) -> None:
        """Change the documents so that each task, by index, has just that at /dev/shm."""


def memory_amount(quantity: object) -> int | None:
    """Return a container's memory in bytes, or None for a placeholder."""
    amount = kubernetes_amount(quantity)
    return math.ceil(amount) if amount else None


def with_ram(step: Step, *, request: object, limit: object) -> Step:
    """Return the step with a container's quantities of memory, where it has them."""
    quantities = {"request": request, "limit": limit}
    return replace(
        step,
        ram_request=memory_amount(request) or step.ram_request,
        ram_limit=memory_amount(limit) or step.ram_limit,
        run_time_ram=tuple(kind for kind, each in quantities.items() if "{{" in str(each)),
    )


def store(parent: Json, key: str, value: list[Json] | Json) -> None:
    """Set a key, or remove it rather than leave it empty."""
    if value:
        parent[key] = value
    elif parent.get(key):
        del parent[key]


def command_of(container: Json) -> tuple[str, ...]:
    """Return a container's command and arguments."""
    return tuple(map(str, items(container, "command") + items(container, "args")))


def share_shm(sidecar: Json, mount: Json) -> None:
    """Give a sidecar the main container's first mount at /dev/shm.

    Until then both had the pod's own /dev/shm, unless the sidecar mounts something there.
    """
    mounts = records(sidecar, "volumeMounts")
    if not any(is_shm_path(each.get("mountPath")) for each in mounts):
        sidecar["volumeMounts"] = [*mounts, mount | {"mountPath": SHM_PATH}]


def unshare_shm(sidecar: Json, shared: list[Json]) -> None:
    """Remove these mounts, so that the sidecar has the pod's own /dev/shm again."""
    for mount in shared:
        if not is_shm_path(mount.get("mountPath")):
            raise BadContent(
                f"the container {quote(text(sidecar, 'name'))} mounts a step's shared memory at "
                f"{quote(mount.get('mountPath'))}, and would lose it. Remove that mount first."
            )
    if shared:
        kept = [each for each in records(sidecar, "volumeMounts") if each not in shared]
        store(sidecar, "volumeMounts", kept)


def _cannot_size(step: Step) -> BadContent:
    return BadContent(f"we cannot size {quote(step.name)}: {step.unsizable}")


def _with_own_size(read: CompiledStep) -> Step:
    """Return the step with the size of its first emptyDir. Any others conflict with that."""
    step = replace(read.step, destination=COMPILED)
    if not read.empty_dirs:
        return step
    first, *others = read.empty_dirs
    step = replace(step, volumes=step.volumes + tuple((SHM_PATH, "emptyDir") for _ in others))
    if not first.get("medium"):
        doubt = "its emptyDir lacks `medium: Memory`, so it is on disk."
        step = replace(step, destination=replace(COMPILED, doubt=doubt))
    try:
        return replace(step, own=GivenSize(_size_of(first), "node"))
    except InvalidSize as error:
        return replace(step, own=GivenSize(error, "node"))


def _size_of(entry: Json) -> Size:
    """Read the size of an Argo emptyDir, or of a KFP mount, which also has a path and a name."""
    if unknown := [key for key in entry if key not in _MOUNT_KEYS]:
        problem = f"The mount has the unknown key {quote(unknown[0])}."
    elif entry.get("medium") not in (None, "", "Memory"):
        problem = f"The medium {quote(entry['medium'])} must be written Memory."
    elif "mountPath" in entry and not _VOLUME_NAME.fullmatch(text(entry, "volumeName")):
        problem = "The mount needs a volumeName of lower-case letters, digits and hyphens."
    else:
        return from_kubernetes(entry.get("sizeLimit"))
    raise InvalidSize(f"{problem} `elyra-shm set` writes it anew.")
