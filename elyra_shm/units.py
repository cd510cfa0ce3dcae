"""Amounts of memory for people. The watcher takes this file along, so it runs on Python 3.8."""

from __future__ import annotations

MB = 10**6
GB = 10**9
MIB = 2**20
GIB = 2**30

_BINARY_UNITS = ("KiB", "MiB", "GiB", "TiB")
_DECIMAL_UNITS = ("kB", "MB", "GB", "TB")


def format_bytes(count: float, *, binary: bool = True) -> str:
    """Format bytes with about three digits and a unit.

    >>> format_bytes(1536 * MIB), format_bytes(999_997_440, binary=False)
    ('1.5 GiB', '1 GB')
    """
    base = 1024 if binary else 1000
    larger_units = _BINARY_UNITS if binary else _DECIMAL_UNITS
    unit = "B"
    for larger in larger_units:
        if round(count) >= base:
            count /= base
            unit = larger
    return f"{_three_digits(count)} {unit}"


def format_ram(count: float) -> str:
    """Format bytes of RAM in GB, the unit of Elyra's RAM fields.

    >>> format_ram(988 * MB), format_ram(3_999_997_952)
    ('0.99 GB', '4 GB')
    """
    decimals = 2 if count >= 10 * MB else 3
    return f"{_three_digits(round(count / GB, decimals))} GB"


def shm_share(used: int, room: int | None) -> str:
    """Return a text such as "1.3 GiB of 2 GiB", or "1.3 GiB, no cap" for no room."""
    if not room:
        return f"{format_bytes(used)}, no cap"
    return f"{format_bytes(used)} of {format_bytes(room)}"


def ram_share(used: int, limit: int | None) -> str:
    """Return a text such as "1.3 GB of 2 GB", or "1.3 GB" for no limit."""
    return f"{format_ram(used)} of {format_ram(limit)}" if limit else format_ram(used)


def _three_digits(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"
