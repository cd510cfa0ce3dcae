"""One KFP v2 task: reading it as a step, and giving it a mount."""

from collections.abc import Iterator

from elyra_shm.errors import BadContent, quote
from elyra_shm.formats.compiled import (
    FILE_ANNOTATION,
    CompiledStep,
    command_of,
    share_shm,
    store,
    unshare_shm,
    with_ram,
)
from elyra_shm.formats.shapes import Json, mapping, records, scaled, text
from elyra_shm.formats.yaml_edit import unshared
from elyra_shm.step import SHM_PATH, Mount, Step, is_shm_path
from elyra_shm.units import GB

# The lists in which an executor's Kubernetes settings may mount something other than an emptyDir.
DATA_VOLUMES = ("pvcMount", "genericEphemeralVolume", "secretAsVolume", "configMapAsVolume")
_UNREAD_FIELD = (
    "KFP does not read this step's enabledSharedMemory. Remove it, and set the size with "
    "`elyra-shm set`."
)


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
    step = Step(
        name=name,
        id=task_id,
        filename=text(kubernetes, "podMetadata", "annotations", FILE_ANNOTATION),
        ram_request=scaled(resources.get("memoryRequest"), GB),
        ram_limit=scaled(resources.get("memoryLimit"), GB),
        gpus=scaled(accelerator.get("resourceCount") or accelerator.get("count")) or 0,
        volumes=tuple(_other_volumes(kubernetes)),
        command=command_of(container),
        ignored_size=_UNREAD_FIELD if kubernetes.get("enabledSharedMemory") else None,
    )
    # Older SDKs write those numbers of GB, and newer ones these quantities.
    request = resources.get("resourceMemoryRequest")
    limit = resources.get("resourceMemoryLimit")
    step = with_ram(step, request=request, limit=limit)
    return CompiledStep(step, [each for each in empty_dirs if _at_shm(each)])


def _other_volumes(kubernetes: Json) -> Iterator[tuple[str, str]]:
    """Yield the path and the name of each volume, but for the emptyDirs at /dev/shm."""
    for kind in DATA_VOLUMES:
        for each in records(kubernetes, kind):
            name = _claim(each) if kind == "pvcMount" else kind
            yield text(each, "mountPath"), name
    for each in records(kubernetes, "emptyDirMounts"):
        if not _at_shm(each):
            yield text(each, "mountPath"), text(each, "volumeName")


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
