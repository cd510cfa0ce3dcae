"""The advice in words, alike for `usage`, `measure`, `explain`, the watcher and the editor."""

from dataclasses import asdict
from typing import Any

from elyra_shm.advice.rule import (
    PASSES_TO_TRIM_RAM,
    Advice,
    idle_ram,
    most_room,
    new_values,
    room_of,
)
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT, spelling
from elyra_shm.step import NewValues, Step, mounts_are_off
from elyra_shm.units import MIB, format_ram

_RUN_AGAIN = "has been raised since that run: save and run again."


def advice_lines(advice: Advice, step: Step, settings: SharedMemory) -> list[str]:
    """Return a sentence or two on the step's shared memory, and on its RAM."""
    values = new_values(advice, step, settings)
    lines = (_size_line(advice, step, settings, values), _ram_line(advice, step, values))
    return [line for line in lines if line]


def shortage_cure(step: Step, settings: SharedMemory) -> str:
    """Say what to do if a step runs out of shared memory with the size that it has."""
    if new_values(Advice(ran_out=True), step, settings).size:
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
    return "Its size sets no cap, so raise its RAM limit, or use fewer workers or smaller batches."


def ram_fields(values: NewValues) -> str:
    """Return a text such as "RAM request and limit to 3 GB"."""
    names = ["request"] * bool(values.memory) + ["limit"] * bool(values.memory_limit)
    return f"RAM {' and '.join(names)} to {values.memory or values.memory_limit} GB"


def offers(advice: Advice, step: Step, settings: SharedMemory) -> dict[str, Any]:
    """Return the advice for the editor: its lines, and what Apply and Fit would store."""
    safer = asdict(new_values(advice, step, settings))
    fitted = asdict(new_values(advice, step, settings, fit=True))
    return {
        "advice_lines": advice_lines(advice, step, settings),
        "apply": safer,
        "fit": {name: None if value == safer[name] else value for name, value in fitted.items()},
    }


def _size_line(advice: Advice, step: Step, settings: SharedMemory, values: NewValues) -> str | None:
    has, last = room_of(step, settings), advice.last
    needs = advice.size and f"{'at least ' * advice.at_least}{spelling(advice.size)}"
    need = f" It needs {needs}, with headroom." if needs else ""
    wanted = (advice.size and advice.size.bytes) or 0
    if wanted == CONTAINER_DEFAULT and not advice.at_least:
        need = " The 64 MiB that a container has anyway would do."
    # The kernel rounds the size up to a page, so the same size never reads as more.
    was_short = last and not last.no_cap and 0 < last.room < min(has, wanted)
    if was_short and not values.size:
        return f"Its shared memory {_RUN_AGAIN}{need}"
    if advice.ran_out or wanted > most_room(settings):
        cure = shortage_cure(step, settings)
        return f"Advice: {cure[0].lower()}{cure[1:]}{need * (wanted > CONTAINER_DEFAULT)}"
    if not needs:
        return None
    if values.size:
        return f"Advice: set its shared memory to {values.size}.{need * advice.at_least}"
    if has == wanted == CONTAINER_DEFAULT and advice.may_trim:
        return "No size is needed: the 64 MiB that a container has anyway will do."
    return f"Its shared memory needs no change{' so far' * advice.at_least}.{need}"


def _ram_line(advice: Advice, step: Step, values: NewValues) -> str | None:
    last = advice.last
    if values.memory or values.memory_limit:
        return f"Advice: raise its {ram_fields(values)}."
    if last and last.outcome == "out-of-ram":
        # The kernel rounds a limit down to a page.
        if last.ram_limit and (step.ram_limit or 0) > last.ram_limit + MIB:
            return f"Its RAM {_RUN_AGAIN}"
        return "Advice: give it more RAM, or use less. Shared memory counts as RAM."
    if not (idle := idle_ram(advice, step)):
        return None
    said = (
        f"{format_ram(idle)} of its RAM request of {format_ram(step.ram_request or 0)} lies idle: "
        f"{advice.ram_gb} GB would do."
    )
    if advice.may_trim and advice.cluster_passes >= PASSES_TO_TRIM_RAM:
        return said
    return (
        f"{said} Fit lowers it after {PASSES_TO_TRIM_RAM} passing cluster runs of this code, "
        f"which has had {advice.cluster_passes}."
    )
