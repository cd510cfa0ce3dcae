"""Finding the runtime configuration that ran a pipeline, and reading what its cluster knows."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.nodes import runtime_of
from elyra_shm.formats.shapes import Json

if TYPE_CHECKING:
    from elyra_shm.cluster.cluster import Cluster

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
        if len(chosen) == 1:
            return chosen[0]
        names = ", ".join(quote(getattr(each, shown_by)) for each in fitting)
        if not fitting:
            raise UserError("No runtime configuration fits this pipeline. Add one in Runtimes.")
        if chosen:
            raise UserError(f"Choose a runtime configuration for this pipeline: {names}.")
        raise UserError(f"No runtime configuration {quote(name)} fits this pipeline. Use {names}.")

    def cluster_of(self, runtime: Any) -> "Cluster":
        # These need Minio and urllib3, which come with Elyra.
        from elyra_shm.cluster.bucket import Bucket
        from elyra_shm.cluster.cluster import Cluster
        from elyra_shm.host.login import backend_of

        if runtime.name not in self._clusters:
            bucket = Bucket(runtime.metadata, runtime.display_name)
            self._clusters[runtime.name] = Cluster(bucket, backend_of(runtime))
        return self._clusters[runtime.name]
