"""Pipelines compiled by KFP v2: a pipeline spec, and perhaps a platform spec.

They are two YAML documents or, in the Kubernetes manifest format, parts of a PipelineVersion.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from elyra_shm.errors import BadContent, Unsupported, printable, quote
from elyra_shm.formats.compiled import (
    FILE_ANNOTATION,
    CompiledPipeline,
    CompiledStep,
    command_of,
    share_shm,
    store,
    unshare_shm,
    with_ram,
)
from elyra_shm.formats.shapes import Json, dig, mapping, records, scaled, text
from elyra_shm.formats.yaml_edit import unshared
from elyra_shm.step import SHM_PATH, Mount, Step, free_name, is_shm_path
from elyra_shm.units import GB

_EXECUTORS = ("deploymentSpec", "executors")
_PLATFORM_EXECUTORS = ("platforms", "kubernetes", *_EXECUTORS)
# The lists in which an executor's Kubernetes settings may mount something other than an emptyDir.
_DATA_VOLUMES = ("pvcMount", "genericEphemeralVolume", "secretAsVolume", "configMapAsVolume")
# A parameter's value may be any object, such as the pod of a job that the step launches.
_USERS_DATA = ("inputs", "inputDefinitions", "outputs", "importer", "runtimeValue")
# Protobuf takes these spellings too, so KFP may well read such a mount. We do not.
_SNAKE_CASE = frozenset(("deployment_spec", "pvc_mount", "init_containers", "volume_mounts"))
_UNREAD_FIELD = (
    "KFP does not read this step's enabledSharedMemory. Remove it, and set the size with "
    "`elyra-shm set`."
)


class _Leaf(NamedTuple):
    """A task that runs a container."""

    id: str
    task: Json
    executor: str


class KfpPipeline(CompiledPipeline):
    @property
    def spec(self) -> Json:
        return self._parts(self._documents)[0]

    def steps_by_executor(self) -> dict[str, Step]:
        leaves = _leaves(self.spec)
        return {leaf.executor: step for leaf, step in zip(leaves, self.steps, strict=True)}

    def _read_steps(self, documents: list[Any]) -> list[CompiledStep]:
        spec, platform = self._parts(documents)
        if not mapping(spec, "root", "dag") or "schemaVersion" not in spec:
            raise BadContent("it seems cut short: it lacks root or schemaVersion. Export it again.")
        if not self._version(documents):  # any objects may stand beside a PipelineVersion
            _check_layout(documents, self._position)
        settings = mapping(platform, *_PLATFORM_EXECUTORS)
        leaves = _leaves(spec)
        for label in settings:
            if records(settings, label, "emptyDirMounts") and not mapping(spec, *_EXECUTORS, label):
                raise BadContent(
                    f"it has a mount for {quote(label)}, which no step would get. Use a name from "
                    "the pipeline's deploymentSpec.executors."
                )
        steps = [
            read_step(
                text(leaf.task, "taskInfo", "name") or leaf.id,
                leaf.id,
                mapping(spec, *_EXECUTORS, leaf.executor, "container"),
                mapping(settings, leaf.executor),
            )
            for leaf in leaves
        ]
        # The file's other objects, such as a Deployment, may have mounts of their own.
        ours = [d for i, d in enumerate(documents) if i == self._position or not dig(d, "kind")]
        _refuse_stray_mounts(ours, [mapping(settings, leaf.executor) for leaf in leaves])
        return steps

    def _mount(self, documents: list[Any], mounts: dict[int, Mount | None]) -> None:
        spec, platform = self._parts(documents)
        settings = dict(mapping(platform, *_PLATFORM_EXECUTORS))
        leaves = _leaves(spec)
        users = Counter(leaf.executor for leaf in leaves)
        resized = Counter((leaves[index].executor, mount) for index, mount in mounts.items())
        for index, mount in mounts.items():
            label = leaves[index].executor
            changed = with_mount(mapping(settings, label), mount)
            if changed == mapping(settings, label):
                continue
            if resized[label, mount] < users[label]:
                label = _own_executor(spec, leaves[index])
            store(settings, label, changed)
        if settings != mapping(platform, *_PLATFORM_EXECUTORS):
            _store_under(platform, _PLATFORM_EXECUTORS, settings)
            if version := self._version(documents):
                version["platformSpec"] = platform
                if not platform:
                    del version["platformSpec"]
            else:
                documents[:] = [each for each in [*documents, platform][:2] if each]

    def _version(self, documents: list[Any]) -> Json:
        """Return the PipelineVersion's spec, which is empty in the plain format."""
        if documents[self._position].get("kind") != "PipelineVersion":
            return {}
        if "pipelineSpec" not in (version := mapping(documents[self._position], "spec")):
            raise Unsupported(
                "it is a PipelineVersion with no pipelineSpec. Give the compiled pipeline."
            )
        return version

    def _parts(self, documents: list[Any]) -> tuple[Json, Json]:
        """Return the pipeline spec and the platform spec, which may be empty."""
        if version := self._version(documents):
            return mapping(version, "pipelineSpec"), mapping(version, "platformSpec")
        platform: Json = next((each for each in documents if "platforms" in mapping(each)), {})
        return documents[self._position], platform


def read_step(name: str, task_id: str, container: Json, kubernetes: Json) -> CompiledStep:
    """Read a step from its container and its part of the platform document."""
    resources = mapping(container, "resources")
    accelerator = mapping(resources, "accelerator")
    empty_dirs = records(kubernetes, "emptyDirMounts")
    # Passed over, such a mount would look like none, and `set` would add a second one.
    paths = [text(each, "mountPath") for each in empty_dirs]
    is_list_of_mounts = all(paths) and empty_dirs == (kubernetes.get("emptyDirMounts") or [])
    lookalikes = {key for key in kubernetes if "emptydir" in str(key).lower().replace("_", "")}
    if lookalikes - {"emptyDirMounts"} or not is_list_of_mounts:
        raise BadContent(
            f"the step {quote(name)} has a misspelt mount. Write emptyDirMounts, as a list of "
            "mountPath, volumeName, medium and sizeLimit."
        )
    volumes = [
        (text(claim, "mountPath"), _claim(claim)) for claim in records(kubernetes, "pvcMount")
    ]
    for kind in _DATA_VOLUMES[1:]:
        volumes += [(text(each, "mountPath"), kind) for each in records(kubernetes, kind)]
    volumes += [(text(d, "mountPath"), text(d, "volumeName")) for d in empty_dirs if not _at_shm(d)]
    step = Step(
        name=name,
        id=task_id,
        filename=text(kubernetes, "podMetadata", "annotations", FILE_ANNOTATION),
        ram_request=scaled(resources.get("memoryRequest"), GB),
        ram_limit=scaled(resources.get("memoryLimit"), GB),
        gpus=scaled(accelerator.get("resourceCount") or accelerator.get("count")) or 0,
        volumes=tuple(volumes),
        command=command_of(container),
        ignored_size=_UNREAD_FIELD if kubernetes.get("enabledSharedMemory") else None,
    )
    # Older SDKs write those numbers of GB, and newer ones these quantities.
    request, limit = resources.get("resourceMemoryRequest"), resources.get("resourceMemoryLimit")
    step = with_ram(step, request=request, limit=limit)
    return CompiledStep(step, [each for each in empty_dirs if _at_shm(each)])


def with_mount(kubernetes: Json, mount: Mount | None) -> Json:
    """Return a task's Kubernetes settings, with this and no other emptyDir at /dev/shm."""
    empty_dirs = records(kubernetes, "emptyDirMounts")
    kept = [each for each in empty_dirs if not _at_shm(each)]
    if mount:
        place = next((i for i, each in enumerate(empty_dirs) if _at_shm(each)), len(kept))
        entry = {"mountPath": SHM_PATH, "volumeName": mount.volume_name} | mount.empty_dir
        kept.insert(place, dict(sorted(entry.items())))
    changed = dict(kubernetes)
    store(changed, "emptyDirMounts", kept)
    if records(changed, "initContainers"):  # which is how KFP writes sidecars too
        changed["initContainers"] = unshared(changed["initContainers"])
        old = [text(each, "volumeName") for each in empty_dirs if _at_shm(each)]
        for helper in records(changed, "initContainers"):
            _follow(helper, old, mount)
    return changed


def _follow(helper: Json, old: list[str], mount: Mount | None) -> None:
    """Move a helper container from the old volumes at /dev/shm to the new one."""
    shared = [m for m in records(helper, "volumeMounts") if text(m, "volumeName") in old]
    if not mount:
        unshare_shm(helper, shared)
    elif not old:
        share_shm(helper, {"volumeName": mount.volume_name})
    else:
        for each in shared:
            each["volumeName"] = mount.volume_name


def _at_shm(mount: Json) -> bool:
    return is_shm_path(mount.get("mountPath"))


def _claim(mount: Json) -> str:
    constant = text(mount, "pvcNameParameter", "runtimeValue", "constant")
    return text(mount, "constant") or constant or "pvcMount"


def _leaves(spec: Json) -> list[_Leaf]:
    """Return the tasks that run a container: each once, even in a DAG that is called twice."""
    components = mapping(spec, "components")
    leaves = []
    for owner, component in [("", spec["root"]), *components.items()]:
        for name, task in mapping(component, "dag", "tasks").items():
            called = mapping(components, dig(task, "componentRef", "name"))
            label = text(called, "executorLabel")
            if "dag" not in called and not mapping(spec, *_EXECUTORS, label):
                raise BadContent(
                    f"the task {quote(name)} has no component or no executor. Export it again."
                )
            container = mapping(spec, *_EXECUTORS, label, "container")
            # KFP's driver does the work of argostub images, such as CreatePVC, with no pod.
            if container and not text(container, "image").startswith("argostub/"):
                leaves.append(_Leaf(f"{owner}/{name}" if owner else str(name), task, label))
    return leaves


def _own_executor(spec: Json, leaf: _Leaf) -> str:
    """Copy a shared executor and its component, so that the other tasks keep their size."""
    components, executors = spec["components"], mapping(spec, *_EXECUTORS)
    component = leaf.task["componentRef"]["name"]
    label, copy = free_name(leaf.executor, executors), free_name(component, components)
    executors[label] = unshared(executors[leaf.executor])
    components[copy] = unshared(components[component]) | {"executorLabel": label}
    leaf.task["componentRef"]["name"] = copy
    return label


def _store_under(parent: Json, keys: tuple[str, ...], value: Json) -> None:
    if len(keys) > 1:
        child = dict(mapping(parent, keys[0]))
        _store_under(child, keys[1:], value)
        value = child
    store(parent, keys[0], value)


def _check_layout(documents: list[Any], position: int) -> None:
    keys = [list(mapping(each)) for each in documents]
    if "platforms" in keys.pop(position):
        raise BadContent("`platforms:` must start a second document. Put `---` above it.")
    if keys not in ([], [["platforms"]]):
        raise BadContent("only a platform document may follow the pipeline. Export it again.")


def _refuse_stray_mounts(documents: list[Any], executors: list[Json]) -> None:
    """Raise for shared memory anywhere but in `executors`, the settings that KFP reads."""
    read = {id(mount) for settings in executors for mount in _mounts(settings)}
    for path, mount in _memory_mounts(documents, ()):
        if id(mount) in read:
            continue
        place = printable(".".join(path)[:200])
        if _SNAKE_CASE.intersection(path):
            raise BadContent(f"it has a mount under `{place}`. Write those keys in camelCase.")
        raise BadContent(
            f"nothing reads the mount under `{place}`. KFP takes mounts only from `platforms."
            "kubernetes.deploymentSpec.executors.NAME.emptyDirMounts`. Correct the spelling, or "
            "remove the mount and run `elyra-shm set`."
        )


def _mounts(settings: object) -> Iterator[Json]:
    for kind in ("emptyDirMounts", *_DATA_VOLUMES):
        yield from records(settings, kind)
    for container in records(settings, "initContainers"):
        yield from records(container, "volumeMounts")


def _memory_mounts(value: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Json]]:
    if isinstance(value, list):
        for item in value:
            yield from _memory_mounts(item, path)
    elif isinstance(value, dict):
        if value.get("medium") == "Memory" or is_shm_path(value.get("mountPath")):
            yield path, value
        for key, item in value.items():
            if isinstance(item, (list, dict)) and key not in _USERS_DATA:
                yield from _memory_mounts(item, (*path, str(key)))
