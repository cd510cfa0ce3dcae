"""The steps that will probably fail as they are, and the buttons that change a step's values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from elyra_shm.findings import uses_of
from elyra_shm.runs.rows import Row
from elyra_shm.runs.words import STATES
from elyra_shm.server.replies import Action, NamedLine, Offer
from elyra_shm.server.wording import described, listed
from elyra_shm.step import NewValues, Step


@dataclass(frozen=True)
class Need:
    step: Step
    #: The rest of a sentence that starts with the step's name.
    reason: str
    cure: NewValues


def need_of_hint(step: Step) -> Need:
    activity = step.scan().activity or f"uses {uses_of(step)}"
    reason = f"{activity}, which usually crashes or hangs without more shared memory"
    return Need(step, reason, NewValues("auto"))


def need_of_run(run: Row) -> Need | None:
    if not run.needs_cure or not run.verdict:
        return None
    reason = f"{STATES[run.verdict.state].clause} in its last run"
    return Need(run.step, reason if run.verdict.certain else f"probably {reason}", run.apply)


def cure_of(needs: Sequence[Need]) -> Action:
    """Return one button for all these cures."""
    cures = [need.cure for need in needs]
    size = next((cure.size for cure in cures if cure.size), None)
    if _are_alike(needs) and size:
        label = f"Set shared memory to {described(cures[0])}"
    elif _are_alike(needs):
        label = f"Set {described(cures[0])}"
    elif size:
        label = f"Set {size}, and raise RAM"
    else:
        label = "Raise RAM"
    return Action(label, {need.step.id: need.cure for need in needs})


def offer_of(needs: Sequence[Need]) -> Offer | None:
    if not needs:
        return None
    names: dict[str, list[str]] = defaultdict(list)
    is_one_cure = _are_alike(needs)
    for need in needs:
        gets = "" if is_one_cure else f" It gets {described(need.cure)}."
        names[f" {need.reason}.{gets}"].append(need.step.name)
    lines = [NamedLine(_subject(having), text) for text, having in names.items()]
    return Offer(lines, cure_of(needs))


def apply_actions(step: Step, values: NewValues, without_ram: NewValues) -> list[Action]:
    """Return Apply for the size alone, and with RAM. A label says all that its button stores."""
    actions: list[Action] = []
    for each in dict.fromkeys([without_ram, values]):
        if each:
            label = f"Apply {described(each)}"
            actions.append(Action(label, {step.id: each}, "plain" if actions else "primary"))
    return actions


def fit_action(step: Step, values: NewValues) -> Action:
    return Action(f"Fit to {described(values)}", {step.id: values}, "quiet")


def _subject(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"Each of {listed(names)}"


def _are_alike(needs: Sequence[Need]) -> bool:
    return all(need.cure == needs[0].cure for need in needs)
