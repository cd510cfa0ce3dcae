"""A node's row in the overview."""

from enum import IntEnum, auto

from elyra_shm.findings import Finding
from elyra_shm.formats.nodes import Node
from elyra_shm.report import outcome
from elyra_shm.runs.state import FAILURES, State
from elyra_shm.server.charts import bar_of, ram_caption
from elyra_shm.server.field import note
from elyra_shm.server.nodes import Judged
from elyra_shm.server.replies import Line, RamCell, SizeCell
from elyra_shm.settings import SharedMemory
from elyra_shm.size import format_exact_unit
from elyra_shm.step import resolve
from elyra_shm.units import format_ram

_TITLES = {
    "invalid-size": "Not a size",
    "mount-conflict": "A volume is at /dev/shm",
    "above-site-max": "Above the site's maximum",
    "above-memory-limit": "Reaches the RAM limit",
    "above-memory-request": "Above the RAM request",
    "below-runtime-default": "Less than the usual 64 MiB",
    "unit-missing": "No unit, so it means GB",
    "not-applied": "May not be applied",
    "likely-needs-shm": "Probably needs a size",
    "code-not-read": "Code not read",
    "near-memory-limit": "Near the RAM limit",
    "below-last-run": "Less than the last run used",
}
_SOURCES = {"node": "", "pipeline": "pipeline default", "site": "site default"}
_LONG_NAME = 16  # the row may have cut it short


class Urgency(IntEnum):
    """The order of the rows."""

    FAILED = auto()
    ERROR = auto()
    WAITING = auto()
    WARNING = auto()
    HINT = auto()
    NONE = auto()


def urgency_of(node: Judged) -> Urgency:
    verdict = node.run.verdict if node.run else None
    severities = {each.severity for each in node.findings}
    if verdict and verdict.state in FAILURES:
        return Urgency.FAILED
    if "error" in severities:
        return Urgency.ERROR
    if verdict and verdict.state == State.PENDING and verdict.cause:
        return Urgency.WAITING
    if "warning" in severities or node.need:
        return Urgency.WARNING
    return Urgency.HINT if severities else Urgency.NONE


def place_of(node: Node) -> str:
    """Return a text such as "train.py in models", which tells namesakes apart."""
    supernode = f"in {node.supernode}" if node.supernode else ""
    return f"{node.filename} {supernode}".strip()


def size_cell(node: Judged, settings: SharedMemory) -> SizeCell:
    resolution = resolve(node.step, settings)
    mount = resolution.mount
    full = outcome(node.step, settings)
    is_over = any(each.code.startswith("above-") for each in node.findings)
    return SizeCell(
        brief=format_exact_unit(mount.size.bytes) if mount and mount.size.bytes else full,
        full=full,
        source=_SOURCES[resolution.given.source] if resolution.given else "",
        is_mounted=mount is not None,
        bar=bar_of(node.step, mount, is_over=is_over),
    )


def ram_cell(node: Judged) -> RamCell | None:
    """Return the RAM that a node used, requests and leaves idle, as far as that is known."""
    use = node.run.use if node.run else None
    idle = node.run.idle_ram if node.run else 0
    parts = []
    if use and use.ram_peak:
        parts.append(f"{format_ram(use.ram_peak)} used")
    if node.step.ram_request:
        parts.append(f"{format_ram(node.step.ram_request)} requested")
    if not parts:
        return None
    return RamCell(", ".join(parts), f"{format_ram(idle)} idle" if idle else "")


def tag_of(finding: Finding) -> Line:
    is_unused = finding.code == "mount-conflict" and finding.severity != "hint"
    if is_unused:
        return Line("Size unused: volume at /dev/shm", finding.severity)
    return Line(_TITLES.get(finding.code, finding.message), finding.severity)


def details_of(node: Judged, place: str, settings: SharedMemory) -> list[Line]:
    """Return the lines that an unfolded row starts with."""
    step = node.step
    facts = [place, note(step, settings), ram_caption(step)]
    if len(step.name) > _LONG_NAME and not place.startswith(step.name):
        facts.insert(0, step.name)
    findings = [Line(each.message, each.severity) for each in node.findings]
    lines = [Line(" · ".join(filter(None, facts)), "quiet"), *findings]
    if node.run and not node.run.verdict:  # it has no card to say that a report could not be read
        lines += [Line(text, "quiet") for text in node.run.history.notes]
    return lines
