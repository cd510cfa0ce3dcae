"""Argo workflows, as KFP v1 compiles them."""

from typing import Any

from elyra_shm.files.compiled import (
    FILE_ANNOTATION,
    CompiledPipeline,
    CompiledStep,
    memory_amount,
    store,
)
from elyra_shm.files.disk import BadContent
from elyra_shm.files.shapes import Json, mapping, records, scaled, text
from elyra_shm.step import SHM_PATH, Mount, Step, is_shm_path

_DISPLAY_NAME = "pipelines.kubeflow.org/task_display_name"


class ArgoWorkflow(CompiledPipeline):
    def _read_steps(self, documents: list[Any]) -> list[CompiledStep]:
        spec = mapping(documents[0], "spec")
        if len(documents) > 1:
            raise BadContent(
                "it holds more than the workflow. Give the workflow a file of its own."
            )
        templates = records(spec, "templates")
        names = {text(template, "name") for template in templates}
        tasks = [task for template in templates for task in records(template, "dag", "tasks")]
        called = {text(spec, "entrypoint"), *(text(task, "template") for task in tasks)} - {""}
        if not templates or not called <= names:
            raise BadContent("it seems cut short: a template is missing. Export it again.")
        return [pod.read() for pod in _pods(spec)]

    def _mount(self, documents: list[Any], mounts: dict[int, Mount | None]) -> None:
        spec = documents[0]["spec"]
        pods = _pods(spec)
        released = {name for index, mount in mounts.items() for name in pods[index].mount(mount)}
        released -= {text(each, "name") for pod in pods for each in pod.all_mounts()}
        _drop_volumes(spec, released)


class _Pod:
    """A template that runs a container."""

    def __init__(self, template: Json, shared_volumes: dict[str, Json]) -> None:
        self._template = template
        self._container = mapping(template, "container") or mapping(template, "script")
        self._own_volumes = _by_name(template)
        self._volumes = shared_volumes | self._own_volumes
        self._mounts = records(self._container, "volumeMounts")

    def read(self) -> CompiledStep:
        annotations = mapping(self._template, "metadata", "annotations")
        limits = mapping(self._container, "resources", "limits")
        ours = self._shm_mounts()
        volumes = [(text(m, "mountPath"), text(m, "name")) for m in self._mounts if m not in ours]
        step = Step(
            name=text(annotations, _DISPLAY_NAME) or text(self._template, "name"),
            id=text(self._template, "name"),
            filename=text(annotations, FILE_ANNOTATION),
            ram_request=memory_amount(
                mapping(self._container, "resources", "requests").get("memory")
            ),
            ram_limit=memory_amount(limits.get("memory")),
            gpus=sum(scaled(count) or 0 for key, count in limits.items() if "gpu" in str(key)),
            volumes=(*volumes, *(("", name) for name in self._volumes)),
        )
        return CompiledStep(
            step, [mapping(self._volumes, mount["name"], "emptyDir") for mount in ours]
        )

    def mount(self, mount: Mount | None) -> set[str]:
        """Replace what is at /dev/shm, and return the names of the volumes that were."""
        old = self._shm_mounts()
        if mount and len(old) == 1 and self._is_only_shm(old[0]["name"]):
            # In place, so that a sidecar which shares the volume still does.
            self._own_volumes[old[0]["name"]]["emptyDir"] = mount.empty_dir
            return set()
        mounts = [each for each in self._mounts if each not in old]
        if mount:
            mounts.append({"mountPath": SHM_PATH, "name": mount.volume_name})
            volume = {"name": mount.volume_name, "emptyDir": mount.empty_dir}
            self._template["volumes"] = [*records(self._template, "volumes"), volume]
        store(self._container, "volumeMounts", mounts)
        released = {each["name"] for each in old}
        _drop_volumes(self._template, released - {text(m, "name") for m in self.all_mounts()})
        return released

    def all_mounts(self) -> list[Json]:
        helpers = records(self._template, "sidecars") + records(self._template, "initContainers")
        return [m for each in (self._container, *helpers) for m in records(each, "volumeMounts")]

    def _shm_mounts(self) -> list[Json]:
        return [
            mount
            for mount in self._mounts
            if is_shm_path(mount.get("mountPath"))
            and "emptyDir" in mapping(self._volumes, mount.get("name"))
        ]

    def _is_only_shm(self, name: str) -> bool:
        paths = [mount.get("mountPath") for mount in self.all_mounts() if mount.get("name") == name]
        return name in self._own_volumes and all(map(is_shm_path, paths))


def _pods(spec: Json) -> list[_Pod]:
    shared = _by_name(spec)
    templates = records(spec, "templates")
    return [_Pod(t, shared) for t in templates if mapping(t, "container") or mapping(t, "script")]


def _by_name(owner: Json) -> dict[str, Json]:
    return {text(volume, "name"): volume for volume in records(owner, "volumes")}


def _drop_volumes(owner: Json, names: set[str]) -> None:
    if names:
        store(
            owner, "volumes", [v for v in records(owner, "volumes") if text(v, "name") not in names]
        )
