"""Argo workflows, as KFP v1 compiles them, and the Argo objects that hold the same spec."""

import json
import re
from collections.abc import Iterator
from typing import Any

from elyra_shm.errors import BadContent, Unsupported, quote
from elyra_shm.formats.argo_pod import Pod, drop_volumes
from elyra_shm.formats.compiled import (
    CompiledPipeline,
    CompiledStep,
)
from elyra_shm.formats.shapes import Json, items, mapping, records, text
from elyra_shm.step import Mount, Step

_WORD = re.compile(r"[\w/.-]+")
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
    """A Workflow, a WorkflowTemplate or a CronWorkflow."""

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
        released: set[str] = set()
        for index, mount in mounts.items():
            released |= pods[index].mount(mount)
        if not released:
            return
        # By the text, as a containerSet, an inline template or a patch may use a volume too.
        rest = {key: value for key, value in spec.items() if key != "volumes"}
        words = set(_WORD.findall(json.dumps(rest, default=str).replace("\\n", " ")))
        if "templateRef" not in words:  # and so may a template in another file
            drop_volumes(spec, released - words)

    def _spec(self, documents: list[Any]) -> Json:
        spec = mapping(documents[self._position], "spec")
        return mapping(spec, "workflowSpec") or spec  # the first is a CronWorkflow's


def _pods(spec: Json) -> list[Pod]:
    return [
        Pod(template, spec)
        for template in records(spec, "templates")
        if mapping(template, "container") or mapping(template, "script")
    ]


def _calls(template: Json) -> list[Json]:
    """Return the tasks of a DAG, or the steps of a list of step groups."""
    steps = [step for group in items(template, "steps") for step in records(group)]
    return records(template, "dag", "tasks") + steps


def _unsizable(templates: list[Json]) -> Iterator[CompiledStep]:
    """Yield the steps that may run a user's code, and have no container that we can size."""
    for template in templates:
        owner = text(template, "name")
        calls = [(f"{owner}/{text(call, 'name')}", call) for call in _calls(template)]
        for step_id, part in [(owner, template), *calls]:
            if _STORAGE.search(text(part, "resource", "manifest")):
                continue
            if key := next((key for key in _UNSIZABLE if mapping(part, key)), None):
                yield CompiledStep(Step(text(part, "name"), step_id, unsizable=_UNSIZABLE[key]), [])
