"""What we add to Elyra's Kubeflow Pipelines processor: a mount for each sized task."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from elyra_shm.formats.files import open_pipeline
from elyra_shm.host import speed
from elyra_shm.host.backend_version import ask_backend
from elyra_shm.host.compiler import compile_source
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
        if not (export.is_python and export.mounts) or (Path(target).exists() and not overwrite):
            return stock(
                processor, pipeline, pipeline_export_format, pipeline_export_path, overwrite
            )
        with export.draft_of(target) as draft:
            stock(processor, pipeline, pipeline_export_format, str(draft), True)
            export.require_mounts(lambda: _mounts_in_source(draft.read_text(), export))
    return pipeline_export_path


def submit(processor: Any, stock: Stock, /, pipeline: Any) -> Any:
    """Submit as Elyra does, unless the backend is known to be too old for the mounts."""
    with exporting(pipeline) as export:
        needs_new_backend = export.mounts and not current_host().uses_kfp_v1
        if needs_new_backend and (problem := ask_backend(pipeline.runtime_config).problem):
            raise RuntimeError(f"Nothing was uploaded. {problem}")
        return stock(processor, pipeline)


def generate(processor: Any, stock: Stock, /, pipeline: Any, *args: Any, **kwargs: Any) -> str:
    """Return the Python that Elyra generates, with a mount after each sized task."""
    # This starts an export only where a program calls Elyra's inner method itself.
    with exporting(pipeline, is_python=True) as export:
        plain = partial(stock, processor, pipeline, *args, **kwargs)
        source = plain() if export.is_python else speed.unformatted(plain)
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
    export, engine = current_export.get(), workflow_engine.value
    if export is None:
        compile_source(dsl, Path(output_file), engine, pipeline_conf)
        return
    with export.draft_of(output_file) as draft:
        compile_source(dsl, draft, engine, pipeline_conf)
        # We cannot read Tekton's YAML, so there the same Python is checked through Argo's.
        export.require_mounts(
            lambda: _mounts_in_source(dsl, export) if engine == "tekton" else _mounts_in_yaml(draft)
        )


def _mounts_in_source(source: str, export: Export) -> dict[str, Mount | None]:
    compile_source(source, path := export.folder / "checked.yaml", "argo", None)
    return _mounts_in_yaml(path)


def _mounts_in_yaml(path: Path) -> dict[str, Mount | None]:
    if path.name.endswith(".tar.gz"):  # as Elyra 3 submits it
        shutil.unpack_archive(path, path.parent)
        path = path.with_name("pipeline.yaml")
    # A step that also has a data volume at /dev/shm would not start.
    steps = [step for step in open_pipeline(path).content.steps if step.volume_at_shm is None]
    return {step.name: resolve(step, SharedMemory()).mount for step in steps}
