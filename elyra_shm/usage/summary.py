"""A step's history on the cluster in words and as JSON, for the command line and the editor."""

import calendar
import contextlib
import time
from pathlib import PurePosixPath

from elyra_shm.advice.evidence import Evidence
from elyra_shm.advice.words import advice_lines
from elyra_shm.errors import printable
from elyra_shm.explain import words
from elyra_shm.formats.shapes import Json
from elyra_shm.settings import SharedMemory
from elyra_shm.units import format_bytes, format_ram, ram_share, shm_share
from elyra_shm.usage.history import History
from elyra_shm.usage.reports import ClusterRun
from elyra_shm.watched import is_wanted

_ENDINGS = {
    "ok": "Last run passed",
    "out-of-shm": "Last run ran out of shared memory",
    "out-of-ram": "Last run ran out of RAM",
    "hung": "Last run hung, probably for lack of shared memory",
    "failed": "Last run failed",
    "running": "A run is under way",
    "lost": "Last run stopped reporting",
}


def to_json(history: History) -> Json:
    """Return the step as in schemas/usage.json."""
    advice, step = history.advice, history.step
    return {
        "name": step.name,
        "id": step.id,
        "state": history.state,
        "certain": history.is_certain,
        "recommended_bytes": advice.size and advice.size.bytes,
        "recommended_ram_bytes": advice.ram,
        "ram_request_bytes": step.ram_request,
        "ram_limit_bytes": step.ram_limit,
        "runs": [
            {
                "run": run.name,
                "started": run.started,
                "outcome": run.evidence.outcome,
                "size_bytes": run.evidence.room,
                "peak_bytes": run.evidence.peak,
                "ram_peak_bytes": run.evidence.ram_peak,
                "hung": run.is_hung,
                "measured": run.evidence.is_measured,
                "no_cap": run.evidence.no_cap,
                "is_current": run.evidence.is_current,
            }
            for run in history.runs
        ],
    }


def shm_use(seen: Evidence) -> str:
    """Return a text such as "1.3 GiB of 2 GiB"."""
    return shm_share(seen.peak, None if seen.no_cap else seen.room) if seen.is_measured else "-"


def ram_use(seen: Evidence) -> str:
    return ram_share(seen.ram_peak, seen.ram_limit) if seen.is_measured else "-"


def headline(history: History) -> str | None:
    """Return one sentence on a step's last run."""
    state, last = history.state, history.last
    if state in words.NOT_RUN:
        return words.NOT_RUN[state]
    if not state or not last:
        return state and f"{_ENDINGS[state]}."
    seen = last.evidence
    said = _ENDINGS[state]
    if state == "out-of-shm" and not history.is_certain:
        said = "Last run probably ran out of shared memory"
    if seen.is_measured and state == "ok":
        said = f"Last run used {shm_use(seen)}"
    elif seen.is_measured:
        said += f", at {ram_use(seen) if state == 'out-of-ram' else shm_use(seen)}"
    if seen.is_current is False:
        is_same_file = last.file in (None, PurePosixPath(history.step.filename).name)
        of = "" if is_same_file else f", of {printable(last.file or '')}"
        said += f" ({ago(last.started)}, before the last change{of})"
    return f"{said}."


def summary(history: History, settings: SharedMemory) -> list[str]:
    """Return sentences on the last run and the advice, or on why there is no report."""
    lines, found = (
        [headline(history), _cause(history.last) if history.last else None],
        history.diagnosis,
    )
    if found and (found.symptom or history.state == "failed") and history.state != "hung":
        is_told = found.certain and found.shortage
        lines += (
            [] if is_told else [words.headline(found), *words.next_steps(found, has_status=True)]
        )
    elif history.state == "failed" and history.last and not history.last.evidence.filled_room:
        lines.append("No shortage was seen. `elyra-shm explain` can look for one in its log.")
    if advice := advice_lines(history.advice, history.step, settings):
        count = len(history.runs)
        basis = f"{count} runs, the last" if count > 1 else "1 run,"
        lines += [*advice, f"This is from {basis} {ago(history.runs[0].started)}."]
    elif (
        not history.skipped
        and history.state in (None, "ok", "running")
        and not any(run.evidence.is_measured for run in history.runs)
    ):
        lines.append(f"No report: {_why_no_report(history, settings)}")
    return [*filter(None, lines), *history.skipped]


def ago(started: str) -> str:
    """Return a text such as "2 hours ago"."""
    with contextlib.suppress(ValueError):
        seconds = time.time() - calendar.timegm(time.strptime(started, "%Y-%m-%dT%H:%M:%SZ"))
        for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
            if (count := int(seconds // length)) > 0:
                return f"{count} {unit}{'s' * (count > 1)} ago"
        return "just now"
    return "at an unknown time"


def _cause(run: ClusterRun) -> str | None:
    seen = run.evidence
    if run.is_hung and run.is_alive:
        return "It stands still, and keeps what it requested: stop it."
    if seen.outcome == "out-of-shm" and seen.asked:
        return f"An allocation of {format_bytes(seen.asked)} was refused."
    if seen.outcome == "lost" and run.ram_was_short:
        return f"Its RAM stood at {ram_use(seen)}, so it was probably killed for lack of RAM."
    if seen.outcome == "lost" and seen.ram_limit:
        return (
            f"The first suspect is its RAM limit of {format_ram(seen.ram_limit)}: a sudden rise "
            "can kill a step before it reports. It may also have been stopped or evicted."
        )
    if seen.outcome == "lost":
        return "It may have been stopped, evicted or killed for lack of RAM: see its pod's status."
    if seen.outcome in ("ok", "failed") and seen.filled_room:
        return "/dev/shm was nearly full, so it may need more."
    return seen.doubts[0] if seen.doubts and seen.is_measured else None


def _why_no_report(history: History, settings: SharedMemory) -> str:
    if not history.step.filename:
        return "it is a custom component, and only scripts and notebooks are watched."
    if settings.watch == "off":
        return "it is not watched, as the site's setting `watch` is off."
    if not is_wanted(history.step, settings):
        return "it is not watched, as it gets no shared memory size."
    return "it may have never run on this runtime while watched, or its report was lost or deleted."
