"""The mounts of a pipeline that Elyra has parsed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from elyra_shm.files.nodes import KEY, is_component_input, node_step
from elyra_shm.findings import check, errors_of
from elyra_shm.settings import InvalidSetting, load_settings
from elyra_shm.step import Destination, Mount, Step, resolve


def mounts_of(pipeline: Any, problem: str | None = None) -> dict[str, Mount]:
    """Return the mounts by operation id. `problem` says why none can be made for this runtime.

    Errors are raised as RuntimeError, the one kind that Elyra shows well.
    """
    steps = {
        key: replace(_step(operation, pipeline), destination=Destination(problem=problem))
        for key, operation in pipeline.operations.items()
    }
    try:
        settings = load_settings()
    except InvalidSetting as error:
        if any(step.asks_for_size for step in steps.values()):
            raise RuntimeError(str(error)) from None
        return {}
    if errors := [line for s in steps.values() for line in errors_of(s, check(s, settings))]:
        raise RuntimeError("\n".join(errors))
    mounts = {key: resolve(step, settings).mount for key, step in steps.items()}
    return {key: mount for key, mount in mounts.items() if mount}


def drop_stored_sizes(pipeline: Any) -> None:
    """Remove our key from the operations, or it would become an Airflow operator's argument."""
    for operation in pipeline.operations.values():
        if not is_component_input(operation.component_props.get(KEY)):
            operation.component_props.pop(KEY, None)


def _step(operation: Any, pipeline: Any) -> Step:
    step = node_step(
        operation.name,
        _stored(operation.elyra_props | operation.component_props),
        _stored(pipeline.pipeline_properties),
        generic=operation.is_generic,
    )
    volumes = operation.elyra_props.get("mounted_volumes", [])
    return replace(step, volumes=tuple((volume.path, volume.pvc_name) for volume in volumes))


def _stored(properties: dict[str, Any]) -> dict[str, Any]:
    # Elyra has made an object of the value if it read the pipeline before it loaded us.
    value: Any = properties.get(KEY)
    return properties | {KEY: value.to_dict() if hasattr(value, "to_dict") else value}
