"""How each task of a KFP v2 run stands, read from its Argo workflow or from less."""

import base64
import gzip
import json
import re
from dataclasses import dataclass
from typing import Literal

from elyra_shm.formats.compiled import memory_amount
from elyra_shm.formats.shapes import Json, mapping, records, text
from elyra_shm.size import CONTAINER_DEFAULT
from elyra_shm.step import is_shm_path

State = Literal["ok", "failed", "running", "pending", "cached", "not-started"]

_STATES: dict[str, State] = {
    "succeeded": "ok",
    "failed": "failed",
    "error": "failed",
    "running": "running",
    "pending": "pending",
}
_ATTEMPT = re.compile(r"\(\d+\)")
_REFERENCE = re.compile(r"\{\{workflow\.(?:parameters|annotations)\.(.+)\}\}")


@dataclass(frozen=True)
class Task:
    label: str
    #: Its container, as JSON text.
    container: str
    state: State
    #: The pod of its last attempt, and what Argo says of that.
    pod: str = ""
    namespace: str = ""
    message: str = ""
    started: str = ""
    #: The bytes of /dev/shm that it had. None for a mount with no cap, and 0 if that is unknown.
    room: int | None = 0
    ram_limit: int | None = None


def tasks_in_workflow(workflow: Json, has_ended: bool) -> list[Task]:
    """Return the tasks of a run. Each is a driver pod, and then a DAG with its executor pod."""
    stored = mapping(workflow, "metadata", "annotations") | _parameters(mapping(workflow, "spec"))
    nodes: dict[str, list[Json]] = {}
    for node in _nodes(mapping(workflow, "status")):
        path = _ATTEMPT.sub("", text(node, "name")).partition(".root.")[2]
        nodes.setdefault(path.removesuffix(".executor"), []).append(node)
    templates = {text(each, "name"): each for each in records(workflow, "spec", "templates")}
    tasks = []
    for driver in records(templates, "root", "dag", "tasks"):
        given = {name: _resolved(value, stored) for name, value in _parameters(driver).items()}
        if "container" in given:
            key = text(driver, "name").removesuffix("-driver")
            state, pod = state_of(nodes.get(key, []), has_ended)
            driven = state_of(nodes.get(f"{key}-driver", []), has_ended)
            if not pod and driven[0] == "failed":  # as when it cannot make the step's pod
                state, pod = driven
            tasks.append(_task(given, state, workflow, pod))
    return tasks


def state_of(nodes: list[Json], has_ended: bool) -> tuple[State, Json | None]:
    """Return the state of a task, given all of its Argo nodes, and the pod of its last attempt."""
    if any(each.get("phase") == "Skipped" for each in nodes):
        return "cached", None  # its executor's condition is that the driver found no cached result
    pods = [each for each in nodes if each.get("type") == "Pod"]
    pod = max(pods, key=lambda each: (text(each, "startedAt"), text(each, "name")), default=None)
    phases = {text(each, "phase") for each in nodes if each.get("type") != "Pod"}
    state = "ok" if pod and "Succeeded" in phases else _STATES.get(text(pod, "phase").lower())
    if not state or state == "pending":
        return "not-started" if has_ended else "pending", pod
    if state == "failed" and "Running" in phases and not has_ended:  # it will be tried again
        return "running", None
    return "failed" if state == "running" and has_ended else state, pod


def tasks_in_spec(spec: Json, run: Json, has_ended: bool) -> list[Task]:
    """Return the tasks of a run from the v2 routes alone, which name no pod and no error."""
    spec = mapping(spec, "pipeline_spec") or spec
    details = records(run, "run_details", "task_details")
    states = {text(each, "display_name"): text(each, "state").lower() for each in details}
    tasks = []
    for key, task in mapping(spec, "root", "dag", "tasks").items():
        executor = text(spec, "components", text(task, "componentRef", "name"), "executorLabel")
        container = mapping(spec, "deploymentSpec", "executors", executor, "container")
        state = _STATES.get(states.get(key, "")) or ("not-started" if has_ended else "pending")
        tasks.append(Task(text(task, "taskInfo", "name"), json.dumps(container), state))
    return tasks


def _task(given: dict[str, str], state: State, workflow: Json, pod: Json | None) -> Task:
    task, container, kubernetes = (
        json.loads(given.get(name) or "{}") for name in ("task", "container", "kubernetes-config")
    )
    mounts = [m for m in records(kubernetes, "emptyDirMounts") if is_shm_path(m.get("mountPath"))]
    return Task(
        text(task, "taskInfo", "name"),
        given["container"],
        state,
        pod=_pod_name(workflow, pod) if pod else "",
        namespace=text(workflow, "metadata", "namespace"),
        message=text(pod, "message"),
        started=text(pod, "startedAt"),
        room=memory_amount(mounts[0].get("sizeLimit")) if mounts else CONTAINER_DEFAULT,
        ram_limit=memory_amount(text(container, "resources", "resourceMemoryLimit")),
    )


def _nodes(status: Json) -> list[Json]:
    packed = text(status, "compressedNodes")  # as Argo stores those of a large workflow
    nodes = json.loads(gzip.decompress(base64.b64decode(packed))) if packed else status.get("nodes")
    return records(list(mapping(nodes).values()))


def _parameters(owner: Json) -> dict[str, str]:
    return {text(p, "name"): text(p, "value") for p in records(owner, "arguments", "parameters")}


def _resolved(value: str, stored: Json) -> str:
    match = _REFERENCE.fullmatch(value)
    return text(stored, match[1]) if match else value


def _pod_name(workflow: Json, node: Json) -> str:
    """Return what RetrievePodName does, in KFP's backend/src/common/util/workflow.go."""
    if text(workflow, "metadata", "annotations", "workflows.argoproj.io/pod-name-format") == "v1":
        return text(node, "id")
    suffix = text(node, "id").rpartition("-")[2]
    return f"{text(workflow, 'metadata', 'name')}-{text(node, 'templateName')}-{suffix}"
