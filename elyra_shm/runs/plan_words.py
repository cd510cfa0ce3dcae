"""A plan in words: a line for each step."""

from datetime import datetime

from elyra_shm.errors import printable
from elyra_shm.runs.plan import Decision, Plan, Reason
from elyra_shm.runs.state import FAILURES, State

#: `{names}` lists a decision's names, and `{0}` and `{1}` are its first and second.
_REASONS = {
    Reason.ASKED: "--from names it",
    Reason.CUSTOM_COMPONENT: "it is a custom component, which KFP's own cache may serve",
    Reason.NEW: "it was not in that run",
    Reason.CHANGED: "{names} changed",
    Reason.PARAMETER_CHANGED: "a parameter that it takes changed",
    Reason.FOLLOWS: "follows {names}",
    Reason.CANNOT_COMPARE: "a change cannot be ruled out, as {0}",
    Reason.LINKS_CHANGED: "its links changed",
    Reason.WRITABLE_VOLUME: "it may have written to its data volume at {names} (see --from)",
    Reason.OUTPUT_MISSING: "its output {0} is missing",
    Reason.OUTPUT_UNLISTED: "its output {0} names no single file, so some may be gone (see --from)",
    Reason.OUTPUT_MODIFIED: "its output {0} was changed after that run",
    Reason.OUTPUT_OVERWRITTEN: "its output {0} was overwritten by {1}",
    Reason.OUTPUT_SHARED: "its output {0} may be overwritten by {1}",
}
_NOT_PASSED = {
    **dict.fromkeys(FAILURES, "it failed"),
    State.STOPPED: "it was stopped",
    State.RUNNING: "it has not ended",
    State.PENDING: "it has not started",
    State.NOT_STARTED: "it did not start",
}
_MOST_NAMES = 3
_UNITS = (("day", 24 * 60 * 60), ("hour", 60 * 60), ("minute", 60))


def plan_lines(plan: Plan, now: datetime) -> list[str]:
    """Return a line for each step: which run it is kept from, or why it runs."""
    names = {key: printable(each.step.name) for key, each in plan.decisions.items()}
    width = max(map(len, names.values()), default=0)
    return [f"{names[key]:{width}}  {decision_text(plan, key, now)}" for key in names]


def decision_text(plan: Plan, node_id: str, now: datetime) -> str:
    """Return a text such as "kept from run 4f2a, 3 hours ago" or "runs: utils.py changed"."""
    decision = plan.decisions[node_id]
    if decision.reason is None:
        return printable(f"kept from run {decision.kept_from}{_age(decision, now)}")
    if decision.reason is Reason.DID_NOT_PASS:
        state = plan.earlier.states.get(node_id, State.UNKNOWN)
        why = _NOT_PASSED.get(state, "the backend does not say that it passed")
    else:
        why = _REASONS[decision.reason].format(*decision.names, names=_listed(decision.names))
    return printable(f"runs: {why}")


def _listed(names: tuple[str, ...]) -> str:
    """Join names as a sentence does.

    >>> _listed(("a",)), _listed(("a", "b", "c")), _listed(("a", "b", "c", "d", "e"))
    ('a', 'a, b and c', 'a, b, c and 2 more')
    """
    shown = list(names[:_MOST_NAMES])
    if len(names) > _MOST_NAMES:
        shown.append(f"{len(names) - _MOST_NAMES} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def _age(decision: Decision, now: datetime) -> str:
    try:
        since = datetime.strptime(decision.kept_since, "%Y-%m-%dT%H:%M:%S%z")
    except ValueError:
        return ""
    seconds = (now - since).total_seconds()
    for unit, length in _UNITS:
        count = int(seconds // length)
        if count >= 1:
            plural = "s" if count > 1 else ""
            return f", {count} {unit}{plural} ago"
    return ", under a minute ago"
