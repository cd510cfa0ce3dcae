"""Our field in the forms that Elyra serves to the editor."""

from collections.abc import Callable

from elyra_shm.formats.nodes import KEY
from elyra_shm.formats.shapes import Json
from elyra_shm.installed import schema

# The field follows the first of these that a form has. Elyra 3 has no RAM limit, and custom
# components and the pipeline's defaults have no RAM at all.
_GENERIC_ANCHORS = ("memory_limit", "memory")
_OTHER_ANCHORS = ("additional_properties_header", "node_defaults_header")


def with_field(stock: Callable[..., Json], /, *args: object, **kwargs: object) -> Json:
    """Return Elyra's form for a node or for a pipeline's defaults, with our field in it."""
    form = stock(*args, **kwargs)
    sections = form["properties"]
    group = sections.get("pipeline_defaults") or sections["component_parameters"]
    if KEY not in group["properties"]:  # or it is a custom component's own input
        fields = list(group["properties"].items())
        fields.insert(_position(sections, list(group["properties"])), (KEY, schema("property")))
        group["properties"] = dict(fields)
    return form


def _position(sections: Json, names: list[str]) -> int:
    """Return where our field goes among the fields of these names."""
    anchors: tuple[str, ...] = _OTHER_ANCHORS
    is_custom = "component_source" in sections  # its own inputs may be named "memory" too
    if not is_custom:
        anchors = _GENERIC_ANCHORS + anchors
    for anchor in anchors:
        if anchor in names:
            return names.index(anchor) + 1
    return len(names)
