"""Argo workflows, as KFP v1 compiles them, and the Argo objects that hold the same spec."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from elyra_shm.errors import BadContent, Unsupported, quote
from elyra_shm.formats import yaml_text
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
from elyra_shm.step import SHM_PATH, Mount, Step, is_shm_path

_DISPLAY_NAME = "pipelines.kubeflow.org/task_display_name"
_SHM_IN_TEXT = re.compile(r"dev[\\/]+shm")  # JSON may escape the slash
_PLACEHOLDER = re.compile(r"\{\{\s*[=a-z]")
_FILLED_IN_LATER = "elyra-shm-placeholder"
_KFP_DRIVERS = {"system-dag-driver", "system-container-driver"}
# What KFP v1's VolumeOp and VolumeSnapshotOp make. They run none of the user's code.
_STORAGE = re.compile(r"^kind: (PersistentVolumeClaim|VolumeSnapshot)$", re.MULTILINE)

# By the key that marks it, why such a step is beyond us.
_UNSIZABLE = {
    "containerSet": "it is a containerSet. Mount a memory emptyDir in its volumeMounts.",
    "resource": "it is a resource template. Size any pods in the object's own manifest.",
    "inline": "it is an inline template. Move it to the workflow's templates.",
    "templateRef": "its templateRef points to another file. Give that WorkflowTemplate.",
}


class ArgoWorkflow(CompiledPipeline):
    def _read_steps(self, documents: list[Any]) -> list[CompiledStep]:
        spec = self._spec(documents)
        templates = records(spec, "templates")
        names = {text(template, "name") for template in templates}
        if names & _KFP_DRIVERS:
            raise Unsupported(
                "it is the Argo workflow that KFP's v2 backend generates for a run, and its "
                "templates are KFP's own. Give the compiled pipeline that was uploaded: the YAML "
                "with `deploymentSpec` in it, or the .pipeline."
            )
        if reference := mapping(spec, "workflowTemplateRef"):
            raise Unsupported(
                f"its workflowTemplateRef takes its steps from {quote(text(reference, 'name'))}. "
                "Give the file of that WorkflowTemplate."
            )
        calls = [call for template in templates for call in _calls(template)]
        called = {text(spec, "entrypoint"), *(text(call, "template") for call in calls)}
        # A name with {{ in it is chosen at run time.
        if missing := sorted(name for name in called - names if name and "{{" not in name):
            raise BadContent(
                f"it lacks the template {quote(missing[0])}. Correct that name, or export the "
                "file again if it was cut short."
            )
        if not templates:
            raise BadContent("it has no templates, and seems cut short. Export it again.")
        return [pod.read() for pod in _pods(spec)] + list(_unsizable(templates))

    def _mount(self, documents: list[Any], mounts: dict[int, Mount | None]) -> None:
        spec = self._spec(documents)
        pods = _pods(spec)
        released = {name for index, mount in mounts.items() for name in pods[index].mount(mount)}
        if released:
            # By the text, as a containerSet, an inline template or a patch may use a volume too.
            rest = json.dumps({k: v for k, v in spec.items() if k != "volumes"}, default=str)
            words = set(re.findall(r"[\w/.-]+", rest.replace("\\n", " ")))
            if "templateRef" not in words:  # and so may a template in another file
                _drop_volumes(spec, released - words)

    def _spec(self, documents: list[Any]) -> Json:
        spec = mapping(documents[self._position], "spec")
        return mapping(spec, "workflowSpec") or spec  # the first is a CronWorkflow's


class _Pod:
    """A template that runs a container, and its /dev/shm."""

    def __init__(self, template: Json, spec: Json) -> None:
        self._template, self._spec = template, spec
        self._container = mapping(template, "container") or mapping(template, "script")
        self._helpers = records(template, "sidecars") + records(template, "initContainers")
        self._own_volumes = _by_name(template)
        self._volumes = _by_name(spec) | self._own_volumes
        self._mounts = records(self._container, "volumeMounts")
        self._shm_mounts = [
            mount
            for mount in self._mounts
            if is_shm_path(mount.get("mountPath"))
            and "emptyDir" in mapping(self._volumes, mount.get("name"))
        ]

    def read(self) -> CompiledStep:
        annotations = mapping(self._template, "metadata", "annotations")
        limits = mapping(self._container, "resources", "limits")
        source = text(self._container, "source")
        step = Step(
            name=text(annotations, _DISPLAY_NAME) or text(self._template, "name"),
            id=text(self._template, "name"),
            filename=text(annotations, FILE_ANNOTATION),
            command=command_of(self._container) + (("-c", source) if source else ()),
            gpus=sum(scaled(count) or 0 for key, count in limits.items() if "gpu" in str(key)),
        )
        step = with_ram(step, request=self._memory("requests"), limit=self._memory("limits"))
        if reason := self._why_unsizable():
            return CompiledStep(replace(step, unsizable=reason), [])
        volumes = [(text(m, "mountPath"), text(m, "name")) for m in self._other_mounts()]
        return CompiledStep(
            replace(step, volumes=(*volumes, *(("", name) for name in self._volumes))),
            [mapping(self._volumes, mount["name"], "emptyDir") for mount in self._shm_mounts],
        )

    def mount(self, mount: Mount | None) -> set[str]:
        """Replace the emptyDirs at /dev/shm, and return the names of the old volumes."""
        released = {each["name"] for each in self._shm_mounts}
        if not mount:
            for helper in self._helpers:
                unshare_shm(helper, self._shared_by(helper))
            store(self._container, "volumeMounts", self._other_mounts())
        elif self._shm_mounts:
            self._resize(mount)
        else:
            self._add(mount)
        _drop_volumes(self._template, released - {text(m, "name") for m in self._all_mounts()})
        return released

    def _add(self, mount: Mount) -> None:
        entry = {"mountPath": SHM_PATH, "name": mount.volume_name}
        self._container["volumeMounts"] = [*self._mounts, entry]
        for helper in self._helpers:
            if text(helper, "mirrorVolumeMounts").lower() not in ("true", "yes", "on", "y"):
                share_shm(helper, entry)
        self._add_volume(mount)

    def _resize(self, mount: Mount) -> None:
        main, *surplus = self._shm_mounts
        sharing = [main, *(each for helper in self._helpers for each in self._shared_by(helper))]
        kept = [m for m in self._mounts if m is main or m not in (main, *surplus)]
        self._container["volumeMounts"] = kept
        users = [each for each in self._all_mounts() if each.get("name") == main["name"]]
        if main["name"] in self._own_volumes and len(users) == len(sharing):
            self._own_volumes[main["name"]]["emptyDir"] = mount.empty_dir
            return
        # Other steps or other folders use the old volume, and keep it as it is.
        for each in sharing:
            each["name"] = mount.volume_name
        main["mountPath"] = SHM_PATH
        self._add_volume(mount)

    def _add_volume(self, mount: Mount) -> None:
        volume = {"name": mount.volume_name, "emptyDir": mount.empty_dir}
        self._template["volumes"] = [*records(self._template, "volumes"), volume]

    def _shared_by(self, helper: Json) -> list[Json]:
        """Return a helper's mounts that show it the main container's /dev/shm."""
        folders = [_folder(each) for each in self._shm_mounts]
        also_elsewhere = [_folder(each) for each in self._other_mounts()]
        return [
            each
            for each in records(helper, "volumeMounts")
            if _folder(each) in folders
            and (is_shm_path(each.get("mountPath")) or _folder(each) not in also_elsewhere)
        ]

    def _other_mounts(self) -> list[Json]:
        return [each for each in self._mounts if each not in self._shm_mounts]

    def _all_mounts(self) -> list[Json]:
        containers = (self._container, *self._helpers)
        return [mount for each in containers for mount in records(each, "volumeMounts")]

    def _memory(self, kind: str) -> object:
        """Return the quantity in the template's patch, else the workflow's, else the container."""
        patches = [_patched_main(text(o, "podSpecPatch")) for o in (self._template, self._spec)]
        found = (dig(each, "resources", kind, "memory") for each in (*patches, self._container))
        return str(next(filter(None, found), "")).replace(_FILLED_IN_LATER, "{{}}")

    def _why_unsizable(self) -> str | None:
        """Argo lays patches and defaults over a template, by rules that we do not imitate."""
        defaults = mapping(self._spec, "templateDefaults")
        for owner in (self._template, self._spec, defaults):
            patch = text(owner, "podSpecPatch").strip()
            if self._touches_shm(patch):
                return "a podSpecPatch sets its mount at /dev/shm. Change the size there."
            if _PLACEHOLDER.match(patch) or ("volume" in patch and _PLACEHOLDER.search(patch)):
                return "a podSpecPatch, filled in at run time, may set its mounts. Size it there."
        if defaults and self._touches_shm(json.dumps(defaults, default=str, skipkeys=True)):
            return "the workflow's templateDefaults set a mount at /dev/shm. Change the size there."
        claims = {text(c, "metadata", "name") for c in records(self._spec, "volumeClaimTemplates")}
        for name in self._names_at_shm():
            if name not in self._volumes and name not in claims:
                return f"it mounts {quote(name)}, a volume that this file does not define."
        return None

    def _touches_shm(self, overlay: str) -> bool:
        redefines = "volumes" in overlay and any(name in overlay for name in self._names_at_shm())
        return redefines or bool(_SHM_IN_TEXT.search(overlay))

    def _names_at_shm(self) -> list[str]:
        return [text(each, "name") for each in self._mounts if is_shm_path(each.get("mountPath"))]


def _pods(spec: Json) -> list[_Pod]:
    templates = records(spec, "templates")
    return [_Pod(t, spec) for t in templates if mapping(t, "container") or mapping(t, "script")]


def _calls(template: Json) -> list[Json]:
    """Return the tasks of a DAG, or the steps of a list of step groups."""
    groups = dig(template, "steps")
    steps = [s for group in groups for s in records(group)] if isinstance(groups, list) else []
    return records(template, "dag", "tasks") + steps


def _unsizable(templates: list[Json]) -> Iterator[CompiledStep]:
    for template in templates:
        owner = text(template, "name")
        calls = [(f"{owner}/{text(call, 'name')}", call) for call in _calls(template)]
        for step_id, part in [(owner, template), *calls]:
            if _STORAGE.search(text(part, "resource", "manifest")):
                continue
            if key := next((key for key in _UNSIZABLE if mapping(part, key)), None):
                yield CompiledStep(Step(text(part, "name"), step_id, unsizable=_UNSIZABLE[key]), [])


def _drop_volumes(owner: Json, names: set[str]) -> None:
    if names:
        kept = [each for each in records(owner, "volumes") if text(each, "name") not in names]
        store(owner, "volumes", kept)


def _by_name(owner: Json) -> dict[str, Json]:
    return {text(volume, "name"): volume for volume in records(owner, "volumes")}


def _folder(mount: Json) -> tuple[str, str]:
    return text(mount, "name"), text(mount, "subPath")


def _patched_main(patch: str) -> Json:
    """Return what a podSpecPatch lays over the main container."""
    with suppress(BadContent):
        # A placeholder need not be quoted, and YAML would take its braces for a mapping.
        for document in yaml_text.load(re.sub(r"\{\{[^{}]*\}\}", _FILLED_IN_LATER, patch)):
            containers = records(document, "containers")
            return next((each for each in containers if each.get("name") == "main"), {})
    return {}
