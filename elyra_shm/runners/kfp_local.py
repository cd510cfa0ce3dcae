"""kfp.local's DockerRunner, with each container's own size, GPUs and variables."""

import contextlib
import copy
import os
import tempfile
import uuid
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.kfp import KfpPipeline
from elyra_shm.formats.shapes import Json, mapping
from elyra_shm.installed import installed_version, release
from elyra_shm.runners.common import checked_mount, replaced
from elyra_shm.size import Size
from elyra_shm.step import COMPILED, DOCKER, GivenSize, Step, is_shm_path

_KFP_VERSIONS = ((2, 15), (3, 0))  # from, and below


def run_local(
    pipeline: object,
    arguments: Mapping[str, object] | None = None,
    *,
    default_size: Size | str | float | None = None,
    gpus: int | Literal["all"] = 0,
) -> dict[str, Any]:
    """Run a KFP v2 pipeline, or the path of its YAML, in Docker, and return its outputs by name.

    `arguments` are the pipeline's parameters. `default_size` and `gpus` are for tasks that have
    none. It uses the DockerRunner given to kfp.local.init, if there is one.

    Raises ValueError if the run cannot start, and RuntimeError if a task fails. Warnings and
    hints are issued as FindingWarning.
    """
    default = GivenSize(Size(default_size), "pipeline") if default_size else None
    if gpus != "all" and not (isinstance(gpus, int) and gpus >= 0):
        raise UserError(f"GPUs must be a count or all, not {quote(gpus)}.")
    _require_kfp()
    compiled = compiled_pipeline(pipeline)
    _check_arguments(compiled.spec, arguments or {})
    sizes = {}
    for label, step in compiled.steps_by_executor().items():
        # Docker gets a size and no volumes, so a step's claims and its medium do not matter.
        if step.own:
            step = replace(step, destination=COMPILED)
        elif default:
            step = replace(step, pipeline_default=default, destination=DOCKER, volumes=())
        mount = checked_mount(step, stacklevel=3)
        sizes[label] = (step, mount.size if mount else None)
    with contextlib.closing(_connect()) as engine:
        return _DockerRun(engine, sizes, gpus).execute(compiled.spec, dict(arguments or {}))


class _DockerRun:
    def __init__(
        self, engine: Any, sizes: dict[str, tuple[Step, Size | None]], gpus: int | str
    ) -> None:
        self._engine, self._sizes, self._gpus = engine, sizes, gpus
        self._label = f"elyra-shm-{uuid.uuid4().hex}"
        self._problems: list[str] = []

    def execute(self, spec: Json, arguments: Json) -> Json:
        from google.protobuf import json_format
        from kfp.local import docker_task_handler, pipeline_orchestrator, task_dispatcher
        from kfp.pipeline_spec import pipeline_spec_pb2

        try:
            message = json_format.ParseDict(spec, pipeline_spec_pb2.PipelineSpec())
        except json_format.ParseError as error:
            raise UserError(f"This kfp cannot read the pipeline: {error}") from None
        self._stock_task = task_dispatcher.run_single_task_implementation
        self._stock_container = docker_task_handler.run_docker_container
        try:
            with (
                _initialised() as runner,
                warnings.catch_warnings(),
                replaced(task_dispatcher, "run_single_task_implementation", self._task),
                replaced(docker_task_handler, "run_docker_container", self._container),
            ):
                if any(size for _, size in self._sizes.values()):
                    _refuse_other_shm(runner.container_run_args)
                # kfp says that it ignores GPUs, which is not so here.
                warnings.filterwarnings("ignore", ".*'accelerator'.* have no effect")
                outputs: Json = pipeline_orchestrator.run_local_pipeline(message, arguments)
        except RuntimeError as error:
            raise RuntimeError("\n".join([str(error), *self._problems])) from None
        finally:
            for container in self._engine.containers.list(all=True, filters={"label": self._label}):
                container.remove(force=True)
        return outputs

    def _task(self, **task: Any) -> Any:
        from docker.types import DeviceRequest

        step, size = self._sizes.get(task["component_spec"].executor_label, (Step(""), None))
        # A copy, as kfp shares one runner among all tasks and refuses a subclass.
        runner = task["runner"] = copy.copy(task["runner"])
        options = runner.container_run_args = dict(runner.container_run_args)
        if size:
            options["shm_size"] = size.bytes or self._engine.info()["MemTotal"]
        if count := step.gpus or self._gpus:
            request = DeviceRequest(count=-1 if count == "all" else count, capabilities=[["gpu"]])
            options["device_requests"] = [request]
        variables = {each.name: each.value for each in task["executor_spec"].container.env}
        options["environment"] = variables | _as_mapping(options.get("environment") or {})
        return self._stock_task(**task)

    def _container(self, client: Any, **options: Any) -> int:
        from docker.errors import APIError

        def run(**options: Any) -> Any:
            # With auto_remove, kfp takes a container that failed fast and is gone for a success.
            labels = _as_mapping(options.get("labels") or {}) | {self._label: ""}
            return client.containers.run(**options | {"auto_remove": False, "labels": labels})

        keeping = SimpleNamespace(images=client.images, containers=SimpleNamespace(run=run))
        try:
            return int(self._stock_container(client=keeping, **options))
        except APIError as error:
            cause = f"Docker cannot run {options['image']}: {printable(str(error.explanation))}"
            if options.get("device_requests") and "gpu" in cause.lower():
                cause = (
                    "A task asks for a GPU, and this Docker engine has none. Install the NVIDIA "
                    f"Container Toolkit, or remove the request. ({cause})"
                )
            self._problems.append(cause)
            return 1


def _refuse_other_shm(options: Json) -> None:
    """Refuse the options with which Docker accepts a size and ignores it."""
    replaces = {
        "ipc_mode": (options.get("ipc_mode") or "private") not in ("private", "shareable"),
        "tmpfs": any(is_shm_path(each.partition(":")[0]) for each in options.get("tmpfs") or ()),
        "mounts": any(is_shm_path(each.get("Target")) for each in options.get("mounts") or ()),
    }
    if names := " and ".join(name for name, does in replaces.items() if does):
        raise UserError(
            f"The DockerRunner replaces /dev/shm, so no task would get its size: remove {names}."
        )


def _as_mapping(values: Mapping[str, str] | list[str]) -> dict[str, str]:
    if isinstance(values, Mapping):
        return dict(values)
    return dict(each.partition("=")[::2] for each in values)


@contextlib.contextmanager
def _initialised() -> Iterator[Any]:
    from kfp import local
    from kfp.local.config import LocalExecutionConfig

    users = LocalExecutionConfig.instance
    with replaced(LocalExecutionConfig, "instance", users):  # theirs again afterwards
        if not (users and isinstance(users.runner, local.DockerRunner)):
            local.init(runner=local.DockerRunner())
        with replaced(LocalExecutionConfig.instance, "raise_on_error", True):
            yield LocalExecutionConfig.instance.runner


def _require_kfp() -> None:
    version = installed_version("kfp") or "none"
    if not _KFP_VERSIONS[0] <= release(version) < _KFP_VERSIONS[1]:
        raise UserError(
            f"Running locally needs kfp 2.15 or a later 2.x, and {version} is installed. "
            "Run `pip install 'kfp>=2.15,<3' docker`."
        )
    if not installed_version("docker"):
        raise UserError("Running locally needs Docker's Python package: `pip install docker`.")


def _connect() -> Any:
    import docker

    try:
        engine = docker.from_env()
        engine.ping()
    except (docker.errors.DockerException, OSError) as error:
        raise UserError(
            f"No Docker engine answers. Start Docker, or set DOCKER_HOST. ({error})"
        ) from None
    return engine


def compiled_pipeline(pipeline: object) -> KfpPipeline:
    if not isinstance(pipeline, (str, os.PathLike)):
        from kfp.compiler import Compiler

        with tempfile.TemporaryDirectory() as folder:
            Compiler().compile(pipeline, path := f"{folder}/pipeline.yaml")
            return compiled_pipeline(path)
    content = open_pipeline(Path(pipeline)).content
    if not isinstance(content, KfpPipeline):
        raise UserError(f"{pipeline}: only compiled KFP v2 YAML runs locally. Export it as that.")
    return content


def inputs_of(spec: Json) -> Json:
    return mapping(spec, "root", "inputDefinitions", "parameters")


def _check_arguments(spec: Json, arguments: Mapping[str, object]) -> None:
    inputs = inputs_of(spec)
    required = {n for n in inputs if not mapping(inputs, n).keys() & {"isOptional", "defaultValue"}}
    if unknown := arguments.keys() - inputs.keys():
        known = ", ".join(inputs) or "none"
        raise UserError(f"The pipeline has no parameter {quote(min(unknown))}. It has: {known}.")
    if absent := required - arguments.keys():
        raise UserError(f"The pipeline needs a value for its parameter {quote(min(absent))}.")
