"""Which file a pipeline came from. Elyra itself passes on no more than the file's name.

The editor, and our reading of a file, leave a note in the document. It is never saved.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.marks import mark_of, mark_of_unknown
from elyra_shm.formats.nodes import has_pipelines, primary_app_data
from elyra_shm.formats.shapes import Json, text
from elyra_shm.runs.receipt import Digest

_NOTE = "elyra_shm"  # the editor writes it too


@dataclass(frozen=True)
class Origin:
    """A pipeline as Elyra's parser was given it."""

    #: Its nodes name their files from `root`, or by whole paths.
    document: Json
    root: Path
    path: Path | None
    #: The run that the Run dialog asks to go on from.
    resume: str


def note_path(
    definition: Any,
    stock: Callable[..., None],
    /,
    pipeline_path: str | None = None,
    *args: Any,
    **kwargs: Any,
) -> None:
    """Make Elyra's PipelineDefinition, with a note of the file that it was read from, if any."""
    stock(definition, pipeline_path, *args, **kwargs)
    document = definition.to_dict()
    if pipeline_path and has_pipelines(document):
        note_file(document, Path(pipeline_path))


def note_file(document: Json, path: Path) -> None:
    """Note in a document which file it was read from."""
    primary_app_data(document)[_NOTE] = {"path": str(path.absolute())}


def parse(parser: Any, stock: Callable[..., Any], /, pipeline_json: Json) -> Any:
    """Parse as Elyra does, and keep the document with the result."""
    document = as_stored(pipeline_json)  # a copy, as the parser takes properties out of it
    pipeline = stock(parser, pipeline_json)
    pipeline.elyra_shm_document = document
    return pipeline


def origin_of(pipeline: Any) -> Origin | None:
    """Return where a pipeline came from, or None if a program built it without Elyra's parser."""
    from elyra.pipeline.processor import PipelineProcessorManager

    document = getattr(pipeline, "elyra_shm_document", None)
    if document is None:
        return None
    root = Path(PipelineProcessorManager.instance().root_dir)
    note = primary_app_data(document).get(_NOTE)
    path = text(note, "path")
    is_known = path and "\0" not in path
    return Origin(document, root, root / path if is_known else None, text(note, "resume"))


def mark_of_pipeline(pipeline: Any) -> str:
    """Return the mark of a pipeline's file, or one that is no file's if that is not known."""
    origin = origin_of(pipeline)
    if origin and origin.path:
        return mark_of(origin.path)
    return mark_of_unknown(pipeline.source or pipeline.name)


def digests_of_pipeline(pipeline: Any) -> dict[str, Digest]:
    """Return the digest of each operation, from the files that Elyra would pack now."""
    origin = origin_of(pipeline)
    digests = digests_of(origin.document, origin.root) if origin else {}
    unknown = Digest(None, problem="it was not exported from a .pipeline file")
    return {key: digests.get(key, unknown) for key in pipeline.operations}


def as_stored(value: object) -> Any:
    """Return plain JSON for a value in which Elyra has turned properties into objects."""
    return json.loads(json.dumps(value, default=lambda each: getattr(each, "__dict__", None)))
