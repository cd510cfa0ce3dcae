"""Who holds inotify instances and watches, read from /proc."""

import contextlib
import ctypes
import os
import platform
import pwd
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_KCMP_SYSCALL = {"x86_64": 312, "aarch64": 272}.get(platform.machine())
_KCMP_FILE = 0
_FIRST_PID_NAMESPACE = 0xEFFFFFFC  # its inode number, which the kernel fixes
_WATCH_LINE = b"inotify wd:"
_COMPARED_BYTES = 200


class _Descriptor(NamedTuple):
    pid: int
    number: int


#: The instances that are counted, by the start of their list of watches.
_Seen = dict[bytes, list[_Descriptor]]


@dataclass
class Process:
    """A process, and what it holds."""

    pid: int
    name: str
    instances: int = 0
    watches: int = 0


@dataclass
class User:
    """A user, and what all their processes hold. The kernel's limits are for each user."""

    uid: int
    name: str
    instances: int = 0
    watches: int = 0
    processes: list[Process] = field(default_factory=list)


def inotify_use() -> tuple[list[User], str | None]:
    """Return users and their processes, the busiest first, and why some may be missing."""
    users: dict[int, User] = {}
    seen: _Seen = {}
    closed = 0
    for pid in sorted(int(path.name) for path in Path("/proc").glob("[0-9]*")):
        try:
            process = _read_process(pid, seen)
            if process.instances:
                uid = _effective_uid(pid)
                user = users.setdefault(uid, User(uid, _user_name(uid)))
                user.instances += process.instances
                user.watches += process.watches
                user.processes.append(process)
        except PermissionError:
            closed += 1
        except OSError:  # it ended meanwhile
            continue
    for user in users.values():
        user.processes.sort(key=_busiest_first)
    return sorted(users.values(), key=_busiest_first), _blind_spot(closed)


def _busiest_first(holder: User | Process) -> tuple[int, int]:
    return -holder.instances, -holder.watches


def _read_process(pid: int, seen: _Seen) -> Process:
    process = Process(pid, Path(f"/proc/{pid}/comm").read_text(errors="replace").strip())
    for descriptor, info in _instances(pid):
        # Descriptors that were duplicated or inherited are one instance, and list the same watches.
        _, _, watches = info.partition(_WATCH_LINE)
        twins = seen.setdefault(watches[:_COMPARED_BYTES], [])
        if not any(_same_file(descriptor, twin) for twin in twins):
            twins.append(descriptor)
            process.instances += 1
            process.watches += info.count(_WATCH_LINE)
    return process


def _instances(pid: int) -> Iterator[tuple[_Descriptor, bytes]]:
    """Yield each inotify descriptor of a process, and what the kernel says of it."""
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if str(link.readlink()) == "anon_inode:inotify":
                info = Path(f"/proc/{pid}/fdinfo/{link.name}").read_bytes()
                yield _Descriptor(pid, int(link.name)), info


def _same_file(one: _Descriptor, other: _Descriptor) -> bool:
    """Whether two descriptors are one file. Where kcmp is not allowed, they count as two."""
    if _KCMP_SYSCALL is None:
        return False
    arguments = (_KCMP_SYSCALL, one.pid, other.pid, _KCMP_FILE, one.number, other.number)
    order: int = ctypes.CDLL(None).syscall(*map(ctypes.c_long, arguments))
    return order == 0


def _effective_uid(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_bytes()
    _, _, uids = status.partition(b"\nUid:")
    _real, effective, *_ = uids.split()
    return int(effective)


def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _blind_spot(closed: int) -> str | None:
    """Say why some processes may be missing. `closed` counts those that we may not read."""
    if Path("/proc/self/ns/pid").stat().st_ino != _FIRST_PID_NAMESPACE:
        return "This is a container, which cannot see all processes. Run it on the host, as root."
    if closed or not Path("/proc/1").exists():
        fix = "Run it as root." if os.geteuid() else "A security policy hides them even from root."
        return f"Cannot see all processes, so use may be higher. {fix}"
    return None
