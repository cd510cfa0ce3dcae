"""A job's RAM: its processes' own memory plus shared memory, without page cache. In bytes."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from elyra_shm.pod.processes import descendants, read

_NO_LIMIT = 2**60  # cgroup v1 writes "no limit" as a number near 2**63
# The kernel's own counts, in v2 and in v1. They include page cache. v2 has a peak from Linux 5.19.
_TOTAL = ("memory.current", "memory.usage_in_bytes")
_PEAK = ("memory.peak", "memory.max_usage_in_bytes")


class Cgroup:
    """The memory cgroup of this process, v1 or v2. In a container, it is the container's."""

    def __init__(self, folders: list[Path]) -> None:
        #: Its own folder, then those of the parents that can be seen from here.
        self.folders = folders

    @classmethod
    def find(cls, process: Path = Path("/proc/self")) -> Cgroup | None:
        """Return the cgroup, or None where no memory controller can be read."""
        groups = {}
        for line in read(process / "cgroup").splitlines():
            _, controllers, path = line.split(":", 2)
            groups.update(dict.fromkeys(controllers.split(","), path))
        v1 = "memory" in groups
        own = Path(groups.get("memory" if v1 else "", "/"))
        for line in read(process / "mountinfo").splitlines():
            fields = line.split(" ")
            root, top, kind, options = Path(fields[3]), Path(fields[4]), fields[-3], fields[-1]
            fits = kind == "cgroup" and "memory" in options.split(",") if v1 else kind == "cgroup2"
            if fits and root in (own, *own.parents):
                inner = own.relative_to(root)
                folders = [top / each for each in (inner, *inner.parents)]
                # In v2, a group without the controller is charged to its nearest parent with it.
                folders = [each for each in folders if read(each / "memory.stat")]
                return cls(folders) if folders else None
        return None

    def used(self) -> int:
        """Return its processes' own memory plus shared memory, without page cache."""
        return _charged(self.folders[0])

    def limit(self) -> int | None:
        """Return the lowest limit on it or on a parent."""
        return min(filter(None, map(_limit, self.folders)), default=None)

    def free(self) -> int | None:
        """Return how much more it can use before a limit is reached."""
        limits = ((_limit(each), each) for each in self.folders)
        return min((limit - _charged(each) for limit, each in limits if limit), default=None)

    def oom_kills(self) -> int:
        """Return how many of its processes the kernel has ever killed for lack of memory."""
        own = self.folders[0]
        counts = _numbers(own / "memory.events") or _numbers(own / "memory.oom_control")
        return counts.get("oom_kill", 0)


class StepRam:
    """The RAM of the step that runs under the process `shell`, as of the last `look`."""

    def __init__(self, cgroup: Cgroup | None, shell: int) -> None:
        self._cgroup, self._shell = cgroup, shell
        self.limit = cgroup.limit() if cgroup else None
        self.used = self.oom_kills = 0
        # A step can end before the first look. Its Python needed no less to start than ours.
        self.peak = _numbers(Path("/proc/self/status")).get("VmHWM", 0) * 1024
        #: Whether it heads for the limit, where the kernel may kill us with the job.
        self.is_filling = False
        self._older_oom_kills = cgroup.oom_kills() if cgroup else 0
        self._total_file, self._peak_file = _open(cgroup, _TOTAL), _open(cgroup, _PEAK)
        self._total = self._total_peak = self._cache = 0

    def look(self, shm: int, most_shm: int) -> None:
        """Take a reading, given the use of /dev/shm now and the most since the last one."""
        before, total_peak, limit = self.used, _count(self._peak_file), self.limit or _NO_LIMIT
        if self._cgroup:
            self.used = self._cgroup.used()
            self.oom_kills = self._cgroup.oom_kills() - self._older_oom_kills
        else:
            self.used = ram_of(descendants([self._shell]), shm)
        self._total, most = _count(self._total_file), self.used + max(0, most_shm - shm)
        # The kernel's peak misses no spike. If it is new, the cache in it is about that of now.
        cache = max(0, self._total - self.used)
        if total_peak > self._total_peak:
            most = max(most, total_peak - max(cache, self._cache))
        self._total_peak, self._cache = total_peak, cache
        self.peak = min(max(self.peak, most), limit)
        self.is_filling = self.used - before > max(limit - self.used, limit / 20) / 10

    def has_jumped(self) -> bool:
        """Return whether it may have risen by a twentieth of the limit. Quicker than a look."""
        return bool(self.limit and _count(self._total_file) - self._total > self.limit / 20)


def ram_of(processes: Iterable[int], shm_used: int) -> int:
    """Return what a cgroup of just these processes would give as `used`.

    The kernel walks their page tables for this, which takes some milliseconds a GiB.
    """
    own = shared = 0
    for process in processes:
        # Pss splits each page among those who map it, so forked workers count it once.
        kib = _numbers(Path(f"/proc/{process}/smaps_rollup"))
        own += kib.get("Pss_Anon", kib.get("Pss", 0)) * 1024  # old kernels give only the total
        shared += kib.get("Pss_Shmem", 0) * 1024
    return own + max(shared, shm_used)


def _open(cgroup: Cgroup | None, names: tuple[str, str]) -> int | None:
    """Open a counter for good: opening it for each sample would double the watcher's CPU time."""
    for path in [cgroup.folders[0] / name for name in names] if cgroup else []:
        with contextlib.suppress(OSError):
            return os.open(path, os.O_RDONLY)
    return None


def _count(file: int | None) -> int:
    return 0 if file is None else int(os.pread(file, 32, 0))


def _charged(cgroup: Path) -> int:
    stat = _numbers(cgroup / "memory.stat")
    names = ("total_rss", "total_shmem") if "total_rss" in stat else ("anon", "shmem")
    return sum(stat.get(name, 0) for name in names)


def _limit(cgroup: Path) -> int | None:
    v2 = read(cgroup / "memory.max").strip()
    v1 = _numbers(cgroup / "memory.stat").get("hierarchical_memory_limit", _NO_LIMIT)
    limit = int(v2) if v2.isdigit() else v1
    return limit if limit < _NO_LIMIT else None


def _numbers(path: Path) -> dict[str, int]:
    """Return the "name number" lines of a kernel file."""
    return {name: int(n) for name, n in re.findall(r"(?m)^(\w+):?\s+(\d+)", read(path))}
