"""The two inotify limits that crash-loop a self-hosted Kubeflow: now, and after a reboot."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from elyra_shm.errors import UserError

# What kubeflow/manifests advises; kind and Charmed Kubeflow advise less.
_ADVISED = {"instances": 2280, "watches": 1255360}
# Of files with one name, systemd reads the first here. /run/sysctl.d does not outlive a reboot.
_FOLDERS = ("etc/sysctl.d", "usr/local/lib/sysctl.d", "usr/lib/sysctl.d", "lib/sysctl.d")

#: Named to be read last, as the last value wins.
FIX_PATH = "/etc/sysctl.d/zz-kubeflow-inotify.conf"


@dataclass(frozen=True)
class Limit:
    name: str
    value: int
    #: None where no file sets it, and the kernel's default comes back.
    after_reboot: int | None
    most_used: int
    #: Never below what is in force now or after a reboot.
    advised: int
    high_enough: bool
    survives_reboot: bool


def read_limits(most_used: dict[str, int], root: Path = Path("/")) -> list[Limit]:
    """Read both limits. `most_used` has the most instances and watches that one user holds."""
    saved = _saved_settings(root)
    limits = []
    for kind, usual in _ADVISED.items():
        name = f"fs.inotify.max_user_{kind}"
        try:
            value = int((root / "proc/sys" / name.replace(".", "/")).read_text())
        except OSError as error:
            raise UserError(
                f"Cannot read {name}: {error.strerror}. Run this on the host."
            ) from None
        later, used = saved.get(name), most_used[kind]
        needed = max(usual, 2 * used)
        advised = max(needed, value, later or 0)
        limits.append(
            Limit(name, value, later, used, advised, value >= needed, (later or 0) >= value)
        )
    return limits


def fix_file(limits: list[Limit]) -> str:
    return "".join(f"{limit.name} = {limit.advised}\n" for limit in limits)


def _saved_settings(root: Path) -> dict[str, int]:
    files = {p.name: p for folder in reversed(_FOLDERS) for p in (root / folder).glob("*.conf")}
    saved = {}
    for _, path in sorted(files.items()):
        with contextlib.suppress(OSError):
            for line in path.read_text(errors="replace").splitlines():
                name, _, value = (part.strip() for part in line.partition("="))
                if value.isdecimal():  # a comment's "name" starts with # or ; and matches nothing
                    saved[name.lstrip("-").replace("/", ".")] = int(value)
    return saved
