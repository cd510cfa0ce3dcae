"""Running a KFP v2 pipeline on this machine: what is checked before Docker starts."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.kfp import KfpPipeline
from elyra_shm.formats.shapes import Json, mapping
from elyra_shm.installed import installed_version, release
from elyra_shm.runners.common import checked_mount
from elyra_shm.runners.kfp_docker import Needs, run_in_docker
from elyra_shm.size import Size
from elyra_shm.step import COMPILED, DOCKER, GivenSize

_OLDEST_KFP = (2, 15)
_TOO_NEW_KFP = (3, 0)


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
    needs = {}
    for label, step in compiled.steps_by_executor().items():
        # Docker gets a size and no volumes, so a step's claims and its medium do not matter.
        if step.own:
            step = replace(step, destination=COMPILED)
        elif default:
            step = replace(step, pipeline_default=default, destination=DOCKER, volumes=())
        mount = checked_mount(step, stacklevel=3)
        needs[label] = Needs(mount.size if mount else None, step.gpus or gpus)
    return run_in_docker(compiled.spec, dict(arguments or {}), needs, gpus)


def _require_kfp() -> None:
    version = installed_version("kfp") or "none"
    if not _OLDEST_KFP <= release(version) < _TOO_NEW_KFP:
        raise UserError(
            f"Running locally needs kfp 2.15 or a later 2.x, and {version} is installed. "
            "Run `pip install 'kfp>=2.15,<3' docker`."
        )
    if not installed_version("docker"):
        raise UserError("Running locally needs Docker's Python package: `pip install docker`.")


def compiled_pipeline(pipeline: object) -> KfpPipeline:
    """Read the YAML at a path, or compile a pipeline function and read that."""
    if not isinstance(pipeline, (str, os.PathLike)):
        from kfp.compiler import Compiler

        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/pipeline.yaml"
            Compiler().compile(pipeline, path)
            return compiled_pipeline(path)
    content = open_pipeline(Path(pipeline)).content
    if not isinstance(content, KfpPipeline):
        raise UserError(f"{pipeline}: only compiled KFP v2 YAML runs locally. Export it as that.")
    return content


def inputs_of(spec: Json) -> Json:
    """Return the definitions of a pipeline's parameters, by name."""
    return mapping(spec, "root", "inputDefinitions", "parameters")


def _is_required(definition: Json) -> bool:
    return "isOptional" not in definition and "defaultValue" not in definition


def _check_arguments(spec: Json, arguments: Mapping[str, object]) -> None:
    inputs = inputs_of(spec)
    required = {name for name in inputs if _is_required(mapping(inputs, name))}
    if unknown := arguments.keys() - inputs.keys():
        known = ", ".join(inputs) or "none"
        raise UserError(f"The pipeline has no parameter {quote(min(unknown))}. It has: {known}.")
    if absent := required - arguments.keys():
        raise UserError(f"The pipeline needs a value for its parameter {quote(min(absent))}.")
