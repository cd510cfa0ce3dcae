"""Elyra's entry points into this package, and every name of Elyra's that we replace."""

import logging
import sys
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Any

from elyra_shm.host import airflow, export, kfp, origin, speed, validation, watching
from elyra_shm.host.forms import with_field
from elyra_shm.host.patching import Patch
from elyra_shm.host.versions import current_host, installation_problem

_log = logging.getLogger("elyra_shm")
_UNWATCHED = "Steps will get their shared memory, but will not report its use"
_UNMARKED = "Steps will get their shared memory, but a run may not be told from a copy's"


def adapt_elyra() -> None:
    """Adapt what all of Elyra's runtimes share."""
    _attach("elyra")


def kfp_processor(**options: object) -> None:
    """Adapt Elyra's KFP processor in place, so that a site's subclass of it gets sizes too."""
    _attach("elyra")
    _attach("kfp")


def airflow_processor(**options: object) -> None:
    """Adapt Elyra's Airflow processor in place."""
    _attach("elyra")
    _attach("airflow")


def runtime_problem(runtime: str | None) -> str | None:
    """Say why a size cannot reach a runtime's pods from here; None if it can, or need not."""
    manager = _started_manager()
    if manager is None or runtime in (None, "local"):
        return installation_problem(runtime)
    if not manager.is_supported_runtime(runtime):
        return f"The runtime '{runtime}' is not enabled. Add it to ELYRA_PROCESSOR_RUNTIMES."
    were_entry_points_loaded = _attach.cache_info().currsize > 0
    if not were_entry_points_loaded:
        return "Elyra did not load this package's entry points: reinstall elyra-shm."
    processor = type(manager.get_processor_for_runtime(runtime))
    for base in processor.__mro__:
        for group in ("kfp", "airflow"):
            if base.__module__.startswith(f"elyra.pipeline.{group}."):
                return current_host().problem(group) or _attach("elyra") or _attach(group)
    return (
        f"The runtime '{runtime}' is served by {processor.__module__}, and elyra-shm serves only "
        "Elyra's KFP and Airflow processors. Set shared memory to off."
    )


def _started_manager() -> Any:
    """Return Elyra's manager of processors, or None if there is none yet. Imports no Elyra."""
    module = sys.modules.get("elyra.pipeline.processor")
    if module and module.PipelineProcessorManager.initialized():
        return module.PipelineProcessorManager.instance()
    return None


async def _guarded(
    manager: Any, stock: Callable[..., Awaitable[Any]], /, pipeline: Any, *args: Any, **kwargs: Any
) -> Any:
    """Export or submit, unless the pipeline has a size that its runtime cannot get here."""
    problem = runtime_problem(pipeline.runtime)
    if problem:
        export.Export(pipeline, problem)  # raises if it has a size
        export.drop_stored_sizes(pipeline)
    result = await stock(manager, pipeline, *args, **kwargs)
    should_have_mounts = not problem and pipeline.runtime != "local"
    if should_have_mounts and export.is_unchecked(pipeline):
        raise RuntimeError(
            f"The pipeline was written or submitted, but its steps may lack their shared memory: "
            f"{current_host()} went around elyra-shm's check. Upgrade elyra-shm."
        )
    export.send_warnings(pipeline)
    return result


def _add_unless_none(registry: Any, stock: Callable[..., None], /, processor_instance: Any) -> None:
    if processor_instance is not None:
        stock(registry, processor_instance)


def _keep_as_stored(stock: object, /, value: object = None) -> object:
    return value


_validate = partial(validation.validate, runtime_problem)
_optional = partial(Patch, optional=True)
_for_watcher = partial(Patch, optional=True, warning=_UNWATCHED)
_for_receipts = partial(Patch, optional=True, warning=_UNMARKED)
_KFP = "KfpPipelineProcessor."
_AIRFLOW = "AirflowPipelineProcessor."

#: By group, every name that we replace. Without one that is not optional, sizes are refused.
PATCHES = {
    "elyra": (
        # Our entry points return no processor, which Elyra would log as an error.
        _optional("registry", "PipelineProcessorRegistry._add_processor", _add_unless_none),
        # Adds our findings, and takes the size from "Run as Pipeline".
        Patch("validation", "PipelineValidationManager.validate", _validate),
        # These two refuse a size that would be dropped, even if validation was skipped.
        Patch("processor", "PipelineProcessorManager.export", _guarded),
        Patch("processor", "PipelineProcessorManager.process", _guarded),
        # Keeps the pipeline default as it is stored. Elyra drops a bare value.
        Patch("properties", "CustomSharedMemorySize.get_single_instance", _keep_as_stored),
        # With these two, Elyra hides its old field and leaves the key alone, in supernodes too.
        Patch("properties", "CustomSharedMemorySize.applies_to_generic", False),
        Patch("properties", "CustomSharedMemorySize.applies_to_custom", False),
        # These two add our field to the forms.
        Patch("component_catalog", "ComponentCache.to_canvas_properties", with_field),
        Patch("pipeline_definition", "PipelineDefinition.get_pipeline_properties", with_field),
        # These two carry the file's path and its document to the export, for marks and digests.
        _for_receipts("pipeline_definition", "PipelineDefinition.__init__", origin.note_path),
        _for_receipts("parser", "PipelineParser.parse", origin.parse),
        # Gives each export its own folder for archives, which Elyra names by node id alone.
        _optional(".util.archive", "create_project_temp_dir", export.archive_folder),
        # Adds the watcher to a watched node's archive.
        _for_watcher(
            "processor", "RuntimePipelineProcessor._generate_dependency_archive", watching.archive
        ),
    ),
    "kfp": (
        # Resolves the mounts before anything is uploaded.
        Patch("kfp", _KFP + "export", kfp.export),
        # Does so too, asks for the backend's version, plans a resume, and leaves a receipt.
        Patch("kfp", _KFP + "process", kfp.submit),
        # Adds the mounts.
        Patch("kfp", _KFP + "_generate_pipeline_dsl", kfp.generate),
        # Checks the YAML. Elyra's own also mixes up exports that run at once.
        Patch("kfp", _KFP + "_compile_pipeline_dsl", kfp.compile_to_file),
        # Adds the shell that runs the watcher to a watched node's command.
        _for_watcher("kfp", _KFP + "_generate_workflow_tasks", watching.kfp_tasks),
        # Starts a resumed run without its kept steps, and makes no version of it.
        _optional("kfp", "ArgoClient", kfp.client),
        # Skips the slow formatters, unless people will read the code.
        _optional("kfp", "fix_code", speed.fix_code),
    ),
    "airflow": (
        # Resolves the mounts, and checks the DAG.
        Patch("airflow", _AIRFLOW + "create_pipeline_file", airflow.create_pipeline_file),
        # These three add the watcher, the volume, and its mount, which Elyra leaves out.
        Patch("airflow", _AIRFLOW + "_cc_pipeline", airflow.tasks_with_mounts),
        Patch("airflow", _AIRFLOW + "render_volumes", airflow.render_volumes),
        Patch("airflow", _AIRFLOW + "render_mounts", airflow.render_mounts),
        # Writes a pod_override for a sized operator, as providers now refuse Elyra's form.
        Patch("airflow", _AIRFLOW + "render_elyra_owned_properties", airflow.render_config),
    ),
}


@cache
def _attach(group: str) -> str | None:
    """Apply a group of patches, once. Return why sizes must be refused, if they must."""
    host = current_host()
    is_processor = group != "elyra"
    if is_processor:
        problem = host.problem(group) or _attach("elyra")
        if problem:
            return problem
    fitting = [patch for patch in PATCHES[group] if patch.fits()]
    unfit = [patch for patch in PATCHES[group] if patch not in fitting]
    missing = [patch.name for patch in unfit if not patch.optional]
    # A processor is adapted whole or not at all. The others stand alone, so that a guard holds.
    if not (is_processor and missing):
        for patch in fitting:
            patch.apply()
    if missing:
        problem = f"elyra-shm cannot attach to {host}, which has no {missing[0]} as we know it."
        _log.warning("Pipelines with a shared memory size will be refused: %s", problem)
        return f"{problem} Upgrade elyra-shm."
    for patch in unfit:
        if patch.warning:
            _log.warning("%s: %s has no %s as we know it.", patch.warning, host, patch.name)
    return None
