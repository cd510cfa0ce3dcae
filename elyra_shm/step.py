"""A step of a pipeline, and the one place that decides what it gets at /dev/shm."""

from __future__ import annotations

import itertools
import posixpath
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Literal

from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize, Size, lacks_unit

SHM_PATH = "/dev/shm"

Source = Literal["node", "pipeline", "site"]


@dataclass(frozen=True)
class Stated:
    """A size as someone stated it, valid or not, and where."""

    value: Size | InvalidSize
    source: Source
    lacks_unit: bool = False


@dataclass(frozen=True)
class Step:
    """What matters to shared memory about a node, a compiled task or an SDK task."""

    name: str
    id: str = ""
    filename: str = ""
    own: Stated | None = None
    pipeline_default: Stated | None = None
    ram_request: int | None = None
    ram_limit: int | None = None
    gpus: int = 0
    #: The mount path and name of each other volume.
    volumes: tuple[tuple[str, str], ...] = ()
    #: Why a mount may not take effect for this step.
    caveat: str | None = None
    #: A compiled step's mount is a fact, which the site's settings no longer shape.
    compiled: bool = False
    #: What the step's code uses that needs shared memory. A call, as it reads a file.
    shm_uses: Callable[[], tuple[str, ...]] = tuple

    @property
    def volume_at_shm(self) -> str | None:
        return next((name for path, name in self.volumes if is_shm_path(path)), None)


@dataclass(frozen=True)
class Mount:
    """A memory-backed volume at /dev/shm."""

    volume_name: str
    size: Size


@dataclass(frozen=True)
class Resolution:
    """The size that governs a step, and the mount that comes of it."""

    stated: Stated | None
    mount: Mount | None


def resolve(step: Step, settings: SharedMemory) -> Resolution:
    stated = step.own or step.pipeline_default
    if not stated and settings.default_size and not step.compiled:
        stated = Stated(settings.default_size, "site")
    if not stated or isinstance(stated.value, InvalidSize) or stated.value.is_off:
        return Resolution(stated, None)
    size = stated.value
    if not step.compiled:
        if not settings.enabled or step.volume_at_shm is not None:
            return Resolution(stated, None)
        if size.is_auto and settings.max_size:
            size = settings.max_size
    # A claim's name becomes its volume's name, and Kubernetes refuses two volumes of one name.
    volume_name = free_name("elyra-shm", {name for _, name in step.volumes})
    return Resolution(stated, Mount(volume_name, size))


def read_stated(stored: object, source: Source) -> Stated | None:
    """A stored value as a step holds it: an invalid one is kept, to be reported with the rest."""
    try:
        size = Size.parse(stored)
    except InvalidSize as error:
        return Stated(error, source)
    return Stated(size, source, lacks_unit(stored)) if size else None


def is_shm_path(path: object) -> bool:
    # Elyra adds a missing leading slash, and the container runtime cleans the rest.
    return isinstance(path, str) and posixpath.normpath("/" + path.strip().lstrip("/")) == SHM_PATH


def free_name(name: str, taken: Container[str]) -> str:
    """The name itself, or else the first of NAME-2, NAME-3 and so on that is not taken."""
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
