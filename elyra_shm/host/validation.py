"""Our findings among the issues of Elyra's own validation."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from elyra_shm.findings import check
from elyra_shm.formats.nodes import KEY, has_pipelines, nodes_of, primary_app_data, steps_of
from elyra_shm.formats.shapes import Json, text, texts
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.host.origin import as_stored
from elyra_shm.settings import InvalidSetting, load_settings
from elyra_shm.step import Step

_DIALOG_INPUT = "ELYRA_SHM_SIZE="  # named in labextension/src/dialogs/file-dialog.ts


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
        document = as_stored(pipeline)
        root = Path(manager.root_dir)
        runtime = text(primary_app_data(document), "runtime") or "local"  # Elyra has just set it
        steps = steps_of(document, runtime, runtime_problem(runtime))
        # In a thread, as it reads the nodes' code.
        await asyncio.to_thread(_add_findings, response, with_code_uses(steps, root, root))
    return response


def _adopt_dialog_size(pipeline: Json) -> None:
    """Store the size from the Run as Pipeline dialog, which sends it as a variable."""
    if not has_pipelines(pipeline):
        return
    for node in nodes_of(pipeline):
        for variable in texts(node.parameters, "env_vars"):
            if variable.startswith(_DIALOG_INPUT):
                node.parameters[KEY] = {"size": variable.removeprefix(_DIALOG_INPUT)}


def _add_findings(response: Any, steps: list[Step]) -> None:
    from elyra.pipeline.validation import ValidationSeverity

    try:
        settings = load_settings()
    except InvalidSetting as error:
        # A pipeline with no size loses at most the site's default, so it goes ahead.
        severity = "Error" if any(step.asks_for_size for step in steps) else "Warning"
        response.add_message(
            message=str(error),
            message_type="invalid-setting",
            data={"line": str(error)},
            severity=ValidationSeverity[severity],
        )
        return
    for step in steps:
        for finding in check(step, settings):
            line = f"{step.name}: {finding.message}"  # for the editor's dialogs
            response.add_message(
                message=str(finding),
                message_type=finding.code,
                data={"nodeID": step.id, "nodeName": step.name, "propertyName": KEY, "line": line},
                severity=ValidationSeverity[finding.severity.title()],
            )
