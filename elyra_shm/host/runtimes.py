"""Finding the runtime configuration that ran a pipeline, and opening its bucket."""

from typing import Any

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.nodes import runtime_of
from elyra_shm.formats.shapes import Json
from elyra_shm.usage.reports import Bucket

_ON_A_CLUSTER = ("kfp", "airflow")


def runtimes_for(document: Json) -> list[Any]:
    """Return the runtime configurations that can run a pipeline. A generic one runs on any."""
    try:
        from elyra.metadata.manager import MetadataManager
    except ImportError:
        raise UserError(
            "Reading a cluster's reports needs Elyra and its runtime configurations. "
            "Run this on the workbench that submits the pipeline."
        ) from None
    wanted = runtime_of(document)
    schemas = [wanted] if wanted in _ON_A_CLUSTER else _ON_A_CLUSTER
    found = MetadataManager(schemaspace="runtimes").get_all()
    return sorted((each for each in found if each.schema_name in schemas), key=lambda r: r.name)


def choose_runtime(runtimes: list[Any], name: str | None) -> Any:
    """Return the runtime configuration of this name, or the only one."""
    chosen = [each for each in runtimes if name in (None, each.name)]
    names = ", ".join(quote(each.name) for each in runtimes)
    if len(chosen) == 1:
        return chosen[0]
    if not runtimes:
        raise UserError("No runtime configuration fits this pipeline. Add one in Elyra's Runtimes.")
    if chosen:
        raise UserError(f"Choose the runtime configuration that ran this pipeline: {names}.")
    raise UserError(f"No runtime configuration {quote(name)} fits this pipeline. Use {names}.")


def open_bucket(runtime: Any) -> Bucket:
    """Connect to a runtime configuration's bucket, or raise UserError."""
    from elyra_shm.host.bucket import RuntimeBucket  # it imports Elyra, which takes seconds

    return RuntimeBucket(runtime)
