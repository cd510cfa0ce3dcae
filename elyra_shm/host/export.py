"""One export or submit in progress: its mounts, and the check that its output holds them."""

import json
import logging
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any

from elyra_shm.cluster.folders import Folders
from elyra_shm.errors import UserError, quote
from elyra_shm.findings import check, errors_of
from elyra_shm.formats.nodes import KEY, Node, is_component_input, step_of
from elyra_shm.formats.writing import overwrite
from elyra_shm.host.origin import as_stored, digests_of_pipeline, mark_of_pipeline
from elyra_shm.host.versions import current_host
from elyra_shm.runs.receipt import Digest
from elyra_shm.settings import InvalidSetting, SharedMemory, load_settings
from elyra_shm.step import Mount, Step, resolve


class Export:
    """A pipeline that Elyra has parsed, with a step and perhaps a mount by operation id."""

    #: A temporary folder that no other export shares.
    folder: Path
    #: Whether the output is code that people will read.
    is_python = False
    #: Whether an output was seen to hold every mount.
    is_checked = False
    #: The source that `speed` kept from Elyra's formatters.
    unformatted: str | None = None
    #: Whether to watch every script and notebook, unless the site's setting is off.
    watch_all = False
    #: The nodes whose commands start the watcher. `watching` decides it once the tasks are made.
    watched: frozenset[str] = frozenset()
    #: Elyra's name for this export, with the time in it. The run's folder has that name.
    instance_id = ""

    def __init__(self, pipeline: Any, problem: str | None = None) -> None:
        """`problem` says why no mount can be made. Raises RuntimeError, which Elyra shows well."""
        self.pipeline = pipeline
        # Elyra has already given each operation the other defaults that it gets.
        defaults = {KEY: as_stored(pipeline.pipeline_properties.get(KEY))}
        self.steps = {
            key: step_of(_node(operation), defaults, pipeline.runtime, problem)
            for key, operation in pipeline.operations.items()
        }
        self.settings = _settings_for(self.steps.values())
        _require_no_errors(self.steps.values(), self.settings)
        mounts = {key: resolve(step, self.settings).mount for key, step in self.steps.items()}
        self.mounts = {key: mount for key, mount in mounts.items() if mount}
        #: Each operation's key in the compiled spec of KFP v2, once that is made.
        self.task_keys: dict[str, str] = {}
        #: The nodes whose archives have the watcher.
        self.carry_watcher: set[str] = set()
        self.warnings: list[str] = []

    def warn(self, sentences: str) -> None:
        """Warn the user once: in the log, which the command line shows, and in the editor."""
        if sentences not in self.warnings:
            self.warnings.append(sentences)
            logging.getLogger("elyra_shm").warning(sentences)

    @cached_property
    def runtime(self) -> Any:
        """Elyra's runtime configuration."""
        from elyra.metadata.manager import MetadataManager

        return MetadataManager(schemaspace="runtimes").get(self.pipeline.runtime_config)

    @cached_property
    def mark(self) -> str:
        return mark_of_pipeline(self.pipeline)

    @cached_property
    def digests(self) -> dict[str, Digest]:
        """The digest of each operation, by its id."""
        return digests_of_pipeline(self.pipeline)

    @property
    def folders(self) -> Folders:
        """Where the pipeline's reports and receipts go."""
        prefix = self.pipeline.pipeline_properties.get("cos_object_prefix") or ""
        return Folders(prefix, self.pipeline.source or self.pipeline.name)

    @property
    def task_names(self) -> dict[str, str]:
        """Each operation's name, by its id. Elyra makes them unique while it generates code."""
        return {key: operation.name for key, operation in self.pipeline.operations.items()}

    @property
    def mounts_by_name(self) -> dict[str, Mount]:
        names = self.task_names
        return {names[key]: mount for key, mount in self.mounts.items()}

    def require_mounts(self, read_output: Callable[[], dict[str, Mount | None]]) -> None:
        """Raise RuntimeError unless the output, read as mounts by task name, has all of ours."""
        try:
            found = read_output() if self.mounts else {}
        except UserError as error:
            raise RuntimeError(f"Shared memory cannot be checked in the output. {error}") from None
        # Elyra leaves nothing of a label such as "训练", and KFP then picks a name itself.
        names = set(self.task_names.values())
        limits = {}
        for name, mount in found.items():
            if mount:
                limits[name if name in names else ""] = mount.size_limit
        wanted = self.mounts_by_name
        lost = [name for name, mount in wanted.items() if limits.get(name) != mount.size_limit]
        if lost:
            raise RuntimeError(
                f"Nothing was written or submitted: what {current_host()} generated lacks the "
                f"shared memory of {', '.join(map(quote, lost))}. Upgrade elyra-shm, or set "
                "shared memory to off."
            )
        self.is_checked = True

    @contextmanager
    def draft_of(self, path: str) -> Iterator[Path]:
        """Yield a path to write to, whose content replaces `path` if nothing is raised."""
        target = Path(path)
        draft = self.folder / target.name
        yield draft
        try:
            if target.is_file():
                # In place, as Elyra does: an export that packs the folder fails if a file vanishes.
                overwrite(target, draft.read_bytes())
            else:
                target.write_bytes(draft.read_bytes())
        except OSError as error:
            raise RuntimeError(f"{path}: cannot write it: {error.strerror}.") from None
        except UserError as error:
            raise RuntimeError(str(error)) from None


#: What this thread is exporting. Elyra hands no pipeline to its compiler, formatter or archiver.
current_export: ContextVar[Export | None] = ContextVar("current_export", default=None)


@contextmanager
def exporting(pipeline: Any, *, is_python: bool = False) -> Iterator[Export]:
    """Start an export, or join this thread's. Errors in sizes are raised before any upload."""
    export = current_export.get()
    if export and export.pipeline is pipeline:
        yield export
        return
    export = Export(pipeline)
    export.is_python = is_python
    pipeline.elyra_shm_export = export
    with tempfile.TemporaryDirectory(prefix="elyra-shm-") as folder:
        export.folder = Path(folder)
        token = current_export.set(export)
        try:
            yield export
        finally:
            current_export.reset(token)


def is_unchecked(pipeline: Any) -> bool:
    """Whether an exported pipeline has mounts that we never saw in its output."""
    export = getattr(pipeline, "elyra_shm_export", None) or Export(pipeline)
    return bool(export.mounts) and not export.is_checked


def send_warnings(pipeline: Any) -> None:
    """Put an export's warnings in a header of the reply, if a request to Jupyter asked for it."""
    export = getattr(pipeline, "elyra_shm_export", None)
    if not export or not export.warnings:
        return
    from jupyter_server import CallContext

    if handler := CallContext.get(CallContext.JUPYTER_HANDLER):
        # Named in labextension/src too. Elyra's handler leaves no room in the reply's body.
        handler.set_header("Elyra-Shm-Warnings", json.dumps(export.warnings))


def archive_folder(stock: Callable[[], str], /) -> str:
    """Return the export's own folder: in Elyra's, archives of one node id overwrite each other."""
    export = current_export.get()
    return str(export.folder) if export else stock()


def drop_stored_sizes(pipeline: Any) -> None:
    """Remove our key from the operations, or it would become an Airflow operator's argument."""
    for operation in pipeline.operations.values():
        if not is_component_input(operation.component_props.get(KEY)):
            operation.component_props.pop(KEY, None)


def _settings_for(steps: Collection[Step]) -> SharedMemory:
    """Return the site's settings. Bad ones stop only a pipeline that asks for a size."""
    try:
        return load_settings()
    except InvalidSetting as error:
        if any(step.asks_for_size for step in steps):
            raise RuntimeError(str(error)) from None
        return SharedMemory()


def _require_no_errors(steps: Collection[Step], settings: SharedMemory) -> None:
    errors = [line for step in steps for line in errors_of(step, check(step, settings))]
    if errors:
        raise RuntimeError("\n".join(errors))


def _node(operation: Any) -> Node:
    parameters = as_stored(operation.elyra_props | operation.component_props)
    app_data = {"label": operation.name, "component_parameters": parameters}
    # Elyra leaves the volumes of a node in a supernode among its other parameters, unused.
    in_supernode = "mounted_volumes" in operation.component_props
    return Node({"op": operation.classifier, "app_data": app_data}, in_supernode=in_supernode)
