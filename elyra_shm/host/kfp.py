"""Elyra's Kubeflow Pipelines processor, with a mount for each sized task."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from elyra_shm.errors import UserError
from elyra_shm.files.disk import write_atomically
from elyra_shm.host import backend, generated
from elyra_shm.host.operations import mounts_of
from elyra_shm.host.versions import current_host

_host = current_host()
_stock = _host.processor_module("kfp")
_Stock: Any = _stock.KfpPipelineProcessor
_tidy = _stock.fix_code

# Both steps use what is global to the process: generation has dependency archives, whose
# temporary paths go by node id, and compilation has KFP's pipeline builder.
_one_at_a_time = threading.Lock()
_for_people = ContextVar("for_people", default=False)


class KfpProcessor(_Stock):  # type: ignore[misc]
    def export(self, pipeline: Any, pipeline_export_format: str, *args: Any, **kwargs: Any) -> Any:
        token = _for_people.set(pipeline_export_format == "py")
        try:
            return super().export(pipeline, pipeline_export_format, *args, **kwargs)
        finally:
            _for_people.reset(token)

    def process(self, pipeline: Any) -> Any:
        if mounts_of(pipeline) and not _host.uses_kfp_v1:
            problem = backend.problem(backend.version(pipeline.runtime_config))
            if problem:
                raise RuntimeError(f"Nothing was uploaded. {problem}")
        return super().process(pipeline)

    def _generate_pipeline_dsl(self, pipeline: Any, *args: Any, **kwargs: Any) -> str:
        mounts = mounts_of(pipeline)  # first, as generation uploads dependencies
        with _one_at_a_time, _unformatted() as rendered:
            super()._generate_pipeline_dsl(pipeline, *args, **kwargs)
            names = self._task_names
        if mounts and len(set(names.values())) < len(names):
            raise RuntimeError(
                "Two nodes have ids that differ only in punctuation, so one would get the other's "
                "shared memory. Change one id in the .pipeline file."
            )
        statements = [_host.mount_statement(names[key], mount) for key, mount in mounts.items()]
        source = generated.with_statements(rendered[0], statements)
        return _format(source) if _for_people.get() else source

    def _generate_workflow_tasks(self, *args: Any, **kwargs: Any) -> Any:
        tasks = super()._generate_workflow_tasks(*args, **kwargs)
        self._task_names = {key: f"task_{task['escaped_task_id']}" for key, task in tasks.items()}
        return tasks

    def _compile_pipeline_dsl(
        self, dsl: str, workflow_engine: Any, output_file: str, pipeline_conf: object
    ) -> None:
        """Elyra's own imports every pipeline under one module name, and so mixes them up."""
        engine = workflow_engine.value
        with _one_at_a_time, tempfile.TemporaryDirectory() as folder:
            compiled = Path(folder, Path(output_file).name)
            try:
                with generated.pipeline_function(dsl, Path(folder)) as function:
                    _host.compile(engine, function, str(compiled), pipeline_conf)
            except Exception as error:
                raise RuntimeError(
                    f"Failed to compile pipeline with workflow_engine '{engine}' to '{output_file}'"
                ) from error
            try:
                write_atomically(Path(output_file), compiled.read_bytes())
            except UserError as error:
                raise RuntimeError(str(error)) from None


@contextmanager
def _unformatted() -> Iterator[list[str]]:
    """Catch the rendered template on its way to the formatters, which are slow."""
    rendered: list[str] = []

    def catch(source: str) -> str:
        rendered.append(source)
        return ""

    vars(_stock)["fix_code"] = catch
    try:
        yield rendered
    finally:
        vars(_stock)["fix_code"] = _tidy


def _format(source: str) -> str:
    import black

    return black.format_str(_tidy(source), mode=black.Mode())
