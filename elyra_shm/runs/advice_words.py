"""The advice in words, alike for every command, the watcher and the editor."""

from elyra_shm.runs.advice import Advice, whole_gb
from elyra_shm.runs.new_values import (
    PASSES_TO_TRIM_RAM,
    can_have_more_room,
    has_untried_room,
    idle_ram,
    most_room,
    new_values,
    room_of,
)
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT, spelling
from elyra_shm.step import NewValues, Step, mounts_are_off
from elyra_shm.units import format_bytes, format_ram


def advice_lines(advice: Advice, step: Step, settings: SharedMemory) -> list[str]:
    """Return a sentence or two on a step's shared memory, and on its RAM."""
    values = new_values(advice, step, settings)
    lines = (size_line(advice, step, settings, values), ram_line(advice, step, values))
    return [line for line in lines if line]


def shortage_cure(step: Step, settings: SharedMemory) -> str:
    """Say what to do if a step runs out of shared memory with the size that it has."""
    if can_have_more_room(step, settings):
        return "Set its shared memory to auto."
    if step.volume_at_shm is not None:
        return "Remove its data volume at /dev/shm, and set its shared memory to auto."
    if mounts_are_off(step, settings):
        return "Ask your admin for more: this site sizes /dev/shm itself."
    if settings.max_size:
        return (
            f"The site's maximum of {spelling(settings.max_size)} is reached. Ask your admin for "
            "more, or use fewer workers or smaller batches."
        )
    return "Its size sets no cap, so use fewer workers or smaller batches."


def changes_in_words(values: NewValues) -> str:
    """Return what is stored, such as "size to auto, RAM request and limit to 3 GB"."""
    changes = []
    if values.size:
        changes.append(f"size to {values.size}")
    if values.changes_ram:
        changes.append(ram_changes(values))
    return ", ".join(changes)


def ram_changes(values: NewValues) -> str:
    """Return a text such as "RAM request and limit to 3 GB"."""
    if values.memory == values.memory_limit:
        return f"RAM request and limit to {values.memory} GB"
    amounts = {"request": values.memory, "limit": values.memory_limit}
    return "RAM " + " and ".join(f"{name} to {gb} GB" for name, gb in amounts.items() if gb)


def size_line(advice: Advice, step: Step, settings: SharedMemory, values: NewValues) -> str | None:
    """Say what to do about a step's size, and what it needs."""
    needs = (advice.size.bytes or 0) if advice.size else 0
    has = room_of(step, settings)
    if has_untried_room(advice, step, settings):
        had = format_bytes(advice.short_room_here or 0)
        return f"It had only {had} here, so this does not show that its size is too small."
    is_above_maximum = advice.is_measured_here and needs > most_room(settings)
    if advice.ran_out or is_above_maximum:
        cure = shortage_cure(step, settings)
        said = f"Advice: {cure[0].lower()}{cure[1:]}"
        return f"{said} {_need(advice)}" if needs > has else said
    if not advice.size:
        return None
    if values.size:
        said = f"Advice: set its shared memory to {values.size}."
        return f"{said} {_need(advice)}" if advice.at_least else said
    if needs > has:
        return f"With headroom it would take {spelling(advice.size)}."
    if advice.at_least:
        return f"Its shared memory needs no change so far. {_need(advice)}"
    if has == CONTAINER_DEFAULT:
        return "No size is needed: the 64 MiB that a container has anyway will do."
    return f"Its shared memory needs no change. {_need(advice)}"


def ram_line(advice: Advice, step: Step, values: NewValues) -> str | None:
    """Say which RAM fields to raise, or how much of the request lies idle."""
    if values.changes_ram:
        return f"Advice: raise its {ram_changes(values)}."
    idle = idle_ram(advice, step)
    if not idle or advice.is_measured_here:  # the cluster's data may be larger
        return None
    said = (
        f"{format_ram(idle)} of its RAM request of {format_ram(step.ram_request or 0)} lies idle: "
        f"{whole_gb(advice.most_ram)} GB would do."
    )
    if advice.cluster_passes >= PASSES_TO_TRIM_RAM:
        return said
    return (
        f"{said} Fit lowers it after {PASSES_TO_TRIM_RAM} passing cluster runs of this code, "
        f"which has had {advice.cluster_passes}."
    )


def _need(advice: Advice) -> str:
    if not advice.size:
        return ""
    if advice.at_least:
        return f"It needs at least {spelling(advice.size)}, with headroom."
    if advice.size.bytes == CONTAINER_DEFAULT:
        return "The 64 MiB that a container has anyway would do."
    return f"It needs {spelling(advice.size)}, with headroom."
