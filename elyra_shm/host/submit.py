"""Submitting a file from this process, through the steps that `elyra-pipeline submit` takes."""

import asyncio
import contextlib
import io
import logging.handlers
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.given_parameters import with_parameters
from elyra_shm.formats.nodes import nodes_of, primary_app_data
from elyra_shm.formats.shapes import Json, dig, text
from elyra_shm.host.origin import note_file
from elyra_shm.host.submission import Options
from elyra_shm.host.trial import runtime_of_config
from elyra_shm.host.versions import current_host
from elyra_shm.runs.plan import Plan

# Of Elyra's issues. Hints are left to `show`.
_ERROR = 1
_WARNING = 2
# Elyra warns of each label with a space or a capital, which would bury the other warnings.
_REWRITTEN_LABEL = "invalidNodeLabel"
_LONGEST_CAUSE = 300
# KFP's errors quote them, and they may hold a session's cookie.
_HEADERS = re.compile("HTTP response headers:.*")


def submit_file(
    path: Path,
    runtime_config: str,
    *,
    parameters: Mapping[str, str] | None = None,
    watch_all: bool = False,
    plan: Plan | None = None,
    warn: Callable[[str], None] = lambda line: None,
    on_started: Callable[[str], None] = lambda run_id: None,
) -> str:
    """Start a run of a .pipeline and return its id, or raise UserError.

    `parameters` are as typed. The steps that `plan` keeps are left out. `warn` is given each
    warning, and those of the validation before anything is uploaded. `on_started` is given the
    run's id even if this thread is interrupted meanwhile.
    """
    require_kfp_v2(runtime_config)
    document = with_parameters(open_pipeline(path).source.document, parameters or {})
    _prepare(document, path.absolute(), runtime_config)
    try:
        with _quiet(warn):
            _start_elyra(document, path)
            issues = _validate(document)
        for line in _lines(issues, _WARNING):
            warn(line)
        if errors := _lines(issues, _ERROR):
            raise UserError("\n".join(["nothing was submitted.", *errors]))
        with _quiet(warn):
            return _submit(document, Options(watch_all, plan, on_started))
    except Exception as error:  # Elyra and KFP raise many kinds, for the user's mistakes too
        raise UserError(f"{printable(str(path))}: {_explained(error)}") from None


def require_kfp_v2(runtime_config: str) -> None:
    """Raise UserError unless a runtime configuration leads to Kubeflow Pipelines v2."""
    runtime = runtime_of_config(runtime_config)
    if runtime != "kfp":
        reason = f"the runtime configuration {quote(runtime_config)} is for {quote(runtime)}"
    elif current_host().uses_kfp_v1:
        reason = f"{current_host()} submits to v1"
    else:
        return
    raise UserError(
        f"This needs Kubeflow Pipelines v2, and {reason}. Use `elyra-pipeline submit` instead."
    )


@contextlib.contextmanager
def _quiet(warn: Callable[[str], None]) -> Iterator[None]:
    """Hide what Elyra and KFP print and log, such as tracebacks. Pass our own warnings on."""
    logged = logging.handlers.BufferingHandler(capacity=sys.maxsize)
    root = logging.getLogger()
    usual_handlers = root.handlers
    root.handlers = [logged]
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        root.handlers = usual_handlers
        for record in logged.buffer:
            if record.name == "elyra_shm":
                warn(record.getMessage())


def _prepare(document: Json, path: Path, runtime_config: str) -> None:
    """Add what Elyra's own command adds to a file's document."""
    app_data = primary_app_data(document)
    app_data.update(name=path.stem, source=path.name, runtime="kfp", runtime_config=runtime_config)
    note_file(document, path)
    for node in nodes_of(document):
        if node.filename:
            node.parameters["filename"] = str(path.parent / node.filename)
        for stored in node.parameters.values():
            if dig(stored, "widget") == "file" and text(stored, "value"):
                stored["value"] = str(path.parent / stored["value"])


def _start_elyra(document: Json, path: Path) -> None:
    from elyra.pipeline.component_catalog import ComponentCache
    from elyra.pipeline.processor import PipelineProcessorManager
    from elyra.pipeline.validation import PipelineValidationManager
    from jupyter_core.paths import jupyter_runtime_dir

    PipelineProcessorManager.instance()  # this loads our entry points
    # Elyra refuses files outside its workspace, which is the current folder if that holds the file.
    folder = Path(os.path.normpath(path.absolute().parent))
    workspace = Path.cwd() if folder.is_relative_to(Path.cwd()) else folder
    PipelineValidationManager.instance().root_dir = str(workspace)
    components = ComponentCache.instance(emulate_server_app=True)
    if not all(node.is_generic for node in nodes_of(document)):  # a catalog may be far away
        Path(jupyter_runtime_dir()).mkdir(parents=True, exist_ok=True)
        components.load()
        components.wait_for_all_cache_tasks()


def _validate(document: Json) -> list[Json]:
    from elyra.pipeline.validation import PipelineValidationManager

    response = asyncio.run(PipelineValidationManager.instance().validate(pipeline=document))
    return list(response.to_json()["issues"])


def _submit(document: Json, options: Options) -> str:
    from elyra.pipeline.parser import PipelineParser
    from elyra.pipeline.processor import PipelineProcessorManager

    pipeline = PipelineParser().parse(document)
    pipeline.elyra_shm_options = options
    response: Any = asyncio.run(PipelineProcessorManager.instance().process(pipeline))
    return str(response.run_id)


def _lines(issues: list[Json], severity: int) -> list[str]:
    found = [issue for issue in issues if issue["severity"] == severity]
    if severity == _WARNING:
        found = [issue for issue in found if issue["type"] != _REWRITTEN_LABEL]
    return [_line(issue) for issue in found]


def _line(issue: Json) -> str:
    place = [text(issue, "data", "nodeName"), text(issue, "data", "propertyName")]
    line = ": ".join(filter(None, [*place, text(issue, "message")]))
    value = dig(issue, "data", "value")
    if value and text(issue, "data", "propertyName") != "env_vars":  # those may be secrets
        line += f" Its value is '{value}'."
    return printable(line)


def _explained(error: BaseException) -> str:
    """Return Elyra's message, and the start of the error that led to it."""
    message = "\n".join(map(printable, str(error).splitlines())) or type(error).__name__
    if isinstance(error, UserError) or error.__cause__ is None:
        return message
    cause = _HEADERS.sub("", str(error.__cause__))
    cause = " ".join(cause.split())[:_LONGEST_CAUSE]
    return message if cause in message else f"{message} ({printable(cause)})"
