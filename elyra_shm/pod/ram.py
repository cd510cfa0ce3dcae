"""A job's RAM: its processes' own memory plus shared memory, without page cache. In bytes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from elyra_shm.pod.processes import descendants, read, read_numbers

_KIB = 1024
_NO_LIMIT = 2**60  # cgroup v1 writes "no limit" as a number near 2**63
# The kernel's own counts, in v2 and in v1. They include page cache. v2 has a peak from Linux 5.19.
_TOTAL_FILES = ("memory.current", "memory.usage_in_bytes")
_PEAK_FILES = ("memory.peak", "memory.max_usage_in_bytes")
_JUMP_SHARE = 0.05  # of the limit
_LOOKS_AHEAD = 10


class Cgroup:
    """The memory cgroup of this process, v1 or v2. In a container, it is the container's."""

    def __init__(self, folders: list[Path]) -> None:
        #: Its own folder, then those of the parents that can be seen from here.
        self.folders = folders

    @classmethod
    def find(cls, process: Path = Path("/proc/self")) -> Cgroup | None:
        """Return the cgroup, or None where no memory controller can be read."""
        paths = _paths_by_controller(process)
        is_v1 = "memory" in paths
        own = Path(paths["memory"] if is_v1 else paths.get("", "/"))
        for line in read(process / "mountinfo").splitlines():
            fields = line.split(" ")
            mounted_group = Path(fields[3])
            mount_point = Path(fields[4])
            if _is_memory_mount(fields, is_v1) and mounted_group in (own, *own.parents):
                inner = own.relative_to(mounted_group)
                folders = [mount_point / each for each in (inner, *inner.parents)]
                # In v2, a group without the controller is charged to its nearest parent with it.
                folders = [each for each in folders if read(each / "memory.stat")]
                return cls(folders) if folders else None
        return None

    def used(self) -> int:
        """Return its processes' own memory plus shared memory, without page cache."""
        return _charged(self.folders[0])

    def own_limit(self) -> int | None:
        """Return the limit that is set on it. A parent's is that of a pod, or of a whole node."""
        own = self.folders[0]
        return _as_limit(read(own / "memory.max") or read(own / "memory.limit_in_bytes"))

    def limit(self) -> int | None:
        """Return the lowest limit on it or on a parent."""
        limits = [_binding_limit(folder) for folder in self.folders]
        return min(filter(None, limits), default=None)

    def free(self) -> int | None:
        """Return how much more it can use before a limit is reached."""
        amounts = []
        for folder in self.folders:
            if limit := _binding_limit(folder):
                amounts.append(limit - _charged(folder))
        return min(amounts, default=None)

    def oom_kills(self) -> int:
        """Return how many of its processes the kernel has ever killed for lack of memory."""
        own = self.folders[0]
        counts = read_numbers(own / "memory.events") or read_numbers(own / "memory.oom_control")
        return counts.get("oom_kill", 0)


class _Counter:
    """One of a cgroup's counts, kept open: opening it for each sample would double our CPU time."""

    def __init__(self, cgroup: Cgroup | None, names: tuple[str, ...]) -> None:
        self._file: int | None = None
        if cgroup is None:
            return
        for name in names:
            with contextlib.suppress(OSError):
                self._file = os.open(cgroup.folders[0] / name, os.O_RDONLY)
                return

    def read(self) -> int:
        """Return the count, or 0 if the kernel has none."""
        return 0 if self._file is None else int(os.pread(self._file, 32, 0))


class StepRam:
    """The RAM of the step that runs under the process `shell`, as of the last `look`."""

    def __init__(self, cgroup: Cgroup | None, shell: int) -> None:
        self._cgroup = cgroup
        self._shell = shell
        #: The container's own.
        self.limit = cgroup.own_limit() if cgroup else None
        self.used = 0
        # A step can end before the first look. Its Python needed no less to start than ours.
        self.peak = read_numbers(Path("/proc/self/status")).get("VmHWM", 0) * _KIB
        self.oom_kills = 0
        #: Whether it heads for the limit, where the kernel may kill us with the job.
        self.is_filling = False
        self._older_oom_kills = cgroup.oom_kills() if cgroup else 0
        self._total_counter = _Counter(cgroup, _TOTAL_FILES)
        self._peak_counter = _Counter(cgroup, _PEAK_FILES)
        self._total = 0
        # An older peak may be the page cache of files that pip has since deleted.
        self._total_peak = self._peak_counter.read()
        self._cache = 0

    def look(self, shm: int, most_shm: int) -> None:
        """Take a reading, given the use of /dev/shm now and the most since the last one."""
        used_before = self.used
        total_peak = self._peak_counter.read()
        if self._cgroup:
            self.used = self._cgroup.used()
            self.oom_kills = self._cgroup.oom_kills() - self._older_oom_kills
        else:
            self.used = ram_of(descendants([self._shell]), shm)
        self._total = self._total_counter.read()
        cache = max(0, self._total - self.used)

        freed_shm = max(0, most_shm - shm)
        self.peak = max(self.peak, self.used + freed_shm)
        # The kernel's peak misses no spike. If it is new, the cache in it is about that of now.
        if total_peak > self._total_peak:
            self.peak = max(self.peak, total_peak - max(cache, self._cache))
        self._total_peak = total_peak
        self._cache = cache

        if self.limit:
            self.peak = min(self.peak, self.limit)
            # Right below the limit, a job's small ups and downs are no rise.
            room = max(self.limit - self.used, _JUMP_SHARE * self.limit)
            self.is_filling = _LOOKS_AHEAD * (self.used - used_before) > room

    def has_jumped(self) -> bool:
        """Return whether it may have risen much since the last look. This is quicker than one."""
        if not self.limit:
            return False
        return self._total_counter.read() - self._total > _JUMP_SHARE * self.limit


def ram_of(processes: Iterable[int], shm_used: int) -> int:
    """Return what a cgroup of just these processes would give as `used`.

    The kernel walks their page tables for this, which takes some milliseconds a GiB.
    """
    own = 0
    shared = 0
    for process in processes:
        # Pss splits each page among those who map it, so forked workers count it once.
        kib = read_numbers(Path(f"/proc/{process}/smaps_rollup"))
        own += kib.get("Pss_Anon", kib.get("Pss", 0)) * _KIB  # old kernels give only the total
        shared += kib.get("Pss_Shmem", 0) * _KIB
    return own + max(shared, shm_used)


def _paths_by_controller(process: Path) -> dict[str, str]:
    """Return the paths of a process's cgroups. That of v2 has no controller's name."""
    paths = {}
    for line in read(process / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        for controller in controllers.split(","):
            paths[controller] = path
    return paths


def _is_memory_mount(mountinfo_fields: list[str], is_v1: bool) -> bool:
    file_system, _, options = mountinfo_fields[-3:]
    if is_v1:
        return file_system == "cgroup" and "memory" in options.split(",")
    return file_system == "cgroup2"


def _charged(folder: Path) -> int:
    stat = read_numbers(folder / "memory.stat")
    if "total_rss" in stat:  # v1
        return stat["total_rss"] + stat.get("total_shmem", 0)
    return stat.get("anon", 0) + stat.get("shmem", 0)


def _binding_limit(folder: Path) -> int | None:
    """Return a cgroup's limit. In v1 it takes in the parents, even those that cannot be seen."""
    if v1_limit := read_numbers(folder / "memory.stat").get("hierarchical_memory_limit"):
        return v1_limit if v1_limit < _NO_LIMIT else None
    return _as_limit(read(folder / "memory.max"))


def _as_limit(text: str) -> int | None:
    if text.strip().isdigit() and int(text) < _NO_LIMIT:
        return int(text)
    return None
