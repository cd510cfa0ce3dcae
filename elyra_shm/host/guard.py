"""Refusing a pipeline whose size would not reach the container."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from elyra_shm.host.operations import mounts_of
from elyra_shm.host.versions import current_host

#: What went wrong while attaching to the host.
problems: list[str] = []


def is_ours(processor: object) -> bool:
    return any(kind.__module__.startswith("elyra_shm.") for kind in type(processor).__mro__)


def obstacle(runtime: str) -> str | None:
    """Why a runtime's pipelines cannot get a mount here; None if they can, or need none."""
    if runtime == "local":
        return None
    if problems:
        return problems[0]
    sdk_problem = current_host().kfp_problem() if runtime == "kfp" else None
    return processor_problem(runtime) or sdk_problem


def processor_problem(runtime: str) -> str | None:
    from elyra.pipeline.processor import PipelineProcessorManager

    manager = PipelineProcessorManager.instance()
    if not manager.is_supported_runtime(runtime):
        return f"The runtime '{runtime}' is not enabled. Add it to ELYRA_PROCESSOR_RUNTIMES."
    processor = manager.get_processor_for_runtime(runtime)
    if is_ours(processor):
        return None
    return (
        f"On {current_host()}, the runtime '{runtime}' is served by {type(processor).__module__}, "
        "which is not ours. elyra-shm serves KFP, and Airflow on Elyra 4: if this is one of "
        "those, reinstall elyra-shm; otherwise set shared memory to off."
    )


def refusing_dropped_sizes(stock: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """A second guard behind validation, which a program that embeds Elyra may skip."""

    async def guarded(manager: object, pipeline: Any, *args: object, **kwargs: object) -> Any:
        if reason := obstacle(pipeline.runtime):
            mounts_of(pipeline, obstacle=reason)
        return await stock(manager, pipeline, *args, **kwargs)

    return guarded
