"""A plan in words: a line for each step."""

from elyra_shm.errors import printable
from elyra_shm.runs.plan import Plan, Reason
from elyra_shm.runs.state import FAILURES, State
from elyra_shm.runs.words import ago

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
    State.OUT_OF_SHM: "it ran out of shared memory",
    State.OUT_OF_RAM: "it ran out of RAM",
    State.STOPPED: "it was stopped",
    State.RUNNING: "it has not ended",
    State.PENDING: "it has not started",
    State.NOT_STARTED: "it did not start",
}
_MOST_NAMES = 3


def plan_lines(plan: Plan) -> list[str]:
    """Return a line for each step: which run it is kept from, or why it runs."""
    names = {key: printable(each.step.name) for key, each in plan.decisions.items()}
    width = max(map(len, names.values()), default=0)
    return [f"{names[key]:{width}}  {decision_text(plan, key)}" for key in names]


def decision_text(plan: Plan, node_id: str) -> str:
    """Return a text such as "kept from run 4f2a, 3 hours ago" or "runs: utils.py changed"."""
    decision = plan.decisions[node_id]
    if decision.reason is None:
        return printable(f"kept from run {decision.kept_from}, {ago(decision.kept_since)}")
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
