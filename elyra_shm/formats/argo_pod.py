"""One template of an Argo workflow: reading it as a step, and giving it a mount."""

import json
import re
from contextlib import suppress
from dataclasses import replace

from elyra_shm.errors import BadContent, quote
from elyra_shm.formats import yaml_text
from elyra_shm.formats.compiled import (
    FILE_ANNOTATION,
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
_ANY_PLACEHOLDER = re.compile(r"\{\{[^{}]*\}\}")
_TRUE = ("true", "yes", "on", "y")


class Pod:
    """A template that runs a container, and its /dev/shm."""

    def __init__(self, template: Json, spec: Json) -> None:
        self._template = template
        self._spec = spec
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
        command = command_of(self._container)
        if source := text(self._container, "source"):
            command += ("-c", source)
        step = Step(
            name=text(annotations, _DISPLAY_NAME) or text(self._template, "name"),
            id=text(self._template, "name"),
            filename=text(annotations, FILE_ANNOTATION),
            command=command,
            gpus=sum(scaled(count) or 0 for key, count in limits.items() if "gpu" in str(key)),
        )
        step = with_ram(step, request=self._memory("requests"), limit=self._memory("limits"))
        if reason := self._why_unsizable():
            return CompiledStep(replace(step, unsizable=reason), [])
        mounted = [(text(each, "mountPath"), text(each, "name")) for each in self._other_mounts()]
        taken_names = [("", name) for name in self._volumes]
        return CompiledStep(
            replace(step, volumes=(*mounted, *taken_names)),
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
        still_used = {text(each, "name") for each in self._all_mounts()}
        drop_volumes(self._template, released - still_used)
        return released

    def _add(self, mount: Mount) -> None:
        entry = {"mountPath": SHM_PATH, "name": mount.volume_name}
        self._container["volumeMounts"] = [*self._mounts, entry]
        for helper in self._helpers:
            if text(helper, "mirrorVolumeMounts").lower() not in _TRUE:
                share_shm(helper, entry)
        self._add_volume(mount)

    def _resize(self, mount: Mount) -> None:
        """Give the first mount at /dev/shm the new size, and remove any others there."""
        main = self._shm_mounts[0]
        sharing = [main]
        for helper in self._helpers:
            sharing += self._shared_by(helper)
        kept = [each for each in self._mounts if each is main or each not in self._shm_mounts]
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
        patches = [_patched_main(self._template), _patched_main(self._spec)]
        for container in [*patches, self._container]:
            if quantity := dig(container, "resources", kind, "memory"):
                return str(quantity).replace(_FILLED_IN_LATER, "{{}}")
        return ""

    def _why_unsizable(self) -> str | None:
        """Say why its /dev/shm is beyond us, if it is.

        Argo lays patches and defaults over a template, by rules that we do not imitate.
        """
        defaults = mapping(self._spec, "templateDefaults")
        for owner in (self._template, self._spec, defaults):
            patch = text(owner, "podSpecPatch").strip()
            if self._touches_shm(patch):
                return "a podSpecPatch sets its mount at /dev/shm. Change the size there."
            if _PLACEHOLDER.match(patch) or ("volume" in patch and _PLACEHOLDER.search(patch)):
                return "a podSpecPatch, filled in at run time, may set its mounts. Size it there."
        if defaults and self._touches_shm(json.dumps(defaults, default=str, skipkeys=True)):
            return "the workflow's templateDefaults set a mount at /dev/shm. Change the size there."
        claim_templates = records(self._spec, "volumeClaimTemplates")
        claims = {text(each, "metadata", "name") for each in claim_templates}
        for name in self._names_at_shm():
            if name not in self._volumes and name not in claims:
                return f"it mounts {quote(name)}, a volume that this file does not define."
        return None

    def _touches_shm(self, overlay: str) -> bool:
        redefines = "volumes" in overlay and any(name in overlay for name in self._names_at_shm())
        return redefines or bool(_SHM_IN_TEXT.search(overlay))

    def _names_at_shm(self) -> list[str]:
        return [text(each, "name") for each in self._mounts if is_shm_path(each.get("mountPath"))]


def drop_volumes(owner: Json, names: set[str]) -> None:
    """Remove these volumes from a template or a workflow."""
    if names:
        kept = [each for each in records(owner, "volumes") if text(each, "name") not in names]
        store(owner, "volumes", kept)


def _by_name(owner: Json) -> dict[str, Json]:
    return {text(volume, "name"): volume for volume in records(owner, "volumes")}


def _folder(mount: Json) -> tuple[str, str]:
    """Return the volume that a mount shows, and the folder within it."""
    return text(mount, "name"), text(mount, "subPath")


def _patched_main(owner: Json) -> Json:
    """Return what a template's or a workflow's podSpecPatch lays over the main container."""
    patch = text(owner, "podSpecPatch")
    with suppress(BadContent):
        # A placeholder need not be quoted, and YAML would take its braces for a mapping.
        for document in yaml_text.load(_ANY_PLACEHOLDER.sub(_FILLED_IN_LATER, patch)):
            containers = records(document, "containers")
            return next((each for each in containers if each.get("name") == "main"), {})
    return {}
