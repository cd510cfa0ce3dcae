"""Use of /dev/shm over time, as a line of text or as SVG."""

import os
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

import click

from elyra_shm.errors import UserError, printable
from elyra_shm.formats.writing import write_atomically
from elyra_shm.runs.attempt import Use
from elyra_shm.size import CONTAINER_DEFAULT, Size
from elyra_shm.units import format_bytes

_BLOCKS = "▁▂▃▄▅▆▇█"

# Of one panel, and the edges of its chart, in pixels.
_WIDTH = 760
_HEIGHT = 300
_LEFT = 80
_RIGHT = 600
_TOP = 40
_BOTTOM = 260
_RED = "#c62828"
_GREEN = "#2e7d32"


class Panel(NamedTuple):
    """One job in a plot."""

    name: str
    use: Use
    #: Whether its peak is only a lower bound.
    at_least: bool
    advised: Size | None


def sparkline(curve: Sequence[int], width: int = 48) -> str:
    """Return a curve as at most `width` block characters, of which the peak is the tallest.

    >>> sparkline([0, 0, 1, 7, 4, 0], width=3)
    '▁█▅'
    """
    width = min(width, len(curve))
    peak = max(curve, default=0) or 1
    blocks = []
    for column in range(width):
        start = column * len(curve) // width
        end = (column + 1) * len(curve) // width
        height = round((len(_BLOCKS) - 1) * max(curve[start:end]) / peak)
        blocks.append(_BLOCKS[height])
    return "".join(blocks)


def check_plot_file(name: str | None) -> None:
    """Refuse a value of --plot that could not be written."""
    if not name:
        return
    has_folder = os.path.isdir(Path(name).parent)  # noqa: PTH112  (is_dir raises on some names)
    if not (name.lower().endswith(".svg") and has_folder):
        raise click.UsageError("--plot takes a file named *.svg, in a folder that exists.")


def write_plot(name: str, panels: Sequence[Panel]) -> bool:
    """Write a plot, and return whether it could. An error is printed, so that the rest goes on."""
    try:
        write_atomically(Path(name), plot(panels).encode())
    except UserError as error:
        click.echo(f"Error: {error}", err=True)
        return False
    return True


def plot(panels: Sequence[Panel]) -> str:
    """Return an SVG with these panels, one below the other."""
    drawn = "".join(
        f'<g transform="translate(0 {index * _HEIGHT})">{_draw(panel)}</g>\n'
        for index, panel in enumerate(panels)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" '
        f'height="{_HEIGHT * len(panels)}" font-family="sans-serif" font-size="13">\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{drawn}</svg>\n'
    )


def _draw(panel: Panel) -> str:
    use = panel.use
    advised = (panel.advised.bytes or 0) if panel.advised else 0
    ceiling = max(use.peak, advised, CONTAINER_DEFAULT, *use.curve)

    def y_of(count: int) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * count / ceiling, 1)

    def level(count: int, colour: str, label: str) -> str:
        y = y_of(count)
        line = f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="{colour}" stroke-dasharray="6 4"/>'
        return line + _text(_RIGHT + 8, y + 4, label, colour=colour)

    slot_width = (_RIGHT - _LEFT) / max(len(use.curve), 1)
    outline = "".join(f"V{y_of(used)}h{slot_width:.3f}" for used in use.curve)
    bound = "at least " if panel.at_least else ""
    ticks = (0, ceiling // 2, ceiling)
    parts = [
        _text(
            _LEFT, _TOP - 16, f"{panel.name}: /dev/shm in use, peak {bound}{format_bytes(use.peak)}"
        ),
        f'<path d="M{_LEFT} {_BOTTOM}{outline}V{_BOTTOM}" fill="#bbdefb" stroke="#1565c0"/>',
        f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="black"/>',
        *(_text(_LEFT - 8, y_of(tick) + 4, format_bytes(tick), "end") for tick in ticks),
        _text(_LEFT, _BOTTOM + 20, "0 s"),
        _text(_RIGHT, _BOTTOM + 20, f"{use.seconds:.1f} s", "end"),
        level(CONTAINER_DEFAULT, _RED, "64 MiB, the default"),
    ]
    if advised > CONTAINER_DEFAULT:
        parts.append(level(advised, _GREEN, f"advice: {format_bytes(advised)}"))
    return "\n".join(parts)


def _text(x: float, y: float, text: str, anchor: str = "start", colour: str = "black") -> str:
    content = escape(printable(text))
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{content}</text>'
