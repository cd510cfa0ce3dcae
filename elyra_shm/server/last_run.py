"""A node's runs on the cluster, as its "Last run" cell and its card."""

from elyra_shm.runs import words
from elyra_shm.runs.attempt import Attempt, Run
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import FAILURES, SHORTAGES, State
from elyra_shm.runs.verdict import verdict_of
from elyra_shm.server.charts import chart_of
from elyra_shm.server.cures import apply_actions, fit_action
from elyra_shm.server.replies import Card, Chart, LastRun, Line

# The label of any other state says it all.
_SHOWN_WITH_CAUSE = (State.FAILED, State.PENDING)


def last_run_of(run: Row, in_view: Run | None) -> LastRun | None:
    """Return None if no run of the node is known."""
    last = run.history.last
    if not run.verdict or not last:
        return None
    state = run.verdict.state
    label = run.label
    if state == State.OK and run.use:
        label = words.shm_use(run.use)
    details = [run.change]
    if state in _SHOWN_WITH_CAUSE and run.verdict.cause:
        details.append(run.verdict.cause.what)
    actions = apply_actions(run.step, run.apply, run.apply_without_ram)
    if run.fit:
        actions.append(fit_action(run.step, run.fit))
    card = Card(
        heading=f"Last run, {words.ago(last.started)}" if last.started else "Last run",
        lines=_lines(run),
        chart=_chart(run, with_levels=True),
        quoted="\n".join(line.text for line in run.evidence),
        link=_link(in_view) if in_view and in_view.id == last.run else "",
        earlier=[_earlier(each) for each in run.history.attempts if each is not last],
        actions=actions,
    )
    return LastRun(
        state=state.value,
        label=label,
        is_failure=state in FAILURES,
        detail=" · ".join(filter(None, details)),
        tip=run.headline or "",
        curve=_chart(run, with_levels=False),
        card=card,
    )


def _link(run: Run) -> str:
    """Return a run's page, unless its address would make the browser do more than go there."""
    return run.link if run.link.startswith(("http://", "https://")) else ""


def _lines(run: Row) -> list[Line]:
    told = [Line(text) for text in (run.headline, *run.remarks) if text]
    advised = [Line(text, "advice") for text in run.advice_lines]
    noted = [Line(text, "quiet") for text in run.notes]
    return told + advised + noted


def _chart(run: Row, *, with_levels: bool) -> Chart | None:
    use = run.use
    if not use or not any(use.curve):
        return None
    is_shortage = run.state in SHORTAGES
    if not with_levels:
        return chart_of(use.curve, is_shortage=is_shortage)
    return chart_of(
        use.curve,
        room=None if use.no_cap else use.room,
        room_label="that run's size",
        need=run.advice.size,
        is_shortage=is_shortage,
    )


def _earlier(attempt: Attempt) -> str:
    text = f"{words.ago(attempt.started)}: {words.label(verdict_of(attempt), attempt)}"
    if attempt.use:
        text += f", used {words.shm_use(attempt.use)} and {words.ram_use(attempt.use)} of RAM"
    if attempt.is_current is False:
        text += " (before the last change)"
    return text
