"""The mounts of a pipeline that Elyra has parsed, and which of its steps are watched."""

import json
import logging
from typing import Any

from elyra_shm.errors import quote
from elyra_shm.findings import check, errors_of
from elyra_shm.formats.nodes import KEY, Node, is_component_input, step_of
from elyra_shm.host.versions import current_host
from elyra_shm.settings import InvalidSetting, load_settings
from elyra_shm.step import Mount, resolve
from elyra_shm.usage.delivery import is_watched, would_upload_watcher


def mounts_of(pipeline: Any, problem: str | None = None) -> dict[str, Mount]:
    """Return the mounts by operation id. `problem` says why none can be made for this runtime.

    Errors are raised as RuntimeError, the one kind that Elyra shows well.
    """
    # Elyra has already given each operation the other defaults that it gets.
    defaults = {KEY: as_stored(pipeline.pipeline_properties.get(KEY))}
    nodes = {key: _node(operation) for key, operation in pipeline.operations.items()}
    steps = {key: step_of(node, defaults, pipeline.runtime, problem) for key, node in nodes.items()}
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


def watched_of(pipeline: Any, mounts: dict[str, Mount]) -> list[str]:
    """Return the ids of the script and notebook operations that get the watcher."""
    try:
        settings = load_settings()
    except InvalidSetting:  # so nothing has a size, and it goes on as under stock Elyra
        return []
    if current_host().uses_kfp_v1:
        return []
    watched = []
    for key, operation in pipeline.operations.items():
        if not operation.is_generic or not is_watched(mounts.get(key), settings):
            continue
        if would_upload_watcher(operation.outputs, key):
            why = "%s will not report its use, as its output files would take in the watcher."
            logging.getLogger("elyra_shm").warning(why, quote(operation.name))
        else:
            watched.append(key)
    return watched


def drop_stored_sizes(pipeline: Any) -> None:
    """Remove our key from the operations, or it would become an Airflow operator's argument."""
    for operation in pipeline.operations.values():
        if not is_component_input(operation.component_props.get(KEY)):
            operation.component_props.pop(KEY, None)


def as_stored(value: object) -> Any:
    """Return plain JSON for a value in which Elyra has turned properties into objects."""
    return json.loads(json.dumps(value, default=lambda each: getattr(each, "__dict__", None)))


def _node(operation: Any) -> Node:
    parameters = as_stored(operation.elyra_props | operation.component_props)
    app_data = {"label": operation.name, "component_parameters": parameters}
    # Elyra leaves the volumes of a node in a supernode among its other parameters, unused.
    in_supernode = "mounted_volumes" in operation.component_props
    return Node({"op": operation.classifier, "app_data": app_data}, in_supernode=in_supernode)
