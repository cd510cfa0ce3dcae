"""Elyra's .pipeline files."""

from elyra_shm.errors import quote
from elyra_shm.files import json_text
from elyra_shm.files.disk import BadContent
from elyra_shm.files.nodes import (
    KEY,
    defaults_of,
    nodes_of,
    primary_app_data,
    primary_index,
    steps_of,
)
from elyra_shm.files.shapes import Json, scaled
from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize, Size
from elyra_shm.step import Step

_FORMATS = range(3, 9)
_NODE_PARAMETERS_SINCE = 4
_DEFAULTS_SINCE = 7
_MIGRATE = "Open it in Elyra's editor, accept the migration, save, and try again."


class ElyraPipeline:
    def __init__(self, text: str, document: Json) -> None:
        self.document = document
        self._text = text
        stored_format = primary_app_data(document).get("version")
        self._format = scaled(stored_format) or 0
        if self._format not in _FORMATS:
            fix = "Upgrade elyra-shm." if self._format > _FORMATS[-1] else _MIGRATE
            raise BadContent(f"its format is {quote(stored_format)}, and we read 3 to 8. {fix}")
        self.steps = steps_of(document)

    def with_sizes(
        self, sizes: dict[int, str] | str, settings: SharedMemory
    ) -> tuple[str, list[Step]]:
        """Return the new text and the resized steps, for sizes by step index or a default."""
        if self._format < (_DEFAULTS_SINCE if isinstance(sizes, str) else _NODE_PARAMETERS_SINCE):
            raise BadContent(f"format {self._format} has no place for this value. {_MIGRATE}")
        if isinstance(sizes, str):
            home = ("pipelines", primary_index(self.document), "app_data", "properties")
            values = [_value((*home, "pipeline_defaults"), defaults_of(self.document), sizes)]
        else:
            nodes = list(nodes_of(self.document))
            values = [
                _value((*nodes[i].path, "app_data", "component_parameters"), nodes[i].parameters, t)
                for i, t in sizes.items()
            ]
        text = json_text.set_values(self._text, dict(values))
        steps = steps_of(json_text.parse(text))
        if isinstance(sizes, str):
            return text, [step for step in steps if not step.own]
        return text, [steps[index] for index in sizes]


def _value(path: json_text.Keys, parameters: Json, typed: str) -> tuple[json_text.Keys, object]:
    """Return where to write, and what: the size alone, unless a stored `units` would alter it."""
    stored = parameters.get(KEY)
    try:
        fits = not isinstance(stored, dict) or (
            Size.parse(stored | {"size": typed}) == Size.parse(typed)
        )
    except InvalidSize:
        fits = False
    return ((*path, KEY, "size"), typed) if fits else ((*path, KEY), {"size": typed})
