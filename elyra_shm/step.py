"""A step of a pipeline, and the one place that decides what it gets at /dev/shm."""

import posixpath
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Literal

from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize, Size, lacks_unit, round_up_to_mib

SHM_PATH = "/dev/shm"

_PAGE_BYTES = 4096

Source = Literal["node", "pipeline", "site"]


@dataclass(frozen=True)
class GivenSize:
    """A size as someone gave it, valid or not, and where."""

    value: Size | InvalidSize
    source: Source
    lacks_unit: bool = False


@dataclass(frozen=True)
class Destination:
    """Where a step will run, and what that means for its mount."""

    #: On a cluster all of the site's settings shape the mount. Docker ignores `enabled`, as
    #: nothing injects a mount there. A compiled step's mount is a fact, which no setting changes.
    kind: Literal["cluster", "docker", "compiled"] = "cluster"
    #: Why a mount may not take effect there.
    doubt: str | None = None
    #: Why no mount can be made for it at all.
    problem: str | None = None


CLUSTER = Destination("cluster")
DOCKER = Destination("docker")
COMPILED = Destination("compiled")


@dataclass(frozen=True)
class CodeScan:
    """What was found in a step's code."""

    #: Each thing that needs shared memory, and where: "Ray (cell 7)".
    uses: tuple[str, ...] = ()
    #: Why some or all of the code was not read: "train.py is missing".
    gap: str | None = None
    #: The first use in a newcomer's words: "loads data in several processes".
    activity: str = ""


@dataclass(frozen=True)
class Step:
    """What matters to shared memory about a node, a compiled task or an SDK task."""

    name: str
    id: str = ""
    filename: str = ""
    #: A compiled container's command and arguments.
    command: tuple[str, ...] = ()
    own: GivenSize | None = None
    pipeline_default: GivenSize | None = None
    ram_request: int | None = None
    ram_limit: int | None = None
    #: Those of "request" and "limit" that a parameter sets, so that they are not known yet.
    run_time_ram: tuple[str, ...] = ()
    gpus: int = 0
    #: The mount path and name of each other volume.
    volumes: tuple[tuple[str, str], ...] = ()
    destination: Destination = CLUSTER
    #: Why we can neither read nor set its shared memory, and what to do instead.
    unsizable: str | None = None
    #: Says that a size meant for it is stored where nothing reads it, and what to do instead.
    ignored_size: str | None = None
    #: A call, as it reads files, and only a step with no size needs it.
    scan: Callable[[], CodeScan] = CodeScan

    @property
    def asks_for_size(self) -> bool:
        """Whether the user gave it a size, valid or not, on the node or as the pipeline default."""
        given = self.own or self.pipeline_default
        return given is not None and given.value != Size("off")

    @property
    def volume_at_shm(self) -> str | None:
        """The name of the data volume that is mounted at /dev/shm, if there is one."""
        return next((name for path, name in self.volumes if is_shm_path(path)), None)


@dataclass(frozen=True)
class Mount:
    """A memory-backed volume at /dev/shm."""

    volume_name: str
    size: Size

    @property
    def size_limit(self) -> Size:
        """The size to give Kubernetes: rounded up to a MiB, unless it is whole pages already.

        A tmpfs holds whole pages, so a pod that fills one of 500M is over its limit, and the
        kubelet evicts it.
        """
        count = self.size.bytes
        if count is None or count % _PAGE_BYTES == 0:
            return self.size
        return Size(f"{round_up_to_mib(count)}B")

    @property
    def empty_dir(self) -> dict[str, str]:
        """The fields of its emptyDir, as YAML names them."""
        fields = {"medium": "Memory"}
        if quantity := self.size_limit.quantity:
            fields["sizeLimit"] = quantity
        return fields

    @property
    def empty_dir_arguments(self) -> dict[str, str]:
        """The same fields, as Python clients name them."""
        return {key.replace("Limit", "_limit"): value for key, value in self.empty_dir.items()}


@dataclass(frozen=True)
class Resolution:
    """The size that governs a step, and the mount that comes of it."""

    given: GivenSize | None
    mount: Mount | None


@dataclass(frozen=True)
class NewValues:
    """What to store in a node's fields, with RAM in GB. None leaves a field as it is."""

    size: str | None = None
    memory: int | None = None
    memory_limit: int | None = None

    @property
    def changes_ram(self) -> bool:
        return bool(self.memory or self.memory_limit)

    def __bool__(self) -> bool:
        return bool(self.size) or self.changes_ram


def resolve(step: Step, settings: SharedMemory) -> Resolution:
    """Decide which size governs a step, and which mount it gets."""
    is_compiled = step.destination.kind == "compiled"
    given = step.own or step.pipeline_default
    if not given and settings.default_size and not is_compiled:
        given = GivenSize(settings.default_size, "site")
    if not given or isinstance(given.value, InvalidSize) or given.value.is_off:
        return Resolution(given, None)
    size = given.value
    if not is_compiled:
        if mounts_are_off(step, settings) or step.volume_at_shm is not None:
            return Resolution(given, None)
        if size.is_auto and settings.max_size:
            size = settings.max_size
    # A claim's name becomes its volume's name, and Kubernetes refuses two volumes of one name.
    volume_name = free_name("elyra-shm", {name for _, name in step.volumes})
    return Resolution(given, Mount(volume_name, size))


def mounts_are_off(step: Step, settings: SharedMemory) -> bool:
    """Whether the site leaves this step's /dev/shm to the cluster."""
    return not settings.enabled and step.destination.kind == "cluster"


def read_given_size(stored: object, source: Source) -> GivenSize | None:
    """Read a stored value. An invalid one is kept, to be reported with the other findings."""
    try:
        size = Size.parse(stored)
    except InvalidSize as error:
        return GivenSize(error, source)
    return GivenSize(size, source, lacks_unit(stored)) if size else None


def is_shm_path(path: object) -> bool:
    """Whether a mount path leads to /dev/shm, however it is spelt."""
    if not isinstance(path, str):
        return False
    # Elyra adds a missing leading slash, and the container runtime cleans the rest.
    return posixpath.normpath("/" + path.strip().lstrip("/")) == SHM_PATH


def free_name(name: str, taken: Container[str]) -> str:
    """Return the name, or else the first of NAME-2, NAME-3 and so on that is not taken."""
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name}-{number}"
    return candidate
