"""What the editor's field shows: its text, and the note under it."""

import json

from elyra_shm.findings import SOURCE_NAMES
from elyra_shm.formats.nodes import is_component_input
from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize, Size, format_exact_unit, spelling
from elyra_shm.step import Step, resolve


def field_text(stored: object) -> str | None:
    """Return text that means what a stored value means, or None if the field shows it rightly.

    The field shows an object's `size` alone, and keeps any `units` beside what is typed.

    >>> field_text({"size": 512, "units": "Mi"}), field_text("1Gi"), field_text({"size": 2})
    ('512Mi', '1Gi', None)
    """
    if stored is None or is_component_input(stored):
        return None
    shown = stored
    if isinstance(stored, dict) and ("size" in stored or stored.keys() <= {"units"}):
        shown = stored.get("size")
        if stored.get("units") in (None, "", "G") and type(shown) in (str, int, float, type(None)):
            return None
    typed = shown if isinstance(shown, str) else json.dumps(shown)
    try:
        size = Size.parse(stored)
    except InvalidSize:
        return typed if shown is stored else json.dumps(stored)
    if size is None:
        return ""
    try:
        return typed if Size.parse(typed) == size else spelling(size)
    except InvalidSize:  # too large as GB
        return spelling(size)


def note(step: Step, settings: SharedMemory) -> str:
    """Say what the step gets, or nothing where a finding says it all."""
    resolution = resolve(step, settings)
    given, mount = resolution.given, resolution.mount
    inherits = given and given.source != "node"
    origin = f", from {SOURCE_NAMES[given.source]}" if given and inherits else ""
    if mount and mount.size.is_auto:
        limit = f" of {format_exact_unit(step.ram_limit)}" if step.ram_limit else ", if any,"
        return f"No size limit at /dev/shm{origin}: the RAM limit{limit} is what stops the step"
    if mount:
        capped = " (the site's maximum)" if given and given.value != mount.size else ""
        return f"{mount.size} at /dev/shm{capped}{origin}"
    if given and given.value != Size("off"):
        return ""
    has = "the container's 64 MiB" if settings.enabled else "what the cluster provides"
    has = has if step.volume_at_shm is None else "its data volume"
    return f"{'Off' if given else 'Not set'}{origin}: /dev/shm is {has}"
