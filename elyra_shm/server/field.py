"""What the editor's field shows: its text, and the note under it."""

import json

from elyra_shm.findings import SOURCE_NAMES, lacks_ram_limit
from elyra_shm.formats.nodes import is_component_input
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import State
from elyra_shm.server.nodes import Judged
from elyra_shm.server.replies import Field, Line
from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize, Size, format_exact_unit, spelling
from elyra_shm.step import Step, resolve

# What the input can show, and the units that a number in it stands for.
_SHOWN_TYPES = (str, int, float, type(None))
_IMPLIED_UNITS = (None, "", "G")


def field_of(node: Judged, stored: object, settings: SharedMemory) -> Field:
    texts = [note(node.step, settings), _on_last_run(node.run)]
    errors = [each.message for each in node.findings if each.severity == "error"]
    return Field(
        note=[Line(text, "quiet") for text in texts if text],
        findings=[Line(each.message, each.severity) for each in node.findings],
        error=errors[0] if errors else None,
        new_text=field_text(stored),
    )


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
        if stored.get("units") in _IMPLIED_UNITS and type(shown) in _SHOWN_TYPES:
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
    given = resolution.given
    mount = resolution.mount
    origin = ""
    if given and given.source != "node":
        origin = f", from {SOURCE_NAMES[given.source]}"
    if mount and mount.size.is_auto:
        return f"No size limit at /dev/shm{origin}: {_what_stops_auto(step, settings)}"
    if mount:
        is_capped = given and given.value != mount.size
        cap = " (the site's maximum)" if is_capped else ""
        return f"{mount.size} at /dev/shm{cap}{origin}"
    if given and given.value != Size("off"):
        return ""
    setting = "Off" if given else "Not set"
    return f"{setting}{origin}: /dev/shm is {_without_mount(step, settings)}"


def _what_stops_auto(step: Step, settings: SharedMemory) -> str:
    if step.ram_limit:
        return f"the RAM limit of {format_exact_unit(step.ram_limit)} is what stops the step"
    # The pipeline's default, and a custom component, have no RAM field to go by.
    if step.filename and lacks_ram_limit(step, settings):
        return "with no RAM limit, the step can use all the memory of its machine"
    return "the RAM limit, if any, is what stops the step"


def _without_mount(step: Step, settings: SharedMemory) -> str:
    if step.volume_at_shm is not None:
        return "its data volume"
    return "the container's 64 MiB" if settings.enabled else "what the cluster provides"


def _on_last_run(run: Row | None) -> str:
    if not run or not run.headline:
        return ""
    if run.state == State.OK and run.use:
        return run.headline
    return f"Last run: {run.headline[0].lower()}{run.headline[1:]}"
