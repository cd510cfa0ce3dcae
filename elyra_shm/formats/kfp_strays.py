"""Mounts in a compiled KFP v2 pipeline that nothing will read."""

from collections.abc import Iterator
from typing import Any

from elyra_shm.errors import printable
from elyra_shm.formats.disk import BadContent
from elyra_shm.formats.shapes import Json, records
from elyra_shm.step import is_shm_path

#: The lists in which an executor's Kubernetes settings may mount something other than an emptyDir.
DATA_VOLUMES = ("pvcMount", "genericEphemeralVolume", "secretAsVolume", "configMapAsVolume")

# A parameter's value may be any object, such as the pod of a job that the step launches.
_USERS_DATA = ("inputs", "inputDefinitions", "outputs", "importer", "runtimeValue")
# Protobuf takes these spellings too, so KFP may well read such a mount. We do not.
_SNAKE_CASE = frozenset(("deployment_spec", "pvc_mount", "init_containers", "volume_mounts"))


def refuse_stray_mounts(documents: list[Any], executors: list[Json]) -> None:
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
    for kind in ("emptyDirMounts", *DATA_VOLUMES):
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
