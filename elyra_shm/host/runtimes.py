"""Finding the runtime configuration that ran a pipeline, and reading what its cluster knows."""

from functools import cached_property
from typing import Any

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.nodes import runtime_of
from elyra_shm.formats.shapes import Json
from elyra_shm.usage.history import Cluster

_ON_A_CLUSTER = ("kfp", "airflow")


class Runtimes:
    """Elyra's runtime configurations. Each is read once, and connected to once."""

    def __init__(self) -> None:
        self._clusters: dict[str, Cluster] = {}

    @cached_property
    def _all(self) -> list[Any]:
        try:
            from elyra.metadata.manager import MetadataManager
        except ImportError:
            raise UserError(
                "Reading a cluster's runs needs Elyra. Run this on the workbench that submits the "
                "pipeline, or install the [elyra] or [odh] extra."
            ) from None
        return sorted(MetadataManager(schemaspace="runtimes").get_all(), key=lambda r: r.name)

    def that_fit(self, document: Json) -> list[Any]:
        """Return those that can run a pipeline. A generic one runs on any."""
        wanted = runtime_of(document)
        schemas = [wanted] if wanted in _ON_A_CLUSTER else _ON_A_CLUSTER
        return [each for each in self._all if each.schema_name in schemas]

    def choose(self, document: Json, name: str | None, shown_by: str = "name") -> Any:
        """Return the one of this name, or the only one that fits a pipeline."""
        fitting = self.that_fit(document)
        chosen = [each for each in fitting if name in (None, each.name)]
        names = ", ".join(quote(getattr(each, shown_by)) for each in fitting)
        if len(chosen) == 1:
            return chosen[0]
        if not fitting:
            raise UserError("No runtime configuration fits this pipeline. Add one in Runtimes.")
        if chosen:
            raise UserError(f"Choose the runtime configuration that ran this pipeline: {names}.")
        raise UserError(f"No runtime configuration {quote(name)} fits this pipeline. Use {names}.")

    def cluster_of(self, runtime: Any) -> Cluster:
        from elyra_shm.host.backend import KfpBackend
        from elyra_shm.host.bucket import RuntimeBucket  # Minio comes with Elyra

        if runtime.name not in self._clusters:
            self._clusters[runtime.name] = Cluster(RuntimeBucket(runtime), KfpBackend.of(runtime))
        return self._clusters[runtime.name]
