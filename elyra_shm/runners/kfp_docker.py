"""kfp.local's DockerRunner, with each container's own size, GPUs and variables."""

import contextlib
import copy
import uuid
import warnings
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from elyra_shm.errors import UserError, printable
from elyra_shm.formats.shapes import Json
from elyra_shm.runners.common import replaced
from elyra_shm.size import Size
from elyra_shm.step import is_shm_path

_ALL_GPUS = -1
#: The IPC modes in which a container has a /dev/shm of its own.
_OWN_SHM_MODES = ("private", "shareable")


class Needs(NamedTuple):
    """What one executor's container gets."""

    size: Size | None
    #: A count, or "all".
    gpus: int | str


def run_in_docker(spec: Json, arguments: Json, needs: dict[str, Needs], gpus: int | str) -> Json:
    """Run a pipeline spec, and return its outputs. Executors that `needs` lacks get `gpus`."""
    with contextlib.closing(_connect()) as engine:
        return _DockerRun(engine, needs, gpus).execute(spec, arguments)


class _DockerRun:
    """One run, for which we wrap two of kfp.local's functions."""

    def __init__(self, engine: Any, needs: dict[str, Needs], gpus: int | str) -> None:
        self._engine = engine
        self._needs = needs
        self._default_needs = Needs(None, gpus)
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
                if any(each.size for each in self._needs.values()):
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
        """Run a task as kfp does, with a runner that has its own options."""
        from docker.types import DeviceRequest

        size, gpus = self._needs.get(task["component_spec"].executor_label, self._default_needs)
        # A copy, as kfp shares one runner among all tasks and refuses a subclass.
        runner = copy.copy(task["runner"])
        options = dict(runner.container_run_args)
        if size:
            options["shm_size"] = size.bytes or self._engine.info()["MemTotal"]
        if gpus:
            count = _ALL_GPUS if gpus == "all" else gpus
            options["device_requests"] = [DeviceRequest(count=count, capabilities=[["gpu"]])]
        variables = {each.name: each.value for each in task["executor_spec"].container.env}
        options["environment"] = variables | _as_mapping(options.get("environment") or {})
        runner.container_run_args = options
        task["runner"] = runner
        return self._stock_task(**task)

    def _container(self, client: Any, **options: Any) -> int:
        """Run a container as kfp does, and keep it until the run ends."""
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
    ipc_mode = options.get("ipc_mode") or "private"
    tmpfs_paths = [each.partition(":")[0] for each in options.get("tmpfs") or ()]
    mount_paths = [each.get("Target") for each in options.get("mounts") or ()]
    replaces = {
        "ipc_mode": ipc_mode not in _OWN_SHM_MODES,
        "tmpfs": any(map(is_shm_path, tmpfs_paths)),
        "mounts": any(map(is_shm_path, mount_paths)),
    }
    if names := " and ".join(name for name, does in replaces.items() if does):
        raise UserError(
            f"The DockerRunner replaces /dev/shm, so no task would get its size: remove {names}."
        )


def _as_mapping(values: Mapping[str, str] | list[str]) -> dict[str, str]:
    """Read labels or variables, which Docker takes as a mapping or as NAME=VALUE texts."""
    if isinstance(values, Mapping):
        return dict(values)
    pairs = (each.partition("=") for each in values)
    return {name: value for name, _, value in pairs}


@contextlib.contextmanager
def _initialised() -> Iterator[Any]:
    """Set kfp.local up for Docker, and yield the runner: the user's own, if there is one."""
    from kfp import local
    from kfp.local.config import LocalExecutionConfig

    users = LocalExecutionConfig.instance
    with replaced(LocalExecutionConfig, "instance", users):  # theirs again afterwards
        if not (users and isinstance(users.runner, local.DockerRunner)):
            local.init(runner=local.DockerRunner())
        with replaced(LocalExecutionConfig.instance, "raise_on_error", True):
            yield LocalExecutionConfig.instance.runner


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
