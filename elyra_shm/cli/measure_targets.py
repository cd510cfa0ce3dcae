"""From what was typed after `elyra-shm measure` to the jobs to run."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from elyra_shm.advice.identity import parameter_defaults
from elyra_shm.errors import UserError, quote
from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.nodes import nodes_of
from elyra_shm.formats.shapes import Json
from elyra_shm.measure.jobs import RUNNABLE, Job, file_job, node_job, running_order
from elyra_shm.size import Size, lacks_unit
from elyra_shm.step import Step


def command_job(target: Sequence[str]) -> Job:
    """Return the job for a script, a notebook or any command."""
    if Path(target[0]).suffix.lower() in RUNNABLE:
        return file_job(Path(target[0]), target[1:])
    if Path(target[0]).suffix.lower() in (".yaml", ".yml", ".pipeline"):
        raise UserError(f"{target[0]}: of pipelines, give one .pipeline file, and nothing more.")
    return Job(shlex.join(target), tuple(target))


def pipeline_jobs(
    path: Path, names: Sequence[str], parameters: Sequence[str]
) -> list[tuple[Job, Step]]:
    """Return the named nodes, or else every script and notebook, in the order to run them."""
    pipeline = open_pipeline(path)
    content = pipeline.source
    chosen = {pipeline.find(name) for name in names}
    nodes = list(nodes_of(content.document))
    targets = []
    try:
        values = dict(_parameter(content.document, each) for each in parameters)
        for index in running_order(content.document):
            if index in chosen or (not names and nodes[index].is_generic):
                job = node_job(content.document, nodes[index], path.parent, values)
                targets.append((job, content.steps[index]))
            elif not names:
                click.echo(f"Skipping {quote(nodes[index].name)}, a custom component.", err=True)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if not targets:
        raise UserError(f"{path}: it has no script or notebook node to measure.")
    return targets


def read_caps(text: str) -> list[Size]:
    """Return the sizes given to --try."""
    if re.search(r"[0-9],[0-9]+\s*[a-zA-Z]", text):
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
    name, equals, value = typed.partition("=")
    if not equals:
        raise UserError(f"--param takes NAME=VALUE, and {quote(typed)} has no =.")
    if (name := name.strip()) not in (known := parameter_defaults(document)):
        listed = ", ".join(map(quote, known)) or "none"
        raise UserError(f"it has no pipeline parameter {quote(name)}. It has: {listed}.")
    return name, value
