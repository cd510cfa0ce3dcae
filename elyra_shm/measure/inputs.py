"""What a node is given on the cluster, and how much of that it can be given here."""

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.nodes import Node, defaults_of, stored_pairs
from elyra_shm.formats.shapes import Json, scaled, texts
from elyra_shm.formats.variables import parameter_defaults, variables_of

# A null character, or half of a surrogate pair.
_IMPOSSIBLE_CHARACTER = re.compile("[\0\ud800-\udfff]")


def environment_of(document: Json, node: Node, overrides: Mapping[str, str]) -> dict[str, str]:
    """Return a node's variables, with `overrides` in place of its parameters' defaults."""
    parameters = parameter_defaults(document) | dict(overrides)
    environment = {"ELYRA_RUNTIME_ENV": "local"}
    # On the cluster joblib stays out of /dev/shm, with a size or with none. Here there is room.
    if "JOBLIB_TEMP_FOLDER" not in os.environ:
        environment["JOBLIB_TEMP_FOLDER"] = tempfile.gettempdir()
    environment |= variables_of(node, defaults_of(document), parameters)
    for name, value in environment.items():
        if "=" in name or _IMPOSSIBLE_CHARACTER.search(name + value):
            raise UserError(
                f"the environment variable {quote(name)} has = in its name, "
                "or a character that no variable can hold."
            )
    return environment


def missing_inputs(document: Json, node: Node, environment: Mapping[str, str]) -> list[str]:
    """Return a few words for each parameter, secret, claim or GPU that the node must do without."""
    variables = {*os.environ, *environment}
    missing = []
    for name in texts(node.parameters, "pipeline_parameters"):
        if name and name not in variables:
            missing.append(f"a value for the parameter {quote(name)}")
    for name in _with_defaults(document, node, "kubernetes_secrets", "env_var", "name"):
        if name and name not in variables:
            missing.append(f"the secret for {quote(name)}")
    claims = _with_defaults(document, node, "mounted_volumes", "path", "pvc_name")
    for path, claim in claims.items():
        if path and not os.path.ismount("/" + path.lstrip("/")):
            missing.append(f"the claim {quote(claim)}")
    gpus = scaled(node.parameters.get("gpu")) or 0
    if gpus > _gpus_here():
        missing.append(f"its {gpus} GPUs" if gpus > 1 else "its GPU")
    return missing


def _with_defaults(document: Json, node: Node, field: str, key: str, value: str) -> dict[str, str]:
    """Return the entries of a node's list field over those of the pipeline's defaults."""
    defaults = stored_pairs(defaults_of(document).get(field), key, value)
    own = stored_pairs(node.parameters.get(field), key, value)
    return defaults | own


def _gpus_here() -> int:
    return len(list(Path("/dev").glob("nvidia[0-9]*")))
