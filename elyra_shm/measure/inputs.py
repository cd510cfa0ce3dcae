"""What a node is given on the cluster, and how much of that it can be given here."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.nodes import Node, defaults_of, primary_app_data, stored_pairs
from elyra_shm.formats.shapes import Json, dig, records, scaled, text


def parameter_defaults(document: Json) -> dict[str, str]:
    """Return each pipeline parameter's default as a step gets it; empty if it has none."""
    found = {}
    for each in records(primary_app_data(document), "properties", "pipeline_parameters"):
        values = (dig(each, "value"), dig(each, "default_value", "value"))
        value = next((value for value in values if value not in (None, "")), "")
        found[text(each, "name")] = value if isinstance(value, str) else json.dumps(value)
    return found


def environment_of(document: Json, node: Node, overrides: Mapping[str, str]) -> dict[str, str]:
    """Return a node's variables. As in Elyra's bootstrapper, a parameter never replaces one."""
    values = parameter_defaults(document) | dict(overrides)
    parameters = {name: values.get(name, "") for name in _parameter_names(node)}
    environment = {"ELYRA_RUNTIME_ENV": "local"}
    for variables in (parameters, *_pairs(document, node, "env_vars", "env_var", "value")):
        environment |= {name: value for name, value in variables.items() if name and value}
    for name, value in environment.items():
        if "=" in name or any(
            char == "\0" or "\ud800" <= char <= "\udfff" for char in name + value
        ):
            raise UserError(
                f"the environment variable {quote(name)} has = in its name, "
                "or a character that no variable can hold."
            )
    return environment


def missing_inputs(document: Json, node: Node, environment: Mapping[str, str]) -> Iterator[str]:
    """Yield a few words for each parameter, secret, claim or GPU that the node must do without."""
    given = {*os.environ, *environment}
    for name in _parameter_names(node):
        if name not in given:
            yield f"a value for the parameter {quote(name)}"
    shared, own = _pairs(document, node, "kubernetes_secrets", "env_var", "name")
    for name in shared | own:
        if name and name not in given:
            yield f"the secret for {quote(name)}"
    shared, own = _pairs(document, node, "mounted_volumes", "path", "pvc_name")
    for path, claim in (shared | own).items():
        if path and not os.path.ismount("/" + path.lstrip("/")):
            yield f"the claim {quote(claim)}"
    gpus = scaled(node.parameters.get("gpu")) or 0
    if gpus > len(list(Path("/dev").glob("nvidia[0-9]*"))):
        yield f"its {gpus} GPUs" if gpus > 1 else "its GPU"


def _parameter_names(node: Node) -> list[str]:
    names = node.parameters.get("pipeline_parameters")
    return [n for n in names if n and isinstance(n, str)] if isinstance(names, list) else []


def _pairs(document: Json, node: Node, field: str, key: str, value: str) -> list[dict[str, str]]:
    """Return the pipeline's defaults for a list field, and then the node's own."""
    places = (defaults_of(document), node.parameters)
    return [stored_pairs(place.get(field), key, value) for place in places]
