"""Opening the .pipeline that `usage` and `explain` are given."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.shapes import Json
from elyra_shm.step import Step


def open_source(path: Path, names: Sequence[str]) -> tuple[Json, list[Step]]:
    """Return a .pipeline's document, and its steps of these names, or all if none is given."""
    warnings.filterwarnings("ignore", "This client only works with")  # kfp says so to everyone
    file = open_pipeline(path)
    steps, chosen = file.source.steps, dict.fromkeys(map(file.find, names))
    return file.source.document, [steps[index] for index in chosen] if names else steps
