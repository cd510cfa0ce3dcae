"""An entry point that adapts Elyra before `elyra-pipeline` reads its file.

With no component catalog, Elyra loads its processors, and so `hook`, only while it reads the file.
That is too late to learn the file's path, or to keep a size among its defaults. But the command
first looks up its runtime configuration, for which Elyra loads each provider of schemas.
"""

import sys

from elyra.metadata.schema import SchemasProvider


class NoSchemas(SchemasProvider):  # type: ignore[misc]
    def get_schemas(self) -> list[object]:
        if "elyra.cli.pipeline_app" in sys.modules:
            from elyra_shm.host.hook import adapt_elyra

            adapt_elyra()
        return []
