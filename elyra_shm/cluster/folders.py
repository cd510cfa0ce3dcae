"""Where a pipeline's reports and receipts lie in the bucket."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from elyra_shm.formats.nodes import defaults_of, primary_app_data
from elyra_shm.formats.shapes import Json, text

_UNSAFE = re.compile(r"[/\\\x00-\x1f\ud800-\udfff]|^\.*$")


@dataclass(frozen=True)
class Folders:
    """The folders of all pipelines that have one file name. Each mark has its own within them.

    They go by the file's name, since a pipeline can be given another name at each submit.

    >>> Folders("/team/", "training.pipeline").reports("4f2a", "c0ffee")
    'team/elyra-shm/training/4f2a/c0ffee/'
    >>> Folders("", "training.pipeline").receipts()
    'elyra-shm/training/.receipts/'
    """

    #: The pipeline's object storage prefix.
    prefix: str
    file_name: str

    @classmethod
    def of(cls, document: Json, file_name: str) -> "Folders":
        # Elyra prefers the prefix in its older place.
        older = text(primary_app_data(document), "properties", "cos_object_prefix")
        return cls(older or text(defaults_of(document), "cos_object_prefix"), file_name)

    def reports(self, node_id: str, mark: str = "") -> str:
        """Return the folder of a node's reports: those with this mark, or else all."""
        return self._folder(_UNSAFE.sub("_", node_id), mark)

    def receipts(self, mark: str = "") -> str:
        """Return the folder of the receipts: those with this mark, or else all."""
        return self._folder(".receipts", mark)

    def _folder(self, *names: str) -> str:
        stem = _UNSAFE.sub("_", PurePosixPath(self.file_name).stem)
        return f"{PurePosixPath(self.prefix.strip('/'), 'elyra-shm', stem, *names)}/"
