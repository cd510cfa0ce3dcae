"""KFP's Kubernetes manifest format, which has both specs inside a PipelineVersion object."""

from typing import Any

from elyra_shm.formats.disk import Unsupported
from elyra_shm.formats.kfp_v2 import KfpPipeline
from elyra_shm.formats.shapes import Json, mapping


class KfpManifest(KfpPipeline):
    def _parts(self, documents: list[Any]) -> tuple[Json, Json]:
        version = mapping(documents[self._position], "spec")
        if "pipelineSpec" not in version:
            raise Unsupported(
                "it is a PipelineVersion with no pipelineSpec. Give the compiled pipeline."
            )
        return mapping(version, "pipelineSpec"), mapping(version, "platformSpec")

    def _check_layout(self, documents: list[Any]) -> None:
        """Any objects may stand beside it."""

    def _store_platform(self, documents: list[Any], platform: Json) -> None:
        version = documents[self._position]["spec"]
        version["platformSpec"] = platform
        if not platform:
            del version["platformSpec"]
