"""The overview's pictures: use over time, and a size against RAM."""

from collections.abc import Sequence

from elyra_shm.server.replies import Bar, Chart, Level
from elyra_shm.size import CONTAINER_DEFAULT, Size, format_exact_unit
from elyra_shm.step import Mount, Step

# A level many times above the peak, as with auto, would flatten the curve.
_HIGHEST_LEVEL = 8
_DIGITS = 3


def chart_of(
    curve: Sequence[int],
    *,
    room: int | None = None,
    room_label: str = "",
    need: Size | None = None,
    is_shortage: bool = False,
) -> Chart:
    """Return a curve of bytes, with a line at the room that the job had and one at its need."""
    peak = max(curve, default=0)
    highest = _HIGHEST_LEVEL * max(peak, CONTAINER_DEFAULT)
    shown_room = _up_to(highest, room)
    shown_need = _up_to(highest, need.bytes if need else None)
    top = max(peak, shown_room, shown_need, 1)
    levels = []
    if shown_room:
        levels.append(Level("room", room_label, shown_room / top))
    if shown_need:
        levels.append(Level("need", "need", shown_need / top))
    return Chart([round(each / top, _DIGITS) for each in curve], levels, is_shortage)


def bar_of(step: Step, mount: Mount | None, *, is_over: bool) -> Bar | None:
    """Return a step's size against its RAM request and limit, or None if it has neither."""
    ram = max(step.ram_request or 0, step.ram_limit or 0)
    if not ram:
        return None
    size = CONTAINER_DEFAULT
    if mount:
        size = mount.size.bytes or ram
    top = max(size, ram)
    return Bar(
        caption=ram_caption(step),
        size=size / top,
        request=step.ram_request / top if step.ram_request else None,
        limit=step.ram_limit / top if step.ram_limit else None,
        is_over=is_over,
    )


def ram_caption(step: Step) -> str:
    """Return a text such as "RAM request 2 GB, limit 4 GB", or nothing if it has neither."""
    amounts = {"request": step.ram_request, "limit": step.ram_limit}
    parts = [f"{name} {format_exact_unit(count)}" for name, count in amounts.items() if count]
    return f"RAM {', '.join(parts)}" if parts else ""


def _up_to(highest: int, amount: int | None) -> int:
    return amount if amount and amount <= highest else 0
