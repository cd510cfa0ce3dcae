"""Use over time, as SVG."""

from collections.abc import Sequence
from html import escape

from elyra_shm.errors import printable
from elyra_shm.need.local.measurer import Measurement
from elyra_shm.size import CONTAINER_DEFAULT, format_bytes

_WIDTH, _HEIGHT = 760, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 600, 40, 260


def plot(results: Sequence[Measurement]) -> str:
    """A panel for each job."""
    panels = "".join(
        f'<g transform="translate(0 {index * _HEIGHT})">{_panel(result)}</g>\n'
        for index, result in enumerate(results)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" '
        f'height="{_HEIGHT * len(results)}" font-family="sans-serif" font-size="13">\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{panels}</svg>\n'
    )


def _panel(result: Measurement) -> str:
    run = result.basis.run
    advice = (result.advice and result.advice.bytes) or 0
    ceiling = max(run.curve.peak, advice, CONTAINER_DEFAULT)

    def y(count: int) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * count / ceiling, 1)

    def level(count: int, colour: str, label: str) -> str:
        line = f'<path d="M{_LEFT} {y(count)}H{_RIGHT}" stroke="{colour}" stroke-dasharray="6 4"/>'
        return line + _text(_RIGHT + 8, y(count) + 4, label, colour=colour)

    step = (_RIGHT - _LEFT) / max(len(run.curve.points), 1)
    outline = "".join(f"V{y(used)}h{step:.3f}" for used in run.curve.points)
    peak = "at least " * result.at_least + format_bytes(run.curve.peak)
    parts = [
        _text(_LEFT, _TOP - 16, f"{result.name}: /dev/shm in use, peak {peak}"),
        f'<path d="M{_LEFT} {_BOTTOM}{outline}V{_BOTTOM}" fill="#bbdefb" stroke="#1565c0"/>',
        f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="black"/>',
        *(_text(_LEFT - 8, y(n) + 4, format_bytes(n), "end") for n in (0, ceiling // 2, ceiling)),
        _text(_LEFT, _BOTTOM + 20, "0 s"),
        _text(_RIGHT, _BOTTOM + 20, f"{run.seconds:.1f} s", "end"),
        level(CONTAINER_DEFAULT, "#c62828", "64 MiB, the default"),
    ]
    if advice > CONTAINER_DEFAULT:
        parts.append(level(advice, "#2e7d32", f"advice: {format_bytes(advice)}"))
    return "\n".join(parts)


def _text(x: float, y: float, text: str, anchor: str = "start", colour: str = "black") -> str:
    content = escape(printable(text))
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{content}</text>'
