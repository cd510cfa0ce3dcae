"""The installed dsub, with a size for the user's container."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.shapes import scaled
from elyra_shm.installed import installed_version, release
from elyra_shm.runners.common import checked_mount, replaced
from elyra_shm.size import LARGEST, Size
from elyra_shm.step import DOCKER, GivenSize, Step
from elyra_shm.units import GIB

_SUPPORTED = (0, 5)
# Of runner.sh's four `docker run`s, only the user's detaches.
_USER_DOCKER_RUN = b"docker run \\\n   --detach \\\n"


def run_dsub(size: Size | None, arguments: Sequence[str]) -> int:
    """Run dsub in this process with these arguments, and return its exit status."""
    version = installed_version("dsub") or "none"
    if release(version) != _SUPPORTED:
        raise UserError(
            f"This needs dsub 0.5 in the environment of elyra-shm, and {version} is installed. "
            "Use the [dsub] extra, or install elyra-shm where dsub is."
        )
    from dsub.commands import dsub
    from dsub.providers import provider_base

    stock = provider_base.get_provider

    def get_provider(options: Any, resources: Any, **more: Any) -> Any:
        option = _docker_option(size, options) if size else None
        if not option:
            return stock(options, resources, **more)
        if options.provider == "local":
            return stock(options, _local_resources(resources, option), **more)
        if options.provider != "google-batch":
            raise UserError(
                f"The provider {quote(options.provider)} cannot take a shared memory size. "
                "Use --provider google-batch or local."
            )
        provider = stock(options, resources, **more)
        if not hasattr(provider, "_create_batch_request"):
            raise _unknown_dsub()
        provider._create_batch_request = _sized(provider._create_batch_request, option)
        return provider

    with replaced(provider_base, "get_provider", get_provider):
        return int(dsub.main("dsub", list(arguments)))


def _docker_option(size: Size, options: Any) -> str | None:
    ram = scaled(getattr(options, "min_ram", None), GIB)
    step = Step(
        options.name or "job", own=GivenSize(size, "node"), ram_request=ram, destination=DOCKER
    )
    mount = checked_mount(step)
    if not mount:
        return None
    # Docker has no "unlimited", but a tmpfs takes only the memory that is written to it.
    return f"--shm-size={mount.size.bytes or LARGEST}"


def _sized(create_request: Callable[..., Any], option: str) -> Callable[..., Any]:
    """Wrap the function that makes a Google Batch request, to add the option to it."""

    def create(*args: Any, **kwargs: Any) -> Any:
        request = create_request(*args, **kwargs)
        # dsub's own five runnables, which copy files and logs, start with /bin/bash.
        containers = [each.container for each in request.job.task_groups[0].task_spec.runnables]
        users = [each for each in containers if each.entrypoint == "/usr/bin/env"]
        if len(users) != 1:
            raise _unknown_dsub()
        users[0].options = f"{users[0].options} {option}".strip()
        return request

    return create


def _local_resources(resources: Any, option: str) -> object:
    """Return dsub's resources, with the option in the local provider's `docker run`."""
    runner_path = "dsub/providers/local/runner.sh"
    runner = resources.get_resource(runner_path)
    if runner.count(_USER_DOCKER_RUN) != 1:
        raise _unknown_dsub()
    sized = runner.replace(_USER_DOCKER_RUN, _USER_DOCKER_RUN + f"   {option} \\\n".encode())

    def get_resource(path: str, *args: Any, **kwargs: Any) -> Any:
        return sized if path == runner_path else resources.get_resource(path, *args, **kwargs)

    return SimpleNamespace(get_resource=get_resource)


def _unknown_dsub() -> UserError:
    return UserError(
        f"elyra-shm cannot find the user's container in dsub {installed_version('dsub')}, so "
        "nothing was submitted. Install dsub 0.5.6, or upgrade elyra-shm."
    )
