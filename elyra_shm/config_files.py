"""Jupyter's configuration files, read by traitlets as Jupyter itself reads them."""

import json
from pathlib import Path
from typing import Any

from traitlets.config.loader import Config, JSONFileConfigLoader, PyFileConfigLoader

from elyra_shm.decoding import decode


class _JSONLoader(JSONFileConfigLoader):
    """Also takes a file with a byte order mark, as Windows editors save it."""

    def _read_file_as_dict(self) -> dict[str, Any]:
        return {**json.loads(decode(Path(self.full_filename).read_bytes()))}


def load_config(path: Path) -> Config:
    """Return the sections of a .py or a .json file."""
    loader = PyFileConfigLoader if path.suffix == ".py" else _JSONLoader
    return loader(path.name, path=str(path.parent)).load_config()
