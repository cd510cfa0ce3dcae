"""Elyra's entry points into this package, and every name of Elyra's that we adapt in place."""

from __future__ import annotations

import functools
import importlib
import logging
from collections.abc import Callable
from typing import Any

from elyra_shm.host import forms, guard, validation
from elyra_shm.host.versions import current_host

_log = logging.getLogger("elyra_shm")


def kfp_processor(**options: object) -> object:
    """Our processor; or None, which leaves Elyra's own in place and sizes refused."""
    attach()
    return _processor("kfp", "KfpProcessor", options)


def airflow_processor(**options: object) -> object:
    attach()
    return (
        _processor("airflow", "AirflowProcessor", options) if current_host().has_airflow else None
    )


def _processor(runtime: str, class_name: str, options: dict[str, object]) -> object:
    if not guard.problems:
        try:
            module = importlib.import_module(f"elyra_shm.host.{runtime}")
            return getattr(module, class_name)(**options)
        except (ImportError, AttributeError) as error:
            _log.warning("elyra-shm has no %s processor for %s: %s", runtime, current_host(), error)
    return None


def _keep_ours(stock: Callable[..., None]) -> Callable[..., None]:
    """The registry keeps the last processor of a name, in the file system's order."""

    def add_processor(registry: Any, processor: Any) -> None:
        if processor is not None and not guard.is_ours(registry._processors.get(processor.name)):
            stock(registry, processor)

    return add_processor


def _as_stored(_stock: object) -> object:
    """Stock conversion drops a bare value and `false`, and crashes later on a list."""
    return staticmethod(lambda value=None: value)


def _never(_stock: object) -> bool:
    """Elyra then neither converts, copies, validates nor renders the key; we do."""
    return False


# Under elyra.pipeline: the module, class and attribute, and what makes its replacement.
_PATCHES: tuple[tuple[str, Callable[[Any], object]], ...] = (
    ("registry.PipelineProcessorRegistry._add_processor", _keep_ours),
    ("validation.PipelineValidationManager.validate", validation.with_findings),
    ("processor.PipelineProcessorManager.export", guard.refusing_dropped_sizes),
    ("processor.PipelineProcessorManager.process", guard.refusing_dropped_sizes),
    ("properties.CustomSharedMemorySize.get_single_instance", _as_stored),
    ("properties.CustomSharedMemorySize.applies_to_generic", _never),
    ("properties.CustomSharedMemorySize.applies_to_custom", _never),
    ("component_catalog.ComponentCache.to_canvas_properties", forms.with_node_field),
    ("pipeline_definition.PipelineDefinition.get_pipeline_properties", forms.with_default_field),
)


@functools.cache
def attach() -> None:
    """Adapt Elyra, once. Each patch stands alone, so that on a strange host a guard holds."""
    host = current_host()
    if host.problem:
        guard.problems.append(host.problem)
    for target, adapt in _PATCHES:
        module, class_name, attribute = target.split(".")
        try:
            owner = getattr(importlib.import_module(f"elyra.pipeline.{module}"), class_name)
            setattr(owner, attribute, adapt(getattr(owner, attribute)))
        except (ImportError, AttributeError):
            guard.problems.append(
                f"elyra-shm cannot attach to {host}, which has no {class_name}.{attribute}. "
                "Upgrade elyra-shm."
            )
    for problem in guard.problems:
        _log.warning("Pipelines with a shared memory size will be refused: %s", problem)
