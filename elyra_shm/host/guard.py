"""The last line of defence, for a program that skips validation and a host that skips our check."""

from collections.abc import Awaitable, Callable
from typing import Any

from elyra_shm.host.export import CHECKED
from elyra_shm.host.operations import drop_stored_sizes, mounts_of
from elyra_shm.host.versions import current_host


async def guarded(
    runtime_problem: Callable[[str], str | None],
    manager: Any,
    stock: Callable[..., Awaitable[Any]],
    /,
    pipeline: Any,
    *args: object,
    **kwargs: object,
) -> Any:
    """Export or submit, unless the pipeline has a size that its runtime cannot get here."""
    problem = runtime_problem(pipeline.runtime)
    mounts = {} if pipeline.runtime == "local" else mounts_of(pipeline, problem)
    if problem:  # it has no size, and goes on as under stock Elyra
        drop_stored_sizes(pipeline)
    result = await stock(manager, pipeline, *args, **kwargs)
    if mounts and not hasattr(pipeline, CHECKED):
        raise RuntimeError(
            f"The pipeline was written or submitted, but its steps may lack their shared memory: "
            f"{current_host()} went around elyra-shm's check. Upgrade elyra-shm."
        )
    return result
