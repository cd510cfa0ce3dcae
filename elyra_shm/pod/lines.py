"""What the watcher says in the step's log. `explain` goes by the code that starts each line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from elyra_shm.pod.outcome import is_full, is_ram_short
from elyra_shm.units import format_bytes, ram_share, shm_share


def warnings(facts: dict[str, Any], cure: str, idle_seconds: float) -> Iterator[tuple[str, str]]:
    """Yield the code and the text of each warning that holds for a running step."""
    still = f"the step has stood still for {idle_seconds:.0f} s"
    if facts["refused_bytes"]:
        refusal = f"/dev/shm refused an allocation of {format_bytes(facts['refused_bytes'])}"
        yield "refused", f"{refusal}, with a peak of {_shm_use(facts)}. {cure}"
        if facts["stood_still"]:
            yield "hung", f"{still} since {refusal}. It has probably hung. {cure}"
    elif is_full(facts["peak_bytes"], facts["size_bytes"]):
        full = f"nearly full: {_shm_use(facts)}."
        yield "nearly-full", f"/dev/shm is {full} If the step fails or hangs, that may be why."
        if facts["stood_still"]:
            yield "idle", f"{still} with /dev/shm {full} It may have hung. {cure}"
    if facts["maybe_refused_bytes"] > facts["refused_bytes"]:
        yield "maybe-refused", _maybe_refused(facts)
    if is_ram_short(facts):
        use = f"RAM is nearly used up: {_ram_use(facts)}, shared memory included."
        yield "low-ram", f"{use} If the step is killed, raise its RAM limit."
    if facts["ended_as_hung"]:
        yield "ending", f"{still}, so it is being ended, as the site's stop_hung_after asks."


def last_line(facts: dict[str, Any], cure: str) -> str:
    """Return the line that sums a run up."""
    outcome = facts["outcome"]
    said = [f"{outcome}: /dev/shm peaked at {_shm_use(facts)}, RAM at {_ram_use(facts)}."]
    if outcome == "out-of-shm":
        return " ".join([*said, *_shortage(facts), cure])
    if outcome == "out-of-ram":
        said.append("The kernel killed a process for lack of memory.")
        if facts["ram_limit_bytes"]:
            said.append("Raise the step's RAM limit; shared memory counts against it.")
        else:
            said.append("Raise the step's RAM request; shared memory counts as RAM.")
    elif outcome == "lost":
        said.append("The step was ended from outside.")
    elif outcome == "failed":
        seen = "." if facts["maybe_refused_bytes"] else ", and no shortage was seen."
        said.append(f"It ended with status {facts['exit_status']}{seen}")
    if facts["maybe_refused_bytes"]:
        said.append(_maybe_refused(facts))
    return " ".join(said)


def _shortage(facts: dict[str, Any]) -> list[str]:
    """Return a sentence for each sign that the step lacked shared memory."""
    signs = []
    if facts["refused_bytes"]:
        signs.append(f"An allocation of {format_bytes(facts['refused_bytes'])} was refused.")
    if facts["ended_as_hung"]:
        signs.append("The step then stood still, and was ended as hung (stop_hung_after).")
    return signs or ["The step failed after /dev/shm had filled up, which is probably why."]


def _maybe_refused(facts: dict[str, Any]) -> str:
    size = format_bytes(facts["maybe_refused_bytes"])
    return f"/dev/shm may have refused an allocation of {size}. A sparse file looks the same."


def _shm_use(facts: dict[str, Any]) -> str:
    room = None if facts.get("no_cap") else facts["size_bytes"]
    return shm_share(facts["peak_bytes"], room)


def _ram_use(facts: dict[str, Any]) -> str:
    return ram_share(facts["ram_peak_bytes"], facts["ram_limit_bytes"])
