"""Giving script and notebook steps the watcher: in their archives, and in their commands."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from elyra_shm.advice.identity import digest_of, parameter_values
from elyra_shm.advice.words import shortage_cure
from elyra_shm.errors import quote
from elyra_shm.host.export import Export, current_export, exporting
from elyra_shm.host.origin import as_stored
from elyra_shm.host.versions import current_host
from elyra_shm.usage.delivery import (
    add_watcher,
    is_watched,
    watched_command,
    watched_component,
    would_upload_watcher,
)
from elyra_shm.usage.reports import reports_folder

Stock = Callable[..., Any]

_log = logging.getLogger("elyra_shm")


def archive(processor: Any, stock: Stock, /, operation: Any) -> Any:
    """Return the archive of a node's files, with the watcher if the node is watched."""
    path, export = stock(processor, operation), current_export.get()
    if (
        export
        and _is_wanted(export, operation)
        and not would_upload_watcher(operation.outputs, operation.id)
    ):
        pipeline = export.pipeline
        runtime = processor._get_metadata_configuration("runtimes", pipeline.runtime_config)
        prefix = pipeline.pipeline_properties.get("cos_object_prefix")
        add_watcher(
            Path(path),
            operation.id,
            endpoint=runtime.metadata["cos_endpoint"],
            bucket=runtime.metadata["cos_bucket"],
            folder=reports_folder(prefix, pipeline.source or pipeline.name, operation.id),
            **_about_step(export, operation.id, Path(processor.root_dir)),
        )
    return path


def _is_wanted(export: Export, operation: Any) -> bool:
    can_report = operation.is_generic and not current_host().uses_kfp_v1
    return can_report and is_watched(export.mounts.get(operation.id), export.settings)


def _about_step(export: Export, key: str, root: Path) -> dict[str, object]:
    """Return what the watcher is to say after a shortage, and what it is to put in its report."""
    pipeline, node, mount = export.pipeline, export.nodes[key], export.mounts.get(key)
    defaults = as_stored(pipeline.pipeline_properties)
    parameters = parameter_values(as_stored(pipeline.parameters) or [])
    labels = {
        "digest": digest_of(node, defaults, parameters, root),
        "file": Path(node.filename).name,
        "no_cap": bool(mount and mount.size.is_auto),
    }
    return {
        "cure": shortage_cure(export.steps[key], export.settings),
        "stop_hung_after": export.settings.stop_hung_after,
        "labels": {name: value for name, value in labels.items() if value is not None},
    }


def kfp_tasks(processor: Any, stock: Stock, /, pipeline: Any, *args: Any, **kwargs: Any) -> Any:
    """Return the tasks that Elyra hands its KFP template, with the watcher in their scripts."""
    with exporting(pipeline) as export:
        tasks = stock(processor, pipeline, *args, **kwargs)
    for task in _rewritten(export, tasks, "component_definition", watched_component):
        definition = task["component_definition"].encode()
        task["component_definition_hash"] = hashlib.sha256(definition).hexdigest()
    return tasks


def watch_airflow_tasks(export: Export, tasks: dict[str, Any]) -> None:
    """Give the watched ones of the tasks for Elyra's Airflow template their new command."""
    _rewritten(export, tasks, "argument_list", watched_command)


def _rewritten(
    export: Export, tasks: dict[str, Any], field: str, rewrite: Callable[[str, str], str | None]
) -> list[Any]:
    """Rewrite a field of each watched task and return those, with a warning for the others."""
    done, unknown = [], []
    for key, operation in export.pipeline.operations.items():
        if not _is_wanted(export, operation):
            continue
        stock = tasks.get(key, {}).get(field)
        if would_upload_watcher(operation.outputs, key):
            why = "%s will not report its use, as its output files would take in the watcher."
            _log.warning(why, quote(operation.name))
        elif isinstance(stock, str) and (watched := rewrite(stock, key)):
            tasks[key][field] = watched
            done.append(tasks[key])
        else:
            unknown.append(quote(operation.name))
    if unknown:
        _log.warning(
            "%s will get any shared memory that is set, but will not report its use: "
            "%s writes a command that elyra-shm does not know.",
            ", ".join(unknown),
            current_host(),
        )
    return done
