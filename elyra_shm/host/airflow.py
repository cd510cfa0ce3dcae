"""Elyra's Airflow processor, with a mount for each sized task."""

from __future__ import annotations

from typing import Any

from elyra_shm.files.nodes import KEY
from elyra_shm.host.operations import mounts_of
from elyra_shm.host.versions import current_host
from elyra_shm.step import SHM_PATH, Mount

_Stock: Any = current_host().processor_module("airflow").AirflowPipelineProcessor

# The template hands each render_ method a task's Elyra properties, so the mount rides with them.
_MOUNT = "elyra_shm_mount"


class AirflowProcessor(_Stock):  # type: ignore[misc]
    def _cc_pipeline(self, pipeline: Any, *args: Any, **kwargs: Any) -> Any:
        mounts = mounts_of(pipeline)  # first, as the stock method uploads dependencies
        tasks = super()._cc_pipeline(pipeline, *args, **kwargs)
        for key, task in tasks.items():
            if key in mounts:
                task["elyra_props"] = task["elyra_props"] | {_MOUNT: mounts[key]}
            if not task["is_generic_operator"]:
                # What is left here becomes the operator's arguments.
                arguments = task["component_props"].items()
                task["component_props"] = {name: value for name, value in arguments if name != KEY}
                if key in mounts:
                    task["imports"].append("from kubernetes.client import models as k8s")
        return tasks

    def render_volumes(self, elyra_properties: dict[str, Any]) -> str:
        mount = elyra_properties.get(_MOUNT)
        return f"{super().render_volumes(elyra_properties)}{_volume(mount) if mount else ''}"

    def render_mounts(self, elyra_properties: dict[str, Any]) -> str:
        mount = elyra_properties.get(_MOUNT)
        return f"{super().render_mounts(elyra_properties)}{_volume_mount(mount) if mount else ''}"

    def render_elyra_owned_properties(self, elyra_properties: dict[str, Any]) -> object:
        stock = super().render_elyra_owned_properties(elyra_properties)
        mount = elyra_properties.get(_MOUNT)
        return _pod_override(stock.get("KubernetesExecutor", {}), mount) if mount else stock


def _pod_override(legacy: dict[str, Any], mount: Mount) -> str:
    """Current providers refuse Elyra's older form, and the two cannot mix, so all of it moves."""
    claims = dict.fromkeys(volume["name"] for volume in legacy.get("volumes", []))
    volumes = [
        _model(
            "Volume",
            name=repr(claim),
            persistent_volume_claim=_model(
                "PersistentVolumeClaimVolumeSource", claim_name=repr(claim)
            ),
        )
        for claim in claims
    ]
    mounts = [
        _model(
            "VolumeMount",
            name=repr(each["name"]),
            mount_path=repr(each["mountPath"]),
            sub_path=repr(each["sub_path"] or None),
            read_only=repr(each["read_only"]),
        )
        for each in legacy.get("volume_mounts", [])
    ]
    tolerations = [
        _model("Toleration", **{name: repr(value) for name, value in each.items()})
        for each in legacy.get("tolerations", [])
    ]
    # The executor merges this into its worker's container, which it names "base".
    container = _model(
        "Container", name="'base'", volume_mounts=_list(*mounts, _volume_mount(mount))
    )
    spec = _model(
        "PodSpec",
        containers=_list(container),
        volumes=_list(*volumes, _volume(mount)),
        tolerations=_list(*tolerations) if tolerations else "None",
    )
    metadata = {name: repr(legacy.get(name)) for name in ("annotations", "labels")}
    pod = _model("Pod", metadata=_model("ObjectMeta", **metadata), spec=spec)
    return f"{{'pod_override': {pod}}}"


def _volume(mount: Mount) -> str:
    source = _model("EmptyDirVolumeSource", medium="'Memory'", size_limit=repr(mount.size.quantity))
    return _model("Volume", name=repr(mount.volume_name), empty_dir=source)


def _volume_mount(mount: Mount) -> str:
    return _model("VolumeMount", name=repr(mount.volume_name), mount_path=repr(SHM_PATH))


def _model(kind: str, **code: str) -> str:
    """The Python that builds a Kubernetes model, from the Python of its arguments."""
    arguments = ", ".join(f"{name}={value}" for name, value in code.items() if value != "None")
    return f"k8s.V1{kind}({arguments})"


def _list(*code: str) -> str:
    return f"[{', '.join(code)}]"
