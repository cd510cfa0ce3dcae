"""What is said of all of a pipeline's nodes together: in the toolbar, the header and a dialog."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from elyra_shm.runs.rows import idle_amounts
from elyra_shm.runs.words import plural
from elyra_shm.server.nodes import SEVERITIES, Judged
from elyra_shm.server.own_runs import has_failed
from elyra_shm.server.replies import Line, NamedLine
from elyra_shm.server.wording import listed
from elyra_shm.settings import SharedMemory
from elyra_shm.step import resolve
from elyra_shm.units import format_ram

_TITLE = "Shared memory"


def toolbar_of(nodes: Sequence[Judged], *, run_failed: bool, is_measuring: bool) -> Line:
    """Return the button's label, in the tone of the gravest thing that it says."""
    news = [line for line in _finding_counts(nodes) if line.tone != "hint"]
    if run_failed:
        news.insert(0, Line("last run failed", "error"))
    needy = sum(1 for node in nodes if node.need)
    if needy:
        subject = "1 node needs" if needy == 1 else f"{needy} nodes need"
        news.append(Line(f"{subject} more", "warning"))
    if is_measuring:
        news.append(Line("measuring"))
    if not news:
        return Line(_TITLE)
    return Line(f"{_TITLE}: {', '.join(line.text for line in news)}", news[0].tone)


def summary_of(nodes: Sequence[Judged], settings: SharedMemory) -> str:
    sized = sum(1 for node in nodes if resolve(node.step, settings).mount)
    return f"{plural(len(nodes), 'node')}, {sized} with a size"


def tags_of(nodes: Sequence[Judged]) -> list[Line]:
    runs = [node.run for node in nodes if node.run]
    tags = _finding_counts(nodes)
    if failed := sum(1 for run in runs if has_failed(run)):
        tags.insert(0, Line(f"{failed} failed", "error"))
    if idle := sum(idle_amounts(runs)):
        tags.append(Line(f"{format_ram(idle)} of RAM idle", "hint"))
    return tags


def warnings_of(nodes: Sequence[Judged]) -> list[NamedLine]:
    """Return a line for each warning, with the nodes that have it."""
    names: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        for finding in node.findings:
            if finding.severity == "warning":
                names[finding.message].append(node.step.name)
    return [NamedLine(listed(having), f": {message}") for message, having in names.items()]


def _finding_counts(nodes: Sequence[Judged]) -> list[Line]:
    counts = Counter(finding.severity for node in nodes for finding in node.findings)
    return [Line(plural(counts[each], each), each) for each in SEVERITIES if counts[each]]
