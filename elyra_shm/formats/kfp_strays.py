"""Mounts in KFP v2 YAML that are misspelt or misplaced, so that KFP would ignore them."""

from collections.abc import Iterator
from typing import Any

from elyra_shm.errors import BadContent, printable
from elyra_shm.formats.kfp_task import DATA_VOLUMES
from elyra_shm.formats.shapes import Json, records
from elyra_shm.step import is_shm_path

# A parameter's value may be any object, such as the pod of a job that the step launches.
_USERS_DATA = ("inputs", "inputDefinitions", "outputs", "importer", "runtimeValue")
# Protobuf takes these spellings too, so KFP may well read such a mount. We do not.
_SNAKE_CASE = frozenset(("deployment_spec", "pvc_mount", "init_containers", "volume_mounts"))
_LONGEST_PLACE = 200


def refuse_stray_mounts(documents: list[Any], executors: list[Json]) -> None:
    """Raise for shared memory anywhere but in `executors`, the settings that KFP reads."""
    read = {id(mount) for settings in executors for mount in _mounts(settings)}
    for path, mount in _memory_mounts(documents, ()):
        if id(mount) in read:
            continue
        place = printable(".".join(path)[:_LONGEST_PLACE])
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
    """Yield each mount at /dev/shm and each memory volume, after the keys that lead to it."""
    if isinstance(value, list):
        for item in value:
            yield from _memory_mounts(item, path)
    elif isinstance(value, dict):
        if value.get("medium") == "Memory" or is_shm_path(value.get("mountPath")):
            yield path, value
        for key, item in value.items():
            if isinstance(item, (list, dict)) and key not in _USERS_DATA:
                yield from _memory_mounts(item, (*path, str(key)))
