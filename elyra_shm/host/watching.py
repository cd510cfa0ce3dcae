"""Giving script and notebook steps the watcher: in their archives, and in their commands."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from elyra_shm.errors import quote
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.host.delivery import add_watcher
from elyra_shm.host.export import Export, current_export, exporting
from elyra_shm.host.shell import Command, airflow_command, kfp_command
from elyra_shm.host.versions import current_host
from elyra_shm.runs.advice_words import shortage_cure
from elyra_shm.step import Step
from elyra_shm.watched import is_wanted

Stock = Callable[..., Any]

# Argo refuses a workflow over 1 MiB, after a submit that succeeds, and its status needs room too.
_MOST_WORKFLOW_BYTES = 700_000
# What KFP 2.17 adds for each task, beside its definition and settings: its driver, mostly.
_TASK_BYTES = 2400
_MOST_NAMES = 5  # in one warning


def archive(processor: Any, stock: Stock, /, operation: Any) -> Any:
    """Return the archive of a node's files, with the watcher if the node is to be watched."""
    path = stock(processor, operation)
    export = current_export.get()
    if not export or current_host().uses_kfp_v1:
        return path
    step = _scanning_step(export, operation.id, processor)
    if is_wanted(step, export.settings, watch_all=export.watch_all):
        add_watcher(
            Path(path),
            endpoint=export.runtime.metadata["cos_endpoint"],
            bucket=export.runtime.metadata["cos_bucket"],
            folder=export.folders.reports(operation.id, export.mark),
            labels=_labels(export, operation.id),
            cure=shortage_cure(step, export.settings),
            stop_hung_after=export.settings.stop_hung_after,
        )
        export.carry_watcher.add(operation.id)
    return path


def kfp_tasks(processor: Any, stock: Stock, /, pipeline: Any, *args: Any, **kwargs: Any) -> Any:
    """Return the tasks that Elyra hands its KFP template, with our additions to their scripts."""
    with exporting(pipeline) as export:
        tasks = stock(processor, pipeline, *args, **kwargs)
    commands = _known_commands(export, tasks, "component_definition", kfp_command)
    export.watched = _watched_within_argos_limit(export, tasks, commands, processor)
    for key, definition in _texts(export, commands, export.watched).items():
        tasks[key]["component_definition"] = definition
        tasks[key]["component_definition_hash"] = hashlib.sha256(definition.encode()).hexdigest()
    return tasks


def watch_airflow_tasks(export: Export, tasks: dict[str, Any]) -> None:
    """Put our additions in the commands of the tasks that Elyra hands its Airflow template."""
    commands = _known_commands(export, tasks, "argument_list", airflow_command)
    export.watched = frozenset(export.carry_watcher & commands.keys())
    for key, text in _texts(export, commands, export.watched).items():
        tasks[key]["argument_list"] = text


def _scanning_step(export: Export, key: str, processor: Any) -> Step:
    """Return a node's step, able to read its code for the hint."""
    [step] = with_code_uses([export.steps[key]], Path(processor.root_dir))
    return step


def _labels(export: Export, key: str) -> dict[str, object]:
    """Return what the watcher is to put in its report, beside what it measures."""
    mount = export.mounts.get(key)
    labels = {
        "mark": export.mark,
        "digest": export.digests[key].job,
        "parameters": export.digests[key].parameters,
        "file": Path(export.steps[key].filename).name,
        "no_cap": mount is not None and mount.size.is_auto,
    }
    return {name: value for name, value in labels.items() if value is not None}


def _known_commands(
    export: Export, tasks: dict[str, Any], field: str, split: Callable[[str], Command | None]
) -> dict[str, Command]:
    """Return the commands that we have something to add to. Warn of those that we do not know."""
    commands = {}
    unknown = []
    for key, operation in export.pipeline.operations.items():
        needs_more = key in export.mounts or key in export.carry_watcher
        if not operation.is_generic or not needs_more:
            continue
        text = tasks.get(key, {}).get(field)
        command = split(text) if isinstance(text, str) else None
        if command:
            commands[key] = command
        else:
            unknown.append(operation.name)
    if unknown:
        export.warn(
            f"{_listed(unknown)} will get any shared memory that is set, but will not report its "
            f"use, and joblib may move to /dev/shm there: {current_host()} writes a command that "
            "elyra-shm does not know. Upgrade elyra-shm."
        )
    return commands


def _watched_within_argos_limit(
    export: Export, tasks: dict[str, Any], commands: dict[str, Command], processor: Any
) -> frozenset[str]:
    """Return the nodes to watch: all that are wanted, else the likely ones, else none."""

    def fits(watched: frozenset[str]) -> bool:
        return _workflow_bytes(tasks, _texts(export, commands, watched)) <= _MOST_WORKFLOW_BYTES

    wanted = frozenset(export.carry_watcher & commands.keys())
    if not wanted or fits(wanted):
        return wanted
    only_likely = replace(export.settings, watch="likely")
    likely = frozenset(
        key for key in wanted if is_wanted(_scanning_step(export, key, processor), only_likely)
    )
    if likely and fits(likely):
        watched = likely
        who_reports = "only the steps that have a size, or likely need one, will report their use"
    else:
        watched = frozenset()
        who_reports = "no step will report what it used"
    export.warn(
        "This pipeline is too large to be watched, as Argo limits a workflow to 1 MiB. Every "
        f"size is applied, but {who_reports}. To get all reports, split the pipeline."
    )
    return watched


def _workflow_bytes(tasks: dict[str, Any], definitions: dict[str, str]) -> int:
    """Estimate the size of Argo's workflow, if these tasks had these new definitions."""
    total = 0
    for key, task in tasks.items():
        definition = definitions.get(key) or task.get("component_definition")
        parts = [definition, task.get("task_inputs"), task.get("task_modifiers"), task.get("doc")]
        total += _TASK_BYTES + len(json.dumps(parts, default=str, skipkeys=True))
    return total


def _texts(export: Export, commands: dict[str, Command], watched: frozenset[str]) -> dict[str, str]:
    """Return the commands' new texts, if these nodes are watched."""
    return {
        key: command.text(has_mount=key in export.mounts, is_watched=key in watched)
        for key, command in commands.items()
    }


def _listed(names: list[str]) -> str:
    shown = ", ".join(map(quote, names[:_MOST_NAMES]))
    more = len(names) - _MOST_NAMES
    return f"{shown} and {more} more" if more > 0 else shown
