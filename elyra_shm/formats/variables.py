"""A node's variables, and the values of a pipeline's parameters."""

import json
from collections.abc import Mapping

from elyra_shm.formats.nodes import Node, primary_app_data, stored_pairs
from elyra_shm.formats.shapes import Json, dig, records, text, texts


def parameters_of(document: Json) -> list[Json]:
    """Return the pipeline's parameters, as they are stored."""
    return records(primary_app_data(document), "properties", "pipeline_parameters")


def parameter_defaults(document: Json) -> dict[str, str]:
    """Return each pipeline parameter's value as text; empty if it has none."""
    return {text(each, "name").strip(): _value_of(each) for each in parameters_of(document)}


def variables_of(node: Node, defaults: Json, parameters: Mapping[str, str]) -> dict[str, str]:
    """Return a node's variables. As in Elyra's bootstrapper, a parameter never replaces one."""
    taken = texts(node.parameters, "pipeline_parameters")
    layers = [
        {name: parameters.get(name, "") for name in taken},
        stored_pairs(defaults.get("env_vars"), "env_var", "value"),
        stored_pairs(node.parameters.get("env_vars"), "env_var", "value"),
    ]
    return {name: value for layer in layers for name, value in layer.items() if name and value}


def parameter_text(value: object) -> str:
    """Return a parameter's value as text.

    >>> [parameter_text(each) for each in (None, " a ", True, 0.5, 2.0)]
    ['', 'a', 'true', '0.5', '2']
    """
    if value is None:
        return ""
    if isinstance(value, str):
        return value.strip()  # as Elyra does
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # the editor cannot tell 2.0 from 2
    return json.dumps(value)


def _value_of(parameter: Json) -> str:
    given = parameter_text(parameter.get("value"))
    return given or parameter_text(dig(parameter, "default_value", "value"))
