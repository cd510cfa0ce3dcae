"""The mounts of a pipeline that Elyra has parsed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from elyra_shm.files.nodes import KEY, node_step
from elyra_shm.findings import check, errors_of
from elyra_shm.settings import InvalidSetting, load_settings
from elyra_shm.step import Mount, Step, resolve


def mounts_of(pipeline: Any, *, obstacle: str | None = None) -> dict[str, Mount]:
    """Mounts by operation id. Errors are a RuntimeError, the one kind that Elyra shows well."""
    try:
        settings = load_settings()
    except InvalidSetting as error:
        raise RuntimeError(str(error)) from None
    steps = {key: _step(operation, pipeline) for key, operation in pipeline.operations.items()}
    errors = [
        line
        for step in steps.values()
        for line in errors_of(step, check(step, settings, obstacle=obstacle))
    ]
    if errors:
        raise RuntimeError("\n".join(errors))
    mounts = {key: resolve(step, settings).mount for key, step in steps.items()}
    return {key: mount for key, mount in mounts.items() if mount}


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
