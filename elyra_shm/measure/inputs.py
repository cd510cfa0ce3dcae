"""What a node is given on the cluster, and how much of that it can be given here."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from elyra_shm.advice.identity import parameter_defaults, variables_of
from elyra_shm.errors import UserError, quote
from elyra_shm.formats.nodes import Node, defaults_of, stored_pairs
from elyra_shm.formats.shapes import Json, scaled, texts


def environment_of(document: Json, node: Node, overrides: Mapping[str, str]) -> dict[str, str]:
    """Return a node's variables, with `overrides` in place of its parameters' defaults."""
    parameters = parameter_defaults(document) | dict(overrides)
    environment = {"ELYRA_RUNTIME_ENV": "local"}
    environment |= variables_of(node, defaults_of(document), parameters)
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

    def pairs(field: str, key: str, value: str) -> dict[str, str]:
        shared, own = (place.get(field) for place in (defaults_of(document), node.parameters))
        return stored_pairs(shared, key, value) | stored_pairs(own, key, value)

    for name in texts(node.parameters, "pipeline_parameters"):
        if name and name not in given:
            yield f"a value for the parameter {quote(name)}"
    for name in pairs("kubernetes_secrets", "env_var", "name"):
        if name and name not in given:
            yield f"the secret for {quote(name)}"
    for path, claim in pairs("mounted_volumes", "path", "pvc_name").items():
        if path and not os.path.ismount("/" + path.lstrip("/")):
            yield f"the claim {quote(claim)}"
    gpus = scaled(node.parameters.get("gpu")) or 0
    if gpus > len(list(Path("/dev").glob("nvidia[0-9]*"))):
        yield f"its {gpus} GPUs" if gpus > 1 else "its GPU"
