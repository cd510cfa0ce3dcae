"""Our findings among the issues of Elyra's own validation."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from elyra_shm.files.nodes import KEY, has_pipelines, nodes_of, primary_app_data, steps_of
from elyra_shm.files.shapes import Json, text
from elyra_shm.findings import check
from elyra_shm.settings import InvalidSetting, load_settings
from elyra_shm.step import Step

_DIALOG_INPUT = "ELYRA_SHM_SIZE="  # named in labextension/src/dialog.ts


async def validate(
    runtime_problem: Callable[[str], str | None],
    manager: Any,
    stock: Callable[..., Awaitable[Any]],
    /,
    pipeline: Json,
) -> Any:
    """Validate as Elyra does, and add each node's findings to the response."""
    _adopt_dialog_size(pipeline)
    response = await stock(manager, pipeline)
    if has_pipelines(pipeline):
        # Elyra has turned parts of the document into objects, and has named the runtime in it.
        document = json.loads(json.dumps(pipeline, default=vars))
        runtime, root = (
            text(primary_app_data(document), "runtime") or "local",
            Path(manager.root_dir),
        )
        problem = runtime_problem(runtime)
        _add_findings(
            response, steps_of(document, root, root=root, runtime=runtime, problem=problem)
        )
    return response


def _adopt_dialog_size(pipeline: Json) -> None:
    """The Run as Pipeline dialog sends our input as a variable, which Elyra then drops."""
    for node in nodes_of(pipeline) if has_pipelines(pipeline) else ():
        variables = node.parameters.get("env_vars")
        for variable in variables if isinstance(variables, list) else ():
            if isinstance(variable, str) and variable.startswith(_DIALOG_INPUT):
                node.parameters[KEY] = {"size": variable.removeprefix(_DIALOG_INPUT)}


def _add_findings(response: Any, steps: list[Step]) -> None:
    from elyra.pipeline.validation import ValidationSeverity

    try:
        settings = load_settings()
    except InvalidSetting as error:
        # A pipeline with no size loses at most the site's default, so it goes ahead.
        severity = "Error" if any(step.asks_for_size for step in steps) else "Warning"
        response.add_message(str(error), "invalid-setting", severity=ValidationSeverity[severity])
        return
    for step in steps:
        for finding in check(step, settings):
            response.add_message(
                message=str(finding),
                message_type=finding.code,
                data={"nodeID": step.id, "nodeName": step.name, "propertyName": KEY},
                severity=ValidationSeverity[finding.severity.title()],
            )
