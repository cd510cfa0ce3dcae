"""Use of /dev/shm over time, as a line of text or as SVG."""

from collections.abc import Sequence
from html import escape

from elyra_shm.advice.evidence import Evidence
from elyra_shm.advice.rule import Advice
from elyra_shm.errors import printable
from elyra_shm.size import CONTAINER_DEFAULT
from elyra_shm.units import format_bytes

_BLOCKS = "▁▂▃▄▅▆▇█"
_WIDTH, _HEIGHT = 760, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 600, 40, 260


def sparkline(curve: Sequence[int], width: int = 48) -> str:
    """Return a curve as at most `width` block characters, of which the peak is the tallest."""
    count, peak = len(curve), max(curve, default=0) or 1
    width = min(width, count)
    columns = (curve[i * count // width : (i + 1) * count // width] for i in range(width))
    return "".join(_BLOCKS[round(7 * max(column) / peak)] for column in columns)


def plot(jobs: Sequence[tuple[str, Evidence, Advice]]) -> str:
    """Return an SVG with a panel for each job, given its name, a run and its advice."""
    panels = "".join(
        f'<g transform="translate(0 {index * _HEIGHT})">{_panel(*job)}</g>\n'
        for index, job in enumerate(jobs)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" '
        f'height="{_HEIGHT * len(jobs)}" font-family="sans-serif" font-size="13">\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{panels}</svg>\n'
    )


def _panel(name: str, run: Evidence, advice: Advice) -> str:
    advised = (advice.size and advice.size.bytes) or 0
    ceiling = max(run.peak, advised, CONTAINER_DEFAULT, *run.curve)

    def y(count: int) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * count / ceiling, 1)

    def level(count: int, colour: str, label: str) -> str:
        line = f'<path d="M{_LEFT} {y(count)}H{_RIGHT}" stroke="{colour}" stroke-dasharray="6 4"/>'
        return line + _text(_RIGHT + 8, y(count) + 4, label, colour=colour)

    step = (_RIGHT - _LEFT) / max(len(run.curve), 1)
    outline = "".join(f"V{y(used)}h{step:.3f}" for used in run.curve)
    peak = "at least " * run.is_lower_bound + format_bytes(run.peak)
    parts = [
        _text(_LEFT, _TOP - 16, f"{name}: /dev/shm in use, peak {peak}"),
        f'<path d="M{_LEFT} {_BOTTOM}{outline}V{_BOTTOM}" fill="#bbdefb" stroke="#1565c0"/>',
        f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="black"/>',
        *(_text(_LEFT - 8, y(n) + 4, format_bytes(n), "end") for n in (0, ceiling // 2, ceiling)),
        _text(_LEFT, _BOTTOM + 20, "0 s"),
        _text(_RIGHT, _BOTTOM + 20, f"{run.seconds:.1f} s", "end"),
        level(CONTAINER_DEFAULT, "#c62828", "64 MiB, the default"),
    ]
    if advised > CONTAINER_DEFAULT:
        parts.append(level(advised, "#2e7d32", f"advice: {format_bytes(advised)}"))
    return "\n".join(parts)


def _text(x: float, y: float, text: str, anchor: str = "start", colour: str = "black") -> str:
    content = escape(printable(text))
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{content}</text>'
