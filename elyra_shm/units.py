"""Amounts of memory for people. The watcher takes this file along, so it runs on Python 3.8."""

from __future__ import annotations

MB, GB = 10**6, 10**9
MIB, GIB = 2**20, 2**30


def format_bytes(count: float, *, binary: bool = True) -> str:
    """Format bytes with about three digits and a unit.

    >>> format_bytes(1536 * MIB), format_bytes(999_997_440, binary=False)
    ('1.5 GiB', '1 GB')
    """
    base, units = (1024, "KiB MiB GiB TiB") if binary else (1000, "kB MB GB TB")
    unit = "B"
    for larger in units.split():
        if round(count) >= base:
            count, unit = count / base, larger
    return f"{_three_digits(count)} {unit}"


def format_ram(count: float) -> str:
    """Format bytes of RAM in GB, the unit of Elyra's RAM fields.

    >>> format_ram(988 * MB), format_ram(3_999_997_952)
    ('0.99 GB', '4 GB')
    """
    return f"{_three_digits(round(count / GB, 2 if count >= 10 * MB else 3))} GB"


def shm_share(used: int, room: int | None) -> str:
    """Return a text such as "1.3 GiB of 2 GiB", or "1.3 GiB, no cap" for no room."""
    return (
        f"{format_bytes(used)} of {format_bytes(room)}" if room else f"{format_bytes(used)}, no cap"
    )


def ram_share(used: int, limit: int | None) -> str:
    return f"{format_ram(used)} of {format_ram(limit)}" if limit else format_ram(used)


def _three_digits(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"
