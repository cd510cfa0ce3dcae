"""Our findings among the issues of Elyra's own validation."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from elyra_shm.files.nodes import KEY, has_pipelines, nodes_of, primary_app_data, steps_of
from elyra_shm.files.shapes import Json, text
from elyra_shm.findings import check
from elyra_shm.host.guard import obstacle
from elyra_shm.settings import InvalidSetting, load_settings

_DIALOG_INPUT = "ELYRA_SHM_SIZE="  # named in labextension/src/dialog.ts
_LOCAL_CAVEAT = "a local run uses this machine's own /dev/shm. The size applies on a cluster."


def with_findings(stock: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    async def validate(manager: Any, pipeline: Json) -> Any:
        _adopt_dialog_size(pipeline)
        response = await stock(manager, pipeline)
        _add_findings(response, pipeline, Path(manager.root_dir))
        return response

    return validate


def _adopt_dialog_size(pipeline: Json) -> None:
    """The Run as Pipeline dialog sends our input as a variable, which Elyra then drops."""
    for node in nodes_of(pipeline) if has_pipelines(pipeline) else ():
        variables = node.parameters.get("env_vars")
        for variable in variables if isinstance(variables, list) else ():
            if isinstance(variable, str) and variable.startswith(_DIALOG_INPUT):
                node.parameters[KEY] = {"size": variable.removeprefix(_DIALOG_INPUT)}


def _add_findings(response: Any, pipeline: Json, root: Path) -> None:
    from elyra.pipeline.validation import ValidationSeverity

    try:
        settings = load_settings()
    except InvalidSetting as error:
        response.add_message(str(error), "invalid-setting", severity=ValidationSeverity.Error)
        return
    # Elyra has turned parts of the document into objects.
    document = json.loads(json.dumps(pipeline, default=vars))
    runtime = text(primary_app_data(document), "runtime") or "local"
    reason = obstacle(runtime)
    for step in steps_of(document, root, root=root):
        if runtime == "local":
            step = replace(step, caveat=_LOCAL_CAVEAT)
        for finding in check(step, settings, obstacle=reason):
            response.add_message(
                message=str(finding),
                message_type=finding.code,
                data={"nodeID": step.id, "nodeName": step.name, "propertyName": KEY},
                severity=ValidationSeverity[finding.severity.title()],
            )
