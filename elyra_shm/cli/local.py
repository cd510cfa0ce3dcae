"""`elyra-shm local`."""

import contextlib
import json
from pathlib import Path
from typing import Any

import click

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.shapes import text
from elyra_shm.runners.kfp_local import compiled_pipeline, inputs_of, run_local

#: The JSON values that each type of parameter takes. Any other type takes text.
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "NUMBER_INTEGER": (int,),
    "NUMBER_DOUBLE": (int, float),
    "BOOLEAN": (bool,),
    "LIST": (list,),
    "STRUCT": (dict,),
}


@click.command("local")
@click.argument("file", metavar="PIPELINE.yaml")
@click.option("--default-size", metavar="SIZE", help="Shared memory for tasks that have none.")
@click.option("--gpus", metavar="COUNT|all", default="0", help="GPUs for tasks that have none.")
@click.option(
    "--param",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    help="A pipeline parameter. Repeatable.",
)
def command(file: str, default_size: str | None, gpus: str, params: tuple[str, ...]) -> None:
    """Run compiled KFP v2 YAML in Docker, with each task's size.

    Each container also gets its task's GPUs and variables. Outputs go to ./local_outputs.

    \b
    Examples:
      elyra-shm local training.yaml
      elyra-shm local training.yaml --default-size 1Gi --gpus all --param epochs=3
    """
    inputs = inputs_of(compiled_pipeline(Path(file)).spec) if params else {}
    arguments: dict[str, object] = {}
    for param in params:
        name, equals, value = param.partition("=")
        if not equals:
            raise UserError(f"--param {quote(name)} needs a value: write NAME=VALUE.")
        arguments[name] = _typed(name, value, text(inputs, name, "parameterType"))
    count: Any = gpus.strip().lower()  # run_local checks it
    if count.isdecimal():
        count = int(count)
    try:
        run_local(Path(file), arguments, default_size=default_size, gpus=count)
    except (RuntimeError, NotImplementedError) as error:
        raise UserError(click.unstyle(str(error))) from None


def _typed(name: str, value: str, kind: str) -> object:
    """Return a parameter's value as the type that the pipeline declares."""
    wanted = _JSON_TYPES.get(kind)
    if not wanted:
        return value
    with contextlib.suppress(ValueError, RecursionError):
        parsed = json.loads(value.lower() if kind == "BOOLEAN" else value)
        if type(parsed) in wanted:
            return parsed
    raise UserError(f"--param {name}: {quote(value)} is not a {wanted[-1].__name__} in JSON.")
