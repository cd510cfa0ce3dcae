"""A diagnosis in words and as JSON, for `explain`, `usage` and the editor."""

import re
from collections.abc import Iterator

from elyra_shm.explain.diagnosis import LONGEST_QUOTE, Diagnosis
from elyra_shm.explain.logs import Line
from elyra_shm.explain.symptoms import clues_in
from elyra_shm.formats.shapes import Json

#: What to say of a step that has not run.
NOT_RUN = {
    "cached": "It was taken from KFP's cache, and did not run.",
    "pending": "It has not started yet.",
    "not-started": "It did not start, as an earlier step failed or the run was stopped.",
}
_ASK_THE_POD = (
    "`elyra-shm explain` on its .pipeline, or `kubectl describe pod NAME | elyra-shm explain`, "
    "shows whether it was OOMKilled."
)


def to_json(found: Diagnosis) -> Json:
    return {
        "cause": found.cause,
        "certain": found.certain,
        "needed_bytes": found.needed_bytes,
        "evidence": [{"line": line.number, "text": excerpt(line)} for line in found.evidence],
    }


def headline(found: Diagnosis) -> str:
    """Return the cause in a sentence."""
    outcome = found.watched and found.watched.outcome
    if not (symptom := found.symptom):
        if outcome == "ok":
            return "The step passed, and no lack of memory was seen."
        if found.cause == "other":
            return "The log shows no lack of memory, and ends in another error."
        return "Cannot tell: there is no sign of a lack of memory, and no other cause."
    if found.cause == "other":
        return f"This is not about the size of /dev/shm: {symptom.what}."
    if symptom.may_be_either:
        return f"Probably /dev/shm was full, or else RAM ran out: {symptom.what}."
    if symptom.is_warning and (found.cause == "out-of-shm" or outcome == "failed"):
        return f"{_sentence(symptom.what)} That alone does not fail a step."
    if symptom.certain:
        return _sentence(symptom.what)
    lack = "/dev/shm was too small" if found.cause == "out-of-shm" else "the step ran out of RAM"
    return _sentence(f"{'' if found.certain else 'probably '}{lack}: {symptom.what}")


def next_steps(found: Diagnosis, *, has_status: bool) -> Iterator[str]:
    """Yield what to do that the advice rule does not say. `has_status` is for a pod's status."""
    symptom = found.symptom
    if symptom and symptom.remedy and not (found.certain and found.shortage):
        yield symptom.remedy
    if found.cause == "other" and not symptom:
        yield "Start from that error. Nothing here suggests that more shared memory would help."
    if found.cause == "other" or found.certain or found.shortage:
        return
    if found.watched and found.watched.outcome == "ok":
        return
    if any("nccl" in line.text.lower() for line in found.evidence):
        yield "NCCL says why it failed only with NCCL_DEBUG=WARN in the step's environment."
    if not has_status and found.cause != "out-of-shm":
        yield f"A step that is killed for lack of RAM may log nothing: {_ASK_THE_POD}"
    if found.cause == "out-of-ram":
        yield "If RAM ran out, raise the step's RAM limit and request."
    yield "To rule out /dev/shm, set the step's shared memory to auto and run it again."


def place(line: Line) -> str:
    if not line.number:
        return "pod status"
    return f"cell {line.cell}, line {line.number}" if line.cell else f"line {line.number}"


def excerpt(line: Line) -> str:
    """Return the line, or the part of a long one that is around its first clue."""
    text = line.text
    if len(text) <= LONGEST_QUOTE:
        return text
    clue = re.search("|".join(clues_in(text.lower())), text.lower())
    start = max(0, (clue.start() if clue else 0) - LONGEST_QUOTE // 3)
    end = start + LONGEST_QUOTE
    return "..." * bool(start) + text[start:end] + "..." * (end < len(text))


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
