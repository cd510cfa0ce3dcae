"""Who holds inotify instances and watches, read from /proc."""

import contextlib
import ctypes
import os
import platform
import pwd
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

_KCMP_SYSCALL = {"x86_64": 312, "aarch64": 272}.get(platform.machine())
_FIRST_PID_NAMESPACE = 0xEFFFFFFC  # its inode number, which the kernel fixes


@dataclass
class Process:
    pid: int
    name: str
    instances: int = 0
    watches: int = 0


@dataclass
class User:
    uid: int
    name: str
    instances: int = 0
    watches: int = 0
    processes: list[Process] = field(default_factory=list)


def inotify_use() -> tuple[list[User], str | None]:
    """Return users and their processes, the busiest first, and why some may be missing."""
    users: dict[int, User] = {}
    seen: dict[bytes, list[tuple[int, int]]] = {}
    closed = 0
    for pid in sorted(int(path.name) for path in Path("/proc").glob("[0-9]*")):
        try:
            if (process := _read_process(pid, seen)).instances:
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


def _read_process(pid: int, seen: dict[bytes, list[tuple[int, int]]]) -> Process:
    process = Process(pid, Path(f"/proc/{pid}/comm").read_text(errors="replace").strip())
    for descriptor, info in _instances(pid):
        # Descriptors that were duplicated or inherited are one instance, and list the same watches.
        twins = seen.setdefault(info.partition(b"inotify wd:")[2][:200], [])
        if not any(_same_file((pid, descriptor), twin) for twin in twins):
            twins.append((pid, descriptor))
            process.instances += 1
            process.watches += info.count(b"inotify wd:")
    return process


def _instances(pid: int) -> Iterator[tuple[int, bytes]]:
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if str(link.readlink()) == "anon_inode:inotify":
                yield int(link.name), Path(f"/proc/{pid}/fdinfo/{link.name}").read_bytes()


def _same_file(one: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether two descriptors are one file. Where kcmp is not allowed, they count as two."""
    arguments = map(ctypes.c_long, (_KCMP_SYSCALL or 0, one[0], other[0], 0, one[1], other[1]))
    return _KCMP_SYSCALL is not None and bool(ctypes.CDLL(None).syscall(*arguments) == 0)


def _effective_uid(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_bytes().partition(b"\nUid:")[2].split()[1])


def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _blind_spot(closed: int) -> str | None:
    if Path("/proc/self/ns/pid").stat().st_ino != _FIRST_PID_NAMESPACE:
        return "This is a container, which cannot see all processes. Run it on the host, as root."
    if closed or not Path("/proc/1").exists():
        fix = "Run it as root." if os.geteuid() else "A security policy hides them even from root."
        return f"Cannot see all processes, so use may be higher. {fix}"
    return None
