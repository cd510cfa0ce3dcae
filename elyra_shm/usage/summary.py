"""A step's history on the cluster in words, for the command line and the editor."""

from elyra_shm.advice.rule import size_to_store
from elyra_shm.advice.store import ram_warning
from elyra_shm.settings import SharedMemory
from elyra_shm.size import spelling
from elyra_shm.step import resolve
from elyra_shm.units import MIB, format_bytes
from elyra_shm.usage.delivery import is_watched
from elyra_shm.usage.history import History
from elyra_shm.usage.reports import ClusterRun


def shm_use(run: ClusterRun) -> str:
    """Return a text such as "1.3 GiB of 2 GiB"."""
    return _share(run.evidence.peak, run.evidence.room)


def ram_use(run: ClusterRun) -> str:
    return _share(run.evidence.ram_peak, run.evidence.ram_limit)


def headline(run: ClusterRun) -> str:
    """Return one sentence on a step's last run."""
    return {
        "ok": f"Last run used {shm_use(run)}.",
        "out-of-shm": f"Last run ran out of shared memory, after using {shm_use(run)}.",
        "out-of-ram": f"Last run ran out of RAM, at {ram_use(run)}.",
        "failed": f"Last run failed, after using {shm_use(run)}.",
        "running": f"The run under way has used {shm_use(run)}.",
        "lost": f"Last run stopped reporting, after using {shm_use(run)}.",
    }[run.evidence.outcome]


def summary(history: History, settings: SharedMemory) -> list[str]:
    """Return sentences on the last run and the advice, or on why there is no report."""
    if not history.runs:
        return [*history.skipped] or [f"No report: {_why_no_report(history, settings)}"]
    last = history.runs[0]
    lines = [headline(last), _cause(last), _size_advice(history, settings)]
    if warning := ram_warning(history.advice, history.step):
        peak = max(run.evidence.ram_peak for run in history.runs)
        lines.append(f"RAM peaked at {format_bytes(peak, binary=False)}. {warning}")
    return [*filter(None, lines), *history.skipped]


def _cause(run: ClusterRun) -> str | None:
    seen = run.evidence
    if run.stood_still and run.is_alive:
        return "It stands still, and has probably hung for lack of shared memory: stop it."
    if seen.outcome == "out-of-shm" and seen.asked:
        return f"An allocation of {format_bytes(seen.asked)} was refused."
    if seen.outcome == "out-of-ram":
        return "The kernel killed a process for lack of memory. Shared memory counts as RAM."
    if seen.outcome == "lost" and run.ram_was_short:
        return f"Its RAM stood at {ram_use(run)}, so it was probably killed for lack of RAM."
    if seen.outcome == "lost":
        return "It may have been stopped, evicted or killed for lack of RAM: see its pod's status."
    if seen.outcome in ("ok", "failed") and seen.filled_room:
        return "/dev/shm was nearly full, so it may need more."
    if seen.outcome == "failed":
        return "No shortage was seen. `elyra-shm explain` can look for one in its log."
    return None


def _size_advice(history: History, settings: SharedMemory) -> str:
    advice = history.advice
    if not advice.size:
        return "No size can be advised from these runs."
    if size := size_to_store(advice, history.step, settings):
        return f"Advice: set its shared memory to {spelling(size)}."
    needs = f"at least {spelling(advice.size)}" if advice.at_least else spelling(advice.size)
    return f"Advice: keep its size. It needs {needs}, with headroom."


def _why_no_report(history: History, settings: SharedMemory) -> str:
    if history.is_custom:
        return "it is a custom component, and only scripts and notebooks are watched."
    if settings.watch == "off":
        return "it is not watched, as the site's setting `watch` is off."
    if not is_watched(resolve(history.step, settings).mount, settings):
        return "it is not watched, as it gets no shared memory size. Give it one, such as auto."
    return "it may have never run on this runtime while watched, or its report was lost or deleted."


def _share(used: int, most: int | None) -> str:
    # The kernel rounds a limit such as 4 GB to whole pages, and it is to read as it was typed.
    limit = f" of {format_bytes(most, binary=most % MIB == 0)}" if most else ""
    return format_bytes(used) + limit
