"""Keeping each task's mount its own when KFP nests one pipeline in another.

KFP renames the inner pipeline's clashing executors one by one, and may pick a name that another
of them still has. The two tasks then share or swap their Kubernetes settings. So we rename them
first, to names that neither pipeline has, and KFP finds no clash.
"""

import functools
from typing import Any

from elyra_shm.step import free_name


@functools.cache
def protect_nested_pipelines() -> None:
    """Make KFP rename clashing executors our way from now on. A second call does nothing."""
    from kfp.compiler import pipeline_spec_builder

    stock = getattr(pipeline_spec_builder, "_merge_deployment_spec", None)
    if stock is None:  # the faulty code is gone
        return

    def merge(**specs: Any) -> Any:
        outer = set(specs["main_deployment_config"].executors)
        _rename_clashes(outer, specs["sub_pipeline_spec"], specs["sub_platform_spec"])
        return stock(**specs)

    pipeline_spec_builder._merge_deployment_spec = merge


def _rename_clashes(outer: set[str], pipeline: Any, platforms: Any) -> None:
    executors = pipeline.deployment_spec["executors"].fields
    settings = [each.deployment_spec.executors for each in platforms.platforms.values()]
    for old in sorted(outer.intersection(executors)):
        new = free_name(old, outer.union(executors))
        for by_label in (executors, *settings):
            if old in by_label:
                by_label[new].CopyFrom(by_label[old])
                del by_label[old]
        for component in pipeline.components.values():
            if component.executor_label == old:
                component.executor_label = new
