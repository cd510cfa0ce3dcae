"""`elyra-shm set`."""

import os
import sys
from pathlib import Path

import click

from elyra_shm.cli.output import print_steps
from elyra_shm.errors import UserError, printable
from elyra_shm.findings import check, check_new_size, errors_of
from elyra_shm.formats.files import PipelineFile, edit, naming, open_pipeline, write_atomically
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.settings import load_settings
from elyra_shm.size import InvalidSize, Size
from elyra_shm.step import Step


@click.command("set")
@click.argument("file")
@click.argument("size")
@click.option(
    "--node", "nodes", metavar="NAME", multiple=True, help="A label, file name or id. Repeatable."
)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="Write here, and leave FILE as it is. - is standard output.",
)
def command(file: str, size: str, nodes: tuple[str, ...], output: str | None) -> None:
    """Set a size in a .pipeline or in compiled YAML.

    SIZE is 512Mi, 2GB, auto or off; "" clears it. Without --node it sets a .pipeline's default,
    or every step of a compiled file.

    \b
    Examples:
      elyra-shm set training.pipeline 1Gi
      elyra-shm set training.pipeline 4Gi --node train.ipynb
      elyra-shm set training.yaml 2GB -o sized.yaml
    """
    try:
        Size.parse(size)
    except InvalidSize as error:
        raise UserError(f"{file}: {error}") from None
    settings, path = load_settings(), Path(file)
    in_place = not output or (output != "-" and _is_same_file(output, file))
    piped = not in_place and (output == "-" or _is_same_file(output or "", 1))

    def resize(pipeline: PipelineFile) -> tuple[str, tuple[list[Step], int]]:
        """Return the new text, the steps that got the size, and how many keep their own."""
        sizes = {pipeline.find(name): size for name in nodes} or size
        with naming(path):
            text, steps = pipeline.content.with_sizes(sizes, settings)
        if errors := [line for s in steps for line in errors_of(s, check_new_size(s, settings))]:
            raise UserError("\n".join([f"{path}: nothing was written.", *errors]))
        return text, (steps, 0 if nodes else len(pipeline.content.steps) - len(steps))

    if in_place:
        steps, others = edit(path, resize)
    else:
        text, (steps, others) = resize(pipeline := open_pipeline(path))
        if piped:
            _write_to_stdout(pipeline.encode(text))
        else:
            write_atomically(Path(output or ""), pipeline.encode(text), copy_of=path)
    if steps := with_code_uses(steps, path.parent):
        print_steps([(step, check(step, settings)) for step in steps], settings, err=piped)
    if others:
        kept = f"Nodes that keep a size of their own: {others}. Change those with --node."
        click.echo(kept, err=piped)
    if not piped:
        click.echo(f"Saved {printable(output or file)}.")


def _is_same_file(name: str, other: str | int) -> bool:
    """Whether a name leads to the same file as another name or a descriptor."""
    try:
        return os.path.samestat(Path(name).stat(), os.stat(other))  # noqa: PTH116
    except OSError:
        return False


def _write_to_stdout(data: bytes) -> None:
    if sys.stdout is None:
        raise UserError("Standard output is closed, so nothing was written.")
    rest = memoryview(data)
    while rest:  # with PYTHONUNBUFFERED, one write may take only a part
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
