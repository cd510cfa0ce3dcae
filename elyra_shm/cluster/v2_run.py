"""How a run and its tasks stand, from the v2 routes alone. They tell less than Argo's workflow."""

import re
from collections.abc import Iterator
from dataclasses import replace

from elyra_shm.cluster.spec_tasks import Submitted, TaskPath
from elyra_shm.formats.shapes import Json, dig, records, text
from elyra_shm.runs.attempt import Run, Task
from elyra_shm.runs.state import State

_RUN_STATES = {
    "PENDING": State.PENDING,
    "RUNNING": State.RUNNING,
    "PAUSED": State.RUNNING,
    "SUCCEEDED": State.OK,
    "FAILED": State.FAILED,
    "CANCELING": State.STOPPED,
    "CANCELED": State.STOPPED,
}
_ENDED = ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED")
_TASK_STATES = {
    "PENDING": State.PENDING,
    "RUNNING": State.RUNNING,
    "SUCCEEDED": State.OK,
    "FAILED": State.FAILED,
    "CACHED": State.CACHED,
    "SKIPPED": State.NOT_STARTED,
    "CANCELED": State.STOPPED,
}
#: Where several details have one name, as in a loop, the first of these that any of them has.
_TELLING_ORDER = ("FAILED", "RUNNING", "PENDING", "SUCCEEDED")
_FRACTION_OF_A_SECOND = re.compile(r"\.\d+")


def run_of(reply: Json, link: str) -> Run:
    """Return a run without its tasks."""
    kfp_state = text(reply, "state") or "PENDING"  # a new run has none for a moment
    state = _RUN_STATES.get(kfp_state, State.UNKNOWN)
    if state is State.FAILED and stop_time(reply):
        state = State.STOPPED
    created = _time(reply, "created_at")
    finished = ""
    if kfp_state in _ENDED:
        finished = max(_time(reply, "finished_at"), created)  # it is in 1970 until it is set
    return Run(
        id=text(reply, "run_id"),
        kfp_state=kfp_state,
        state=state,
        created=created,
        finished=finished,
        message=text(reply, "error", "message"),
        link=link,
    )


def stop_time(reply: Json) -> str:
    """Return when someone terminated a run, or "". A Retry since then makes that void."""
    history = records(reply, "state_history")
    stopped = ""
    has_ended = False
    for entry in history:
        state = text(entry, "state")
        if has_ended and state not in _ENDED:
            stopped = ""
        if state == "CANCELING":
            stopped = stopped or _time(entry, "update_time")
        has_ended = state in _ENDED
    return stopped


def has_tasks(reply: Json) -> bool:
    """Whether it is the reply of a backend without ML Metadata, which lists `tasks`."""
    return bool(records(reply, "tasks"))


def tasks_in_reply(reply: Json, run: Run, submitted: Submitted) -> tuple[Task, ...]:
    read = _from_tasks if has_tasks(reply) else _from_details
    stopped = stop_time(reply)
    progress = []
    for path, turn, task, ended in read(reply, submitted):
        progress.append((path, turn, _beside_run(task, ended, run, stopped)))
    if progress:
        return submitted.with_progress(progress, unstarted_state(run))
    # With no word of any task, only a run that has not ended can be said not to have begun.
    return submitted.with_progress([], State.UNKNOWN if run.finished else State.PENDING)


def unstarted_state(run: Run) -> State:
    """Return the state of a task that has not begun."""
    is_over = run.finished or run.state is State.STOPPED
    return State.NOT_STARTED if is_over else State.PENDING


def _beside_run(task: Task, ended: str, run: Run, stopped: str) -> Task:
    """Return a task, with what the end of its run means for it."""
    is_open = task.state in (State.PENDING, State.RUNNING)
    was_ended_by_stop = task.state is State.FAILED and ended >= stopped
    if run.state is State.STOPPED and (is_open or was_ended_by_stop):
        return replace(task, state=State.STOPPED, message="")
    if run.finished and is_open:
        return replace(task, state=State.UNKNOWN)
    return task


#: A task's path, its turn in each loop, the task as it stands, and when it ended.
_Found = Iterator[tuple[TaskPath, tuple[int, ...], Task, str]]


def _from_tasks(reply: Json, submitted: Submitted) -> _Found:
    by_id = {text(each, "task_id"): each for each in records(reply, "tasks")}
    for each in records(reply, "tasks"):
        path = submitted.path_of([*text(each, "scope_path").split("."), text(each, "name")])
        if not path:
            continue
        pods = [text(pod, "name") for pod in records(each, "pods") if pod.get("type") != "DRIVER"]
        task = replace(
            submitted.tasks[path],
            state=_TASK_STATES.get(text(each, "state"), State.UNKNOWN),
            message=text(each, "status_metadata", "message"),
            pod=pods[-1] if pods else "",
            started=_time(each, "create_time"),
            log_address=_log_address(each),
        )
        yield path, _turn(each, by_id), task, _time(each, "end_time")


def _turn(task: Json, by_id: dict[str, Json]) -> tuple[int, ...]:
    """Return a task's turn in each loop around it, from the outermost."""
    turn: list[int] = []
    for _ in by_id:  # at most that many parents, whatever the reply says
        index = str(dig(task, "type_attributes", "iteration_index"))
        if index.isdecimal():
            turn.insert(0, int(index))
        if not text(task, "parent_task_id"):
            break
        task = by_id.get(text(task, "parent_task_id"), {})
    return tuple(turn)


def _log_address(task: Json) -> str:
    for output in records(task, "outputs", "artifacts"):
        artifacts = records(output, "artifacts")
        if artifacts and output.get("artifact_key") == "executor-logs":
            return text(artifacts[-1], "uri")
    return ""


def _from_details(reply: Json, submitted: Submitted) -> _Found:
    """These are Argo's nodes, with only their own names: no DAG, no pod and no message."""
    by_name: dict[str, list[Json]] = {}
    for each in records(reply, "run_details", "task_details"):
        if text(each, "state"):  # an omitted one has none
            by_name.setdefault(text(each, "display_name"), []).append(each)
    for path, task in submitted.tasks.items():
        drivers = by_name.get(f"{path[-1]}-driver", [])
        details = by_name.get(path[-1]) or [each for each in drivers if each["state"] == "FAILED"]
        if details:
            detail = min(details, key=_telling_rank)
            state = _TASK_STATES.get(detail["state"], State.UNKNOWN)
            started = _time(detail, "start_time")
            yield path, (), replace(task, state=state, started=started), _time(detail, "end_time")


def _telling_rank(detail: Json) -> int:
    state = detail["state"]
    return _TELLING_ORDER.index(state) if state in _TELLING_ORDER else len(_TELLING_ORDER)


def _time(owner: Json, name: str) -> str:
    return _FRACTION_OF_A_SECOND.sub("", text(owner, name))
