"""What we add to Elyra's Kubeflow Pipelines processor: a mount for each sized task."""

import importlib
import shutil
import sys
import tempfile
import threading
import types
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from elyra_shm.formats.files import open_pipeline
from elyra_shm.host import speed
from elyra_shm.host.backend_version import ask_backend
from elyra_shm.host.export import Export, current_export, exporting
from elyra_shm.host.generated import PIPELINE_FUNCTION, with_mounts
from elyra_shm.host.versions import current_host
from elyra_shm.settings import SharedMemory
from elyra_shm.step import Mount, resolve

Stock = Callable[..., Any]

# KFP builds one pipeline at a time in a process. Nothing under this lock uses the network.
_kfp_builder = threading.Lock()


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
    export, engine = current_export.get(), workflow_engine.value
    if export is None:
        _compile(dsl, Path(output_file), engine, pipeline_conf)
        return
    with export.draft_of(output_file) as draft:
        _compile(dsl, draft, engine, pipeline_conf)
        # We cannot read Tekton's YAML, so there the same Python is checked through Argo's.
        export.require_mounts(
            lambda: _mounts_in_source(dsl, export) if engine == "tekton" else _mounts_in_yaml(draft)
        )


def _mounts_in_source(source: str, export: Export) -> dict[str, Mount | None]:
    _compile(source, path := export.folder / "checked.yaml", "argo", None)
    return _mounts_in_yaml(path)


def _mounts_in_yaml(path: Path) -> dict[str, Mount | None]:
    if path.name.endswith(".tar.gz"):  # as Elyra 3 submits it
        shutil.unpack_archive(path, path.parent)
        path = path.with_name("pipeline.yaml")
    # A step that also has a data volume at /dev/shm would not start.
    steps = [step for step in open_pipeline(path).content.steps if step.volume_at_shm is None]
    return {step.name: resolve(step, SharedMemory()).mount for step in steps}


def _compile(source: str, output: Path, engine: str, configuration: object) -> None:
    """Compile the source in a private module, so that concurrent exports stay apart."""
    module = types.ModuleType(f"elyra_shm_pipeline_{uuid.uuid4().hex}")
    options = {"pipeline_conf": configuration} if current_host().uses_kfp_v1 else {}
    with tempfile.TemporaryDirectory() as folder, _kfp_builder:
        # KFP inspects the stack, which needs a real file and a module in sys.modules.
        path = Path(folder, f"{module.__name__}.py")
        path.write_text(source, encoding="utf-8")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        try:
            if not speed.run_in_pieces(source, path, vars(module)):
                exec(compile(source, path, "exec"), vars(module))
            if engine == "tekton" and current_host().uses_kfp_v1:
                compiler = importlib.import_module("kfp_tekton.compiler").TektonCompiler()
            else:
                compiler = importlib.import_module("kfp.compiler").Compiler()
            compiler.compile(getattr(module, PIPELINE_FUNCTION), str(output), **options)
        except Exception as error:
            raise RuntimeError(
                f"Failed to compile pipeline with workflow_engine '{engine}' to '{output.name}'"
            ) from error
        finally:
            del sys.modules[module.__name__]
