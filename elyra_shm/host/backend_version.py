"""Asking a Kubeflow Pipelines backend whether it knows emptyDir mounts."""

import logging
from dataclasses import dataclass

from elyra_shm.deadline import within
from elyra_shm.errors import printable, quote
from elyra_shm.formats.shapes import dig, text
from elyra_shm.installed import release

_EMPTY_DIR_SINCE = (2, 3)
_PATIENCE_SECONDS = 4

_log = logging.getLogger("elyra_shm")


@dataclass(frozen=True)
class BackendVersion:
    """What a backend's reply shows."""

    #: Whether it can mount an emptyDir; None if its reply does not tell.
    can_mount: bool | None
    #: Its version, or why that could not be had.
    detail: str

    @property
    def problem(self) -> str | None:
        """Why it cannot run a sized task. A backend of unknown version gets its chance."""
        if self.can_mount is not False:
            return None
        return (
            f"The Kubeflow Pipelines backend is version {quote(self.detail)}, and shared memory "
            "needs 2.3 or later: each sized step would fail to start. Upgrade the backend, or set "
            "shared memory to off."
        )


def ask_backend(runtime_config: str) -> BackendVersion:
    """Ask the backend of a runtime configuration what it is, and wait a few seconds at most."""
    from elyra.metadata.manager import MetadataManager

    from elyra_shm.host.login import backend_of

    try:
        runtime = MetadataManager(schemaspace="runtimes").get(runtime_config)
        backend = _read(within(_PATIENCE_SECONDS, backend_of(runtime).health))
    except Exception as error:  # it fails again on submit, where Elyra explains it
        backend = BackendVersion(None, f"Asking for it failed: {printable(str(error))[:300]}")
    if backend.can_mount is None:
        _log.warning("elyra-shm cannot tell the KFP backend's version. %s.", backend.detail)
    return backend


def _read(health: object) -> BackendVersion:
    version = text(health, "tag_name") or text(health, "apiServerTagName")
    # Open Data Hub always says "unknown". This key came with KFP 2.14, in that fork too.
    if dig(health, "pipeline_store") is not None:
        return BackendVersion(True, version if release(version) else "2.14 or later")
    if release(version):
        return BackendVersion(release(version) >= _EMPTY_DIR_SINCE, version)
    if version:
        return BackendVersion(None, f"It calls it {quote(version)}")
    return BackendVersion(None, "Its reply has none")
