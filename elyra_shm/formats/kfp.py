"""Pipelines compiled by KFP v2: a pipeline spec, and perhaps a platform spec.

They are two YAML documents or, in the Kubernetes manifest format, parts of a PipelineVersion.
"""

from collections import Counter
from typing import Any, NamedTuple

from elyra_shm.errors import BadContent, Unsupported, quote
from elyra_shm.formats.compiled import (
    CompiledPipeline,
    CompiledStep,
    store,
)
from elyra_shm.formats.kfp_strays import refuse_stray_mounts
from elyra_shm.formats.kfp_task import read_step, with_mount
from elyra_shm.formats.shapes import Json, dig, mapping, records, text
from elyra_shm.formats.yaml_edit import unshared
from elyra_shm.step import Mount, Step, free_name

_EXECUTORS = ("deploymentSpec", "executors")
_PLATFORM_EXECUTORS = ("platforms", "kubernetes", *_EXECUTORS)


class _Leaf(NamedTuple):
    """A task that runs a container."""

    id: str
    task: Json
    executor: str


class KfpPipeline(CompiledPipeline):
    """A pipeline that the KFP v2 compiler wrote."""

    @property
    def spec(self) -> Json:
        spec, _ = self._parts(self._documents)
        return spec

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
        pipeline = documents[self._position]
        ours = [each for each in documents if each is pipeline or not dig(each, "kind")]
        refuse_stray_mounts(ours, [mapping(settings, leaf.executor) for leaf in leaves])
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
            self._store_platform(documents, platform)

    def _store_platform(self, documents: list[Any], platform: Json) -> None:
        """Put the changed platform spec in its place, or remove it if it is empty."""
        if version := self._version(documents):
            version["platformSpec"] = platform
            if not platform:
                del version["platformSpec"]
            return
        if len(documents) == 1:  # or else it is one of the two already
            documents.append(platform)
        if not platform:
            documents.remove(platform)

    def _version(self, documents: list[Any]) -> Json:
        """Return the PipelineVersion's spec, which is empty in the plain format."""
        if documents[self._position].get("kind") != "PipelineVersion":
            return {}
        version = mapping(documents[self._position], "spec")
        if "pipelineSpec" not in version:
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
    components = spec["components"]
    executors = mapping(spec, *_EXECUTORS)
    component = leaf.task["componentRef"]["name"]
    label = free_name(leaf.executor, executors)
    copy = free_name(component, components)
    executors[label] = unshared(executors[leaf.executor])
    components[copy] = unshared(components[component]) | {"executorLabel": label}
    leaf.task["componentRef"]["name"] = copy
    return label


def _store_under(parent: Json, keys: tuple[str, ...], value: Json) -> None:
    """Store a value under a path of keys, and leave no empty mapping on the way."""
    if len(keys) > 1:
        child = dict(mapping(parent, keys[0]))
        _store_under(child, keys[1:], value)
        value = child
    store(parent, keys[0], value)


def _check_layout(documents: list[Any], position: int) -> None:
    """Raise unless the documents are the pipeline and at most a platform spec."""
    keys = [list(mapping(each)) for each in documents]
    if "platforms" in keys.pop(position):
        raise BadContent("`platforms:` must start a second document. Put `---` above it.")
    if keys not in ([], [["platforms"]]):
        raise BadContent("only a platform document may follow the pipeline. Export it again.")
