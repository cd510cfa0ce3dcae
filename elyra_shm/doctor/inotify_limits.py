"""The two inotify limits that crash-loop a self-hosted Kubeflow: now, and after a reboot."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from elyra_shm.errors import UserError

# What kubeflow/manifests advises; kind and Charmed Kubeflow advise less.
_ADVISED = {"instances": 2280, "watches": 1255360}
_HEADROOM = 2  # times the most that one user holds
# Of files with one name, systemd reads the first here. /run/sysctl.d does not outlive a reboot.
_FOLDERS = ("etc/sysctl.d", "usr/local/lib/sysctl.d", "usr/lib/sysctl.d", "lib/sysctl.d")

#: Named to be read last, as the last value wins.
FIX_PATH = "/etc/sysctl.d/zz-kubeflow-inotify.conf"


@dataclass(frozen=True)
class Limit:
    """One of the limits, and whether it is enough."""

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
        after_reboot = saved.get(name)
        needed = max(usual, _HEADROOM * most_used[kind])
        limit = Limit(
            name=name,
            value=value,
            after_reboot=after_reboot,
            most_used=most_used[kind],
            advised=max(needed, value, after_reboot or 0),
            high_enough=value >= needed,
            survives_reboot=(after_reboot or 0) >= value,
        )
        limits.append(limit)
    return limits


def fix_file(limits: list[Limit]) -> str:
    """Return the content of a sysctl.d file that sets the advised values."""
    return "".join(f"{limit.name} = {limit.advised}\n" for limit in limits)


def _saved_settings(root: Path) -> dict[str, int]:
    """Return the numbers that a boot sets, by name."""
    files: dict[str, Path] = {}
    for folder in _FOLDERS:
        for path in (root / folder).glob("*.conf"):
            files.setdefault(path.name, path)
    saved = {}
    for _, path in sorted(files.items()):
        with contextlib.suppress(OSError):
            for line in path.read_text(errors="replace").splitlines():
                # A comment's "name" starts with # or ; and so matches nothing.
                name, _, value = line.partition("=")
                if value.strip().isdecimal():
                    saved[name.strip().lstrip("-").replace("/", ".")] = int(value)
    return saved
