"""The tasks of a run as they were submitted, read from its compiled spec."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from elyra_shm.formats.compiled import FILE_ANNOTATION, memory_amount
from elyra_shm.formats.shapes import Json, mapping, records, scaled, text, texts
from elyra_shm.runs.attempt import Given, Task
from elyra_shm.runs.state import State
from elyra_shm.size import CONTAINER_DEFAULT
from elyra_shm.step import is_shm_path
from elyra_shm.units import GB

#: The keys of the DAGs around a task, from the outermost, and then its own.
TaskPath = tuple[str, ...]

_PIPELINE_ANNOTATION = "elyra/pipeline-source"
_MOST_TASKS = 20_000  # a DAG that is called twice has its tasks twice, at every level


class Submitted:
    """The tasks that run a container, each in the state UNKNOWN."""

    def __init__(self, spec: Json, platform: Json) -> None:
        self.tasks: dict[TaskPath, Task] = {}
        self._paths_by_key: dict[str, list[TaskPath]] = {}
        settings = mapping(platform, "platforms", "kubernetes", "deploymentSpec", "executors")
        for path, task, executor in _leaves(spec):
            container = mapping(spec, "deploymentSpec", "executors", executor, "container")
            self.tasks[path] = _task(path, task, container, mapping(settings, executor))
            self._paths_by_key.setdefault(path[-1], []).append(path)

    def path_of(self, names: Sequence[str]) -> TaskPath | None:
        """Return the task that a backend means by these names, of which the last is its key.

        The names before it are those of its DAGs, among others that Argo's compiler makes up.
        """

        def likeness(path: TaskPath) -> tuple[int, int]:
            return len(set(path) & set(names)), -len(path)

        return max(self._paths_by_key.get(names[-1], []), key=likeness, default=None)

    def with_progress(
        self, progress: Iterable[tuple[TaskPath, tuple[int, ...], Task]], otherwise: State
    ) -> tuple[Task, ...]:
        """Return the tasks as they stand, in the spec's order, and one for each turn of a loop.

        `progress` has a task's path, its turn in each loop around it, and the task as it stands.
        """
        turns: dict[TaskPath, dict[tuple[int, ...], Task]] = {}
        for path, turn, task in progress:
            turns.setdefault(path, {})[turn] = task
        tasks = []
        for path, submitted in self.tasks.items():
            if path not in turns:
                tasks.append(replace(submitted, state=otherwise))
            for turn, task in sorted(turns.get(path, {}).items()):
                suffix = "".join(f"[{index}]" for index in turn)
                tasks.append(replace(task, key=task.key + suffix, label=task.label + suffix))
        return tuple(tasks)


def _leaves(spec: Json) -> Iterator[tuple[TaskPath, Json, str]]:
    """Yield the path, the spec and the executor's label of each task that is no DAG."""
    dags: list[tuple[TaskPath, Json]] = [((), mapping(spec, "root"))]
    count = 0
    while dags and count < _MOST_TASKS:
        outer, component = dags.pop(0)
        for key, task in mapping(component, "dag", "tasks").items():
            count += 1
            path = (*outer, str(key))
            called = mapping(spec, "components", text(task, "componentRef", "name"))
            if "dag" in called:
                dags.append((path, called))
            else:
                yield path, task, text(called, "executorLabel")


def _task(path: TaskPath, task: Json, container: Json, kubernetes: Json) -> Task:
    command = "\n".join(texts(container, "args"))
    annotations = mapping(kubernetes, "podMetadata", "annotations")
    return Task(
        key=".".join(path),
        label=text(task, "taskInfo", "name") or path[-1],
        state=State.UNKNOWN,
        given=_given(mapping(container, "resources"), kubernetes),
        archive=_bootstrapper_option(command, "cos-dependencies-archive"),
        folder=_bootstrapper_option(command, "cos-directory"),
        pipeline_file=text(annotations, _PIPELINE_ANNOTATION),
        node_file=text(annotations, FILE_ANNOTATION),
    )


def _bootstrapper_option(command: str, name: str) -> str:
    """Elyra puts each value between single quotes, and escapes nothing."""
    found = re.search(f"--{name} '(.*?)' --", command)
    return found[1] if found else ""


def _given(resources: Json, kubernetes: Json) -> Given:
    room: int | None = CONTAINER_DEFAULT
    for mount in records(kubernetes, "emptyDirMounts"):
        if is_shm_path(mount.get("mountPath")):
            room = memory_amount(mount.get("sizeLimit"))
    # Older SDKs write a number of GB, and newer ones a quantity too.
    request = memory_amount(resources.get("resourceMemoryRequest"))
    limit = memory_amount(resources.get("resourceMemoryLimit"))
    return Given(
        room,
        ram_request=request or scaled(resources.get("memoryRequest"), GB),
        ram_limit=limit or scaled(resources.get("memoryLimit"), GB),
    )
