"""Tasks written with the KFP SDK."""

from dataclasses import replace
from typing import Any, TypeVar

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.compiled import memory_amount
from elyra_shm.formats.kfp_task import read_step, with_mount
from elyra_shm.installed import installed_version, kfp_kubernetes_problem, release
from elyra_shm.runners.common import checked_mount
from elyra_shm.runners.kfp_nesting import protect_nested_pipelines
from elyra_shm.size import InvalidSize, Size, lacks_unit
from elyra_shm.step import SHM_PATH, GivenSize, Step, is_shm_path

Task = TypeVar("Task")

_OLDEST_KFP = (1, 0)
_TOO_NEW_KFP = (3, 0)
#: Points a warning at the line that called set_shared_memory.
_CALLERS_LEVEL = 4


def set_shared_memory(task: Task, size: Size | str | float) -> Task:
    """Give a KFP v2 task or a v1 ContainerOp this size at /dev/shm, in place of any earlier one.

    `size` is a Size, text such as "2Gi", "auto" or "off", or a number of GB. Set the task's memory
    first, to have the size checked against it. Returns the task.

    Raises InvalidSize for what is not a size, ValueError for any other error finding, and
    TypeError for what is not a task. Warnings and hints are issued as FindingWarning.
    """
    if type(size).__module__.startswith("kfp."):
        raise InvalidSize(
            "KFP fixes the size on compiling, so it cannot be a pipeline parameter. Use 'auto', "
            "and give the parameter to set_memory_limit, which needs backend 2.4."
        )
    parsed = Size(size)
    is_bare_number = not isinstance(size, Size) and lacks_unit(size)
    given = GivenSize(parsed, "node", is_bare_number)
    version = installed_version("kfp") or "none"
    if not _OLDEST_KFP <= release(version) < _TOO_NEW_KFP:
        raise UserError(f"kfp 1 or 2 is needed, and {version} is installed. Use the [kfp] extra.")
    if hasattr(task, "platform_config"):
        _set_v2(task, given)
    elif hasattr(task, "pvolumes"):
        _set_v1(task, given)
    else:
        raise TypeError(
            f"Expected a KFP task, not a {type(task).__name__}. Call the component inside a "
            "pipeline, and pass what it returns."
        )
    return task


def _set_v2(task: Any, given: GivenSize) -> None:
    if problem := kfp_kubernetes_problem():
        raise UserError(problem)
    state = getattr(task, "state", None)
    if getattr(state, "name", None) == "FINAL":
        raise UserError("This task has already run. Put it in a pipeline, and use run_local.")
    if task.container_spec is None:
        raise UserError(f"{quote(task.name)} is not a container. Size the tasks inside it.")
    protect_nested_pipelines()
    container = {"resources": _as_compiled(task.container_spec.resources)}
    kubernetes = task.platform_config.get("kubernetes", {})
    step = read_step(task.name, task.name, container, kubernetes).step
    mount = checked_mount(replace(step, own=given), stacklevel=_CALLERS_LEVEL)
    if changed := with_mount(kubernetes, mount):
        task.platform_config["kubernetes"] = changed
    else:
        task.platform_config.pop("kubernetes", None)


def _as_compiled(resources: Any) -> dict[str, Any]:
    """Return a v2 task's resources, which may be None, as the compiler will write them."""
    compiled: dict[str, Any] = {}
    compiled["accelerator"] = {"count": getattr(resources, "accelerator_count", 0)}
    for kind in ("Request", "Limit"):
        amount = getattr(resources, f"memory_{kind.lower()}", None)
        # Newer SDKs keep a quantity, and older ones a number of GB.
        key = f"resourceMemory{kind}" if isinstance(amount, str) else f"memory{kind}"
        compiled[key] = amount
    return compiled


def _set_v1(op: Any, given: GivenSize) -> None:
    from kubernetes.client import V1EmptyDirVolumeSource, V1Volume

    mounts = op.container.volume_mounts or []
    empty_dirs = {volume.name for volume in op.volumes if volume.empty_dir is not None}
    old = [each for each in mounts if is_shm_path(each.mount_path) and each.name in empty_dirs]
    kept = [each for each in mounts if each not in old]
    unused = {each.name for each in old} - {each.name for each in kept}
    for sidecar in op.sidecars:
        unused -= {each.name for each in sidecar.volume_mounts or []}
    volumes = [volume for volume in op.volumes if volume.name not in unused]

    mounted = [(each.mount_path, each.name) for each in kept]
    taken_names = [("", volume.name) for volume in volumes]
    step = Step(
        op.human_name,
        own=given,
        ram_request=_v1_memory(op, "requests"),
        ram_limit=_v1_memory(op, "limits"),
        volumes=(*mounted, *taken_names),
    )
    mount = checked_mount(step, stacklevel=_CALLERS_LEVEL)

    op.volumes = volumes
    op.container.volume_mounts = kept or None
    if old:
        op.pvolumes.pop(SHM_PATH, None)
    if mount:
        source = V1EmptyDirVolumeSource(**mount.empty_dir_arguments)
        op.add_pvolumes({SHM_PATH: V1Volume(name=mount.volume_name, empty_dir=source)})


def _v1_memory(op: Any, kind: str) -> int | None:
    """Return the bytes of memory in a ContainerOp's "requests" or "limits"."""
    quantities = getattr(op.container.resources, kind, None) or {}
    return memory_amount(quantities.get("memory"))
