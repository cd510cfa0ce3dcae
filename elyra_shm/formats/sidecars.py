"""Keeping a pod's other containers on the same /dev/shm as its main container."""

from elyra_shm.errors import quote
from elyra_shm.formats.compiled import store
from elyra_shm.formats.disk import BadContent
from elyra_shm.formats.shapes import Json, records, text
from elyra_shm.step import SHM_PATH, is_shm_path


def join(sidecar: Json, mount: Json) -> None:
    """Give a sidecar the main container's first mount at /dev/shm.

    Until then both had the pod's own /dev/shm, unless the sidecar mounts something there.
    """
    mounts = records(sidecar, "volumeMounts")
    if not any(is_shm_path(each.get("mountPath")) for each in mounts):
        sidecar["volumeMounts"] = [*mounts, mount | {"mountPath": SHM_PATH}]


def leave(sidecar: Json, shared: list[Json]) -> None:
    """Remove these mounts, so that the sidecar has the pod's own /dev/shm again."""
    for mount in shared:
        if not is_shm_path(mount.get("mountPath")):
            raise BadContent(
                f"the container {quote(text(sidecar, 'name'))} mounts a step's shared memory at "
                f"{quote(mount.get('mountPath'))}, and would lose it. Remove that mount first."
            )
    if shared:
        kept = [each for each in records(sidecar, "volumeMounts") if each not in shared]
        store(sidecar, "volumeMounts", kept)
