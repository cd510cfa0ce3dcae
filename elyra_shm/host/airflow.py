"""What we add to Elyra's Airflow processor: a mount for each sized task."""

import ast
from collections.abc import Callable
from pathlib import Path
from typing import Any

from elyra_shm.host.export import Export, drop_stored_sizes, exporting
from elyra_shm.host.watching import watch_airflow_tasks
from elyra_shm.step import SHM_PATH, Mount
from elyra_shm.syntax import parse_python

Stock = Callable[..., Any]

# The template hands each render_ method a task's Elyra properties, so the mount rides with them.
_MOUNT = "elyra_shm_mount"


def create_pipeline_file(
    processor: Any,
    stock: Stock,
    /,
    pipeline: Any,
    pipeline_export_format: str,
    pipeline_export_path: str,
    *args: Any,
    **kwargs: Any,
) -> str:
    """Write the DAG, for an export or a submit, once it is seen to hold every mount."""
    with exporting(pipeline) as export, export.draft_of(pipeline_export_path) as draft:
        stock(processor, pipeline, pipeline_export_format, str(draft), *args, **kwargs)
        export.require_mounts(lambda: _mounts_in_dag(draft, export))
    return pipeline_export_path


def tasks_with_mounts(
    processor: Any, stock: Stock, /, pipeline: Any, *args: Any, **kwargs: Any
) -> Any:
    """Return the tasks that Elyra hands its template, each with its mount and its watcher."""
    with exporting(pipeline) as export:
        drop_stored_sizes(pipeline)
        tasks = stock(processor, pipeline, *args, **kwargs)
    watch_airflow_tasks(export, tasks)
    for key, task in tasks.items():
        if mount := export.mounts.get(key):
            task["elyra_props"] = task["elyra_props"] | {_MOUNT: mount}
            if not task["is_generic_operator"]:
                task["imports"].append("from kubernetes.client import models as k8s")
    return tasks


def render_volumes(processor: Any, stock: Stock, /, elyra_properties: dict[str, Any]) -> str:
    """Return the code of the volumes of a script or notebook task, with ours."""
    code = str(stock(processor, elyra_properties))
    mount = elyra_properties.get(_MOUNT)
    return code + _volume(mount) if mount else code


def render_mounts(processor: Any, stock: Stock, /, elyra_properties: dict[str, Any]) -> str:
    """Return the code of the volume mounts of a script or notebook task, with ours."""
    code = str(stock(processor, elyra_properties))
    mount = elyra_properties.get(_MOUNT)
    return code + _volume_mount(mount) if mount else code


def render_config(processor: Any, stock: Stock, /, elyra_properties: dict[str, Any]) -> object:
    """Return the executor config of a custom operator, with our mount."""
    config = stock(processor, elyra_properties)
    mount = elyra_properties.get(_MOUNT)
    return _pod_override(config.get("KubernetesExecutor", {}), mount) if mount else config


def _mounts_in_dag(path: Path, export: Export) -> dict[str, Mount | None]:
    """Return, by task id, the expected mount where the task has both its volume and its mount."""
    expected = export.mounts_by_name
    found: dict[str, Mount | None] = {}
    for call in ast.walk(parse_python(path.read_bytes())):
        name = _task_id(call)
        if name is None:
            continue
        mount = expected.get(name)
        found[name] = mount if mount and _has_mount(call, mount) else None
    return found


def _task_id(code: ast.AST) -> str | None:
    """Return the id of the task that this code makes, or None if it makes none."""
    if not isinstance(code, ast.Call):
        return None
    for keyword in code.keywords:
        if keyword.arg == "task_id" and isinstance(keyword.value, ast.Constant):
            return str(keyword.value.value)
    return None


def _has_mount(call: ast.AST, mount: Mount) -> bool:
    has_volume = _volume(mount) in _items(call, "volumes")
    return has_volume and _volume_mount(mount) in _items(call, "volume_mounts")


def _items(call: ast.AST, argument: str) -> list[str]:
    """Return the code of the items of each list that is passed as `argument`, at any depth."""
    items = []
    for code in ast.walk(call):
        match code:
            case ast.keyword(name, ast.List(elements)) if name == argument:
                items += [ast.unparse(element) for element in elements]
    return items


def _pod_override(legacy: dict[str, Any], mount: Mount) -> str:
    """Return Elyra's executor config and the mount as a pod_override, which providers now need."""
    claims = dict.fromkeys(volume["name"] for volume in legacy.get("volumes", []))
    volumes = [_claim_volume(claim) for claim in claims]
    mounts = [_claim_mount(each) for each in legacy.get("volume_mounts", [])]
    tolerations = [_model("Toleration", **each) for each in legacy.get("tolerations", [])]
    # The executor merges this into its worker's container, which it names "base".
    container = _model("Container", name="base", volume_mounts=[*mounts, _volume_mount(mount)])
    spec = _model(
        "PodSpec",
        containers=[container],
        volumes=[*volumes, _volume(mount)],
        tolerations=tolerations or None,
    )
    metadata = _model(
        "ObjectMeta", annotations=legacy.get("annotations"), labels=legacy.get("labels")
    )
    return repr({"pod_override": _model("Pod", metadata=metadata, spec=spec)})


def _claim_volume(claim: str) -> str:
    source = _model("PersistentVolumeClaimVolumeSource", claim_name=claim)
    return _model("Volume", name=claim, persistent_volume_claim=source)


def _claim_mount(legacy: dict[str, Any]) -> str:
    return _model(
        "VolumeMount",
        name=legacy["name"],
        mount_path=legacy["mountPath"],
        sub_path=legacy["sub_path"] or None,
        read_only=legacy["read_only"],
    )


def _volume(mount: Mount) -> str:
    source = _model("EmptyDirVolumeSource", **mount.empty_dir_arguments)
    return _model("Volume", name=mount.volume_name, empty_dir=source)


def _volume_mount(mount: Mount) -> str:
    return _model("VolumeMount", name=mount.volume_name, mount_path=SHM_PATH)


class _Code(str):
    """Python source, which `repr` leaves unquoted."""

    __repr__ = str.__str__


def _model(kind: str, **fields: object) -> _Code:
    """Return the Python that builds a Kubernetes model."""
    given = (f"{name}={value!r}" for name, value in fields.items() if value is not None)
    return _Code(f"k8s.V1{kind}({', '.join(given)})")
