"""Our field in the forms that Elyra serves to the editor."""

from collections.abc import Callable

from elyra_shm import installed
from elyra_shm.formats.nodes import KEY
from elyra_shm.formats.shapes import Json

# The field follows the first of these that a form has. Elyra 3 has no RAM limit, and custom
# components and the pipeline's defaults have no RAM at all.
_GENERIC_ANCHORS = ("memory_limit", "memory")
_OTHER_ANCHORS = ("additional_properties_header", "node_defaults_header")


def node_form(stock: Callable[..., Json], /, *args: object, **kwargs: object) -> Json:
    """Return Elyra's form for a node, with our field in it."""
    return _with_field(stock(*args, **kwargs), "component_parameters")


def defaults_form(stock: Callable[..., Json], /, *args: object, **kwargs: object) -> Json:
    """Return Elyra's form for a pipeline's defaults, with our field in it."""
    return _with_field(stock(*args, **kwargs), "pipeline_defaults")


def _with_field(schema: Json, section: str) -> Json:
    group = schema["properties"][section]
    if KEY not in group["properties"]:  # or it is a custom component's own input
        fields = list(group["properties"].items())
        fields.insert(
            _position(schema, [name for name, _ in fields]), (KEY, installed.schema("property"))
        )
        group["properties"] = dict(fields)
    return schema


def _position(schema: Json, names: list[str]) -> int:
    # A custom component's own inputs may be named "memory" too.
    is_custom = "component_source" in schema["properties"]
    anchors = _OTHER_ANCHORS if is_custom else _GENERIC_ANCHORS + _OTHER_ANCHORS
    return next((names.index(anchor) + 1 for anchor in anchors if anchor in names), len(names))
