"""How each task of a run stands, read from its Argo workflow.

A task is a driver pod, and then a DAG whose child `executor` is the step's pod. Each may lie
under a Retry node, whose attempts have `(0)`, `(1)` and so on after their names.
"""

import base64
import json
import re
import zlib
from dataclasses import dataclass, field, replace

from elyra_shm.cluster.spec_tasks import Submitted, TaskPath
from elyra_shm.cluster.v2_run import unstarted_state
from elyra_shm.formats.shapes import Json, dig, mapping, records, text
from elyra_shm.runs.attempt import Run, Task
from elyra_shm.runs.state import State

_POD_STATES = {
    "Pending": State.PENDING,
    "Running": State.RUNNING,
    "Succeeded": State.OK,
    "Failed": State.FAILED,
    "Error": State.FAILED,
}
_ATTEMPT = re.compile(r"\((\d+)\)")
_TURN = re.compile(r"\((\d+):[^)]*\)")
#: What Argo says of the pods that it ends for Terminate, and for its own `argo stop`.
_ENDED_BY_A_STOP = re.compile("exceeded its deadline|exceeded workflow deadline|workflow shutdown")
_LOG_ADDRESS = re.compile(r'"uri\\*":\\*"([^"\\]+/executor-logs)\\*"')
_MOST_NODE_BYTES = 256 * 2**20
_GZIP = zlib.MAX_WBITS | 16


@dataclass
class _Nodes:
    """The Argo nodes of one task."""

    own: list[Json] = field(default_factory=list)
    driver: list[Json] = field(default_factory=list)


def nodes_in(workflow: Json) -> list[Json] | None:
    """Return a workflow's nodes, or None if they cannot be read."""
    status = mapping(workflow, "status")
    if status.get("offloadNodeStatusVersion"):  # Argo keeps them in a database of its own
        return None
    nodes = status.get("nodes")
    if packed := text(status, "compressedNodes"):
        try:
            unpacker = zlib.decompressobj(_GZIP)
            nodes = json.loads(unpacker.decompress(base64.b64decode(packed), _MOST_NODE_BYTES))
        except (ValueError, RecursionError, zlib.error):
            return None
    return records(list(mapping(nodes).values()))


def with_workflow(run: Run, workflow: Json, nodes: list[Json], submitted: Submitted) -> Run:
    """Return a run with its tasks, and with what else only its workflow tells."""
    if run.state is State.FAILED and _was_stopped(workflow):
        run = replace(run, state=State.STOPPED)
    progress = [
        (path, turn, _task(submitted.tasks[path], found, workflow, run))
        for (path, turn), found in _by_task(nodes, submitted).items()
    ]
    has_lost_its_nodes = run.state is State.OK and not progress
    otherwise = State.UNKNOWN if has_lost_its_nodes else unstarted_state(run)
    run = replace(run, tasks=submitted.with_progress(progress, otherwise))

    # Argo's message on a stop, or on a step's failure, only repeats that.
    if run.state is State.STOPPED or any(task.state is State.FAILED for task in run.tasks):
        return run
    message = text(workflow, "status", "message")
    if run.state is State.FAILED:  # as when the driver of the whole pipeline failed
        failed = [node for node in nodes if _is_pod(node) and _state(node) is State.FAILED]
        message = text(failed[-1], "message") if failed else message
    return replace(run, message=message or run.message)


def _was_stopped(workflow: Json) -> bool:
    spec = mapping(workflow, "spec")
    return spec.get("activeDeadlineSeconds") == 0 or bool(spec.get("shutdown"))


def _by_task(
    nodes: list[Json], submitted: Submitted
) -> dict[tuple[TaskPath, tuple[int, ...]], _Nodes]:
    """Group the nodes by their task's path, and by its turn in each loop around it."""
    groups: dict[tuple[TaskPath, tuple[int, ...]], _Nodes] = {}
    for node in nodes:
        name = _ATTEMPT.sub("", text(node, "name")).partition(".root.")[2]
        names = _TURN.sub("", name).split(".")
        template = text(node, "templateName")
        is_driver = template.endswith("-driver") and names[-1].endswith("-driver")
        if is_driver:
            names[-1] = names[-1].removesuffix("-driver")
        elif template.endswith("container-impl") and len(names) > 1:
            names.pop()  # "executor"
        if path := submitted.path_of(names):
            turn = tuple(map(int, _TURN.findall(name)))
            group = groups.setdefault((path, turn), _Nodes())
            (group.driver if is_driver else group.own).append(node)
    return groups


def _task(task: Task, nodes: _Nodes, workflow: Json, run: Run) -> Task:
    if any(_is_skipped_executor(node) for node in nodes.own):
        return replace(task, state=State.CACHED)
    pod = _last_pod(nodes.own)
    if pod:
        return _with_pod(task, pod, nodes.own, workflow, run)

    # A driver that fails, or that waits itself, is why the step has no pod.
    driver = _last_pod(nodes.driver)
    if driver and _state(driver) in (State.FAILED, State.PENDING):
        return _with_pod(task, driver, nodes.driver, workflow, run)
    for node in nodes.own:
        if _state(node) is State.FAILED:  # Argo could not make the pod
            return _with_message(task, State.FAILED, text(node, "message"), run)
    return replace(task, state=unstarted_state(run))


def _with_pod(task: Task, pod: Json, nodes: list[Json], workflow: Json, run: Run) -> Task:
    state = _state(pod)
    retries = [node for node in nodes if node.get("type") == "Retry"]
    is_retried = any(_state(node) is State.RUNNING for node in retries)
    if state is State.FAILED and is_retried and unstarted_state(run) is State.PENDING:
        return replace(task, state=State.PENDING, message="An attempt failed, and Argo will retry.")
    task = replace(
        task,
        pod=_pod_name(workflow, pod),
        started=text(pod, "startedAt"),
        log_address=_log_address(pod),
    )
    return _with_message(task, state, text(pod, "message"), run)


def _with_message(task: Task, state: State, message: str, run: Run) -> Task:
    """Return a task in this state, unless the end of its run means another."""
    is_open = state in (State.PENDING, State.RUNNING)
    if run.state is State.STOPPED and (is_open or _ENDED_BY_A_STOP.search(message)):
        return replace(task, state=State.STOPPED)
    if run.finished and is_open:
        state = State.NOT_STARTED if state is State.PENDING else State.UNKNOWN
    return replace(task, state=state, message=message.strip())


def _state(node: Json) -> State:
    return _POD_STATES.get(text(node, "phase"), State.UNKNOWN)


def _is_pod(node: Json) -> bool:
    return node.get("type") == "Pod"


def _is_skipped_executor(node: Json) -> bool:
    """Its condition is that the driver found no cached result."""
    return node.get("phase") == "Skipped" and text(node, "name").endswith(".executor")


def _last_pod(nodes: list[Json]) -> Json | None:
    return max(filter(_is_pod, nodes), key=_attempts, default=None)


def _attempts(node: Json) -> list[int]:
    """Return which attempt a node is, under each Retry node above it."""
    return [int(number) for number in _ATTEMPT.findall(text(node, "name"))]


def _pod_name(workflow: Json, node: Json) -> str:
    """Name a pod as RetrievePodName does, in KFP's backend/src/common/util/workflow.go."""
    metadata = mapping(workflow, "metadata")
    if dig(metadata, "annotations", "workflows.argoproj.io/pod-name-format") == "v1":
        return text(node, "id")
    suffix = text(node, "id").rpartition("-")[2]
    return f"{text(metadata, 'name')}-{text(node, 'templateName')}-{suffix}"


def _log_address(pod: Json) -> str:
    """Return where the launcher stores this attempt's log, as the driver told it."""
    attempt = _attempts(pod)[-1] if text(pod, "name").endswith(")") else 0
    for parameter in records(pod, "inputs", "parameters"):
        if parameter.get("name") != "pod-spec-patch":
            continue
        # The addresses of its inputs come first, and one of those may be another step's log.
        addresses = _LOG_ADDRESS.findall(text(parameter, "value"))
        if addresses:
            return f"{addresses[-1]}-{attempt}"
    return ""
