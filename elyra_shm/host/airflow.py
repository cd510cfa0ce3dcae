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
    mount = elyra_properties.get(_MOUNT)
    return f"{stock(processor, elyra_properties)}{_volume(mount) if mount else ''}"


def render_mounts(processor: Any, stock: Stock, /, elyra_properties: dict[str, Any]) -> str:
    mount = elyra_properties.get(_MOUNT)
    return f"{stock(processor, elyra_properties)}{_volume_mount(mount) if mount else ''}"


def render_config(processor: Any, stock: Stock, /, elyra_properties: dict[str, Any]) -> object:
    config = stock(processor, elyra_properties)
    mount = elyra_properties.get(_MOUNT)
    return _pod_override(config.get("KubernetesExecutor", {}), mount) if mount else config


def _mounts_in_dag(path: Path, export: Export) -> dict[str, Mount | None]:
    """Return, by task id, the expected mount where the task has both its volume and its mount."""
    expected, found = export.mounts_by_name, {}
    for call in ast.walk(parse_python(path.read_bytes())):
        for word in call.keywords if isinstance(call, ast.Call) else ():
            if word.arg == "task_id" and isinstance(word.value, ast.Constant):
                name = str(word.value.value)
                mount = expected.get(name)
                has_both = mount and (
                    _volume(mount) in _items(call, "volumes")
                    and _volume_mount(mount) in _items(call, "volume_mounts")
                )
                found[name] = mount if has_both else None
    return found


def _items(call: ast.AST, argument: str) -> list[str]:
    """Return the code of the items of each list that is passed as `argument`, at any depth."""
    lists = (n.value for n in ast.walk(call) if isinstance(n, ast.keyword) and n.arg == argument)
    return [ast.unparse(item) for each in lists if isinstance(each, ast.List) for item in each.elts]


def _pod_override(legacy: dict[str, Any], mount: Mount) -> str:
    """Return Elyra's executor config and the mount as a pod_override, which providers now need."""
    volumes = []
    for name in dict.fromkeys(volume["name"] for volume in legacy.get("volumes", [])):
        claim = _model("PersistentVolumeClaimVolumeSource", claim_name=name)
        volumes.append(_model("Volume", name=name, persistent_volume_claim=claim))
    mounts = []
    for each in legacy.get("volume_mounts", []):
        place = {"mount_path": each["mountPath"], "sub_path": each["sub_path"] or None}
        place["read_only"] = each["read_only"]
        mounts.append(_model("VolumeMount", name=each["name"], **place))
    # The executor merges this into its worker's container, which it names "base".
    container = _model("Container", name="base", volume_mounts=[*mounts, _volume_mount(mount)])
    spec = _model(
        "PodSpec",
        containers=[container],
        volumes=[*volumes, _volume(mount)],
        tolerations=[_model("Toleration", **t) for t in legacy.get("tolerations", [])] or None,
    )
    metadata = _model("ObjectMeta", **{key: legacy.get(key) for key in ("annotations", "labels")})
    return repr({"pod_override": _model("Pod", metadata=metadata, spec=spec)})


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
