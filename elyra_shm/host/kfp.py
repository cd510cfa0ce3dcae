"""What we add to Elyra's Kubeflow Pipelines processor: a mount for each sized task."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from elyra_shm.formats.files import open_pipeline
from elyra_shm.host import speed
from elyra_shm.host.compiler import compile_source, task_keys
from elyra_shm.host.export import Export, current_export, exporting
from elyra_shm.host.generated import with_mounts
from elyra_shm.host.versions import current_host
from elyra_shm.settings import SharedMemory
from elyra_shm.step import Mount, resolve

Stock = Callable[..., Any]


def export(
    processor: Any,
    stock: Stock,
    /,
    pipeline: Any,
    pipeline_export_format: str,
    pipeline_export_path: str,
    overwrite: bool,
) -> Any:
    """Export as Elyra does. Python is written only once it is seen to compile to every mount."""
    from elyra.util.path import get_absolute_path

    target = get_absolute_path(processor.root_dir, pipeline_export_path)
    with exporting(pipeline, is_python=pipeline_export_format == "py") as export:
        is_sized_python = export.is_python and bool(export.mounts)
        will_be_refused = Path(target).exists() and not overwrite
        if will_be_refused or not is_sized_python:
            return stock(
                processor, pipeline, pipeline_export_format, pipeline_export_path, overwrite
            )
        with export.draft_of(target) as draft:
            stock(processor, pipeline, pipeline_export_format, str(draft), True)
            export.require_mounts(lambda: _mounts_in_source(draft.read_text(), export))
    return pipeline_export_path


def submit(processor: Any, stock: Stock, /, pipeline: Any) -> Any:
    """Submit as Elyra does, with our checks before it and a receipt after it."""
    with exporting(pipeline) as export:
        if current_host().uses_kfp_v1:
            return stock(processor, pipeline)
        from elyra_shm.host.kfp_submit import submit_to_v2  # it needs Minio, which Elyra brings

        return submit_to_v2(export, lambda: stock(processor, pipeline))


def client(stock: Stock, /, *args: Any, **kwargs: Any) -> Any:
    """Return the client that Elyra submits with: KFP's own, unless steps are to be left out."""
    from elyra_shm.host.partial import for_this_submit

    return for_this_submit(stock(*args, **kwargs))


def generate(processor: Any, stock: Stock, /, pipeline: Any, *args: Any, **kwargs: Any) -> str:
    """Return the Python that Elyra generates, with a mount after each sized task."""
    # This starts an export only where a program calls Elyra's inner method itself.
    with exporting(pipeline, is_python=True) as export:
        export.instance_id = kwargs.get("pipeline_instance_id") or ""
        source = speed.unformatted(export, lambda: stock(processor, pipeline, *args, **kwargs))
    return with_mounts(source, export.mounts_by_name)


def compile_to_file(
    processor: Any,
    stock: Stock,
    /,
    dsl: str,
    workflow_engine: Any,
    output_file: str,
    pipeline_conf: object,
) -> None:
    """Compile the Python to YAML, and write that once it is seen to hold every mount."""
    export = current_export.get()
    engine = workflow_engine.value
    if export is None:
        compile_source(dsl, Path(output_file), engine, pipeline_conf)
        return
    with export.draft_of(output_file) as draft:
        compiled = compile_source(dsl, draft, engine, pipeline_conf)
        if engine == "tekton":  # we cannot read its YAML, so the Python is checked through Argo's
            export.require_mounts(lambda: _mounts_in_source(dsl, export))
        else:
            export.require_mounts(lambda: _mounts_in_yaml(draft))
    export.task_keys = task_keys(compiled, export.task_names)


def _mounts_in_source(source: str, export: Export) -> dict[str, Mount | None]:
    path = export.folder / "checked.yaml"
    compile_source(source, path, "argo", None)
    return _mounts_in_yaml(path)


def _mounts_in_yaml(path: Path) -> dict[str, Mount | None]:
    if path.name.endswith(".tar.gz"):  # as Elyra 3 submits it
        shutil.unpack_archive(path, path.parent)
        path = path.with_name("pipeline.yaml")
    # A step that also has a data volume at /dev/shm would not start.
    steps = [step for step in open_pipeline(path).content.steps if step.volume_at_shm is None]
    return {step.name: resolve(step, SharedMemory()).mount for step in steps}
