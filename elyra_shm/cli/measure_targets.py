"""From what was typed after `elyra-shm measure` to the jobs to run."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.files import PipelineFile
from elyra_shm.formats.nodes import nodes_of
from elyra_shm.formats.shapes import Json
from elyra_shm.formats.variables import parameter_defaults
from elyra_shm.measure.jobs import RUNNABLE, Job, file_job, node_job, running_order
from elyra_shm.size import Size, lacks_unit
from elyra_shm.step import Step

_PIPELINE_SUFFIXES = (".yaml", ".yml", ".pipeline")
_DECIMAL_COMMA = re.compile(r"[0-9],[0-9]+\s*[a-zA-Z]")


class Target(NamedTuple):
    """A job to measure, and its step if it is a pipeline's node."""

    job: Job
    step: Step | None = None


def command_target(words: Sequence[str]) -> Target:
    """Return the target for a script, a notebook or any command."""
    path = Path(words[0])
    if path.suffix.lower() in RUNNABLE:
        return Target(file_job(path, words[1:]))
    if path.suffix.lower() in _PIPELINE_SUFFIXES:
        raise UserError(f"{words[0]}: of pipelines, give one .pipeline file, and nothing more.")
    return Target(Job(shlex.join(words), tuple(words)))


def pipeline_targets(
    pipeline: PipelineFile, names: Sequence[str], parameters: Sequence[str]
) -> list[Target]:
    """Return the named nodes, or else every script and notebook, in the order to run them."""
    document = pipeline.source.document
    chosen = {pipeline.find(name) for name in names}
    nodes = list(nodes_of(document))
    targets = []
    try:
        values = dict(_parameter(document, typed) for typed in parameters)
        for index in running_order(document):
            node = nodes[index]
            is_wanted = index in chosen if names else node.is_generic
            if is_wanted:
                job = node_job(document, node, pipeline.path.parent, values)
                targets.append(Target(job, pipeline.source.steps[index]))
            elif not names:
                click.echo(f"Skipping {quote(node.name)}, a custom component.", err=True)
    except UserError as error:
        raise UserError(f"{pipeline.path}: {error}") from None
    if not targets:
        raise UserError(f"{pipeline.path}: it has no script or notebook node to measure.")
    return targets


def read_caps(text: str) -> list[Size]:
    """Return the sizes given to --try."""
    if _DECIMAL_COMMA.search(text):
        raise UserError(
            f"--try {quote(text)} is ambiguous: the comma could be a decimal one. "
            "Give each size a unit, and write decimals with a point: 1.5gb,2gb."
        )
    parts = text.strip(", ").split(",")
    sizes = [Size(part) for part in parts]
    if any(map(lacks_unit, parts)):
        click.echo("warning: --try has a bare number, which means GB.", err=True)
    if any(size.bytes is None for size in sizes):
        raise UserError("--try takes amounts, such as 512mb,1gb; auto and off are no caps.")
    return sizes


def _parameter(document: Json, typed: str) -> tuple[str, str]:
    """Return the name and the value in what was given to --param."""
    name, equals, value = typed.partition("=")
    if not equals:
        raise UserError(f"--param takes NAME=VALUE, and {quote(typed)} has no =.")
    name = name.strip()
    known = parameter_defaults(document)
    if name not in known:
        listed = ", ".join(map(quote, known)) or "none"
        raise UserError(f"it has no pipeline parameter {quote(name)}. It has: {listed}.")
    return name, value
