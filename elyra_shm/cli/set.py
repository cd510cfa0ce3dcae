"""`elyra-shm set`."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import click

from elyra_shm.cli.output import print_steps
from elyra_shm.errors import UserError, printable, quote
from elyra_shm.findings import (
    AUTO_WITHOUT_A_LIMIT,
    check,
    check_change,
    errors_of,
    is_offered_auto,
    lacks_ram_limit,
)
from elyra_shm.formats.files import PipelineFile, edit, naming, open_pipeline
from elyra_shm.formats.pipeline import ElyraPipeline
from elyra_shm.formats.writing import write_atomically
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.size import InvalidSize, Size
from elyra_shm.step import NewValues, Step

_WHOLE_GB = re.compile(r"\s*(?P<count>[1-9][0-9]{0,5})(\.0+)?\s*(gb?)?\s*", re.IGNORECASE)
_STDOUT = 1


@dataclass(frozen=True)
class _Result:
    #: Those that got the values.
    steps: list[Step]
    #: The number that a new default does not reach.
    with_own_size: int
    is_compiled: bool


def _read_gb(ctx: click.Context, option: click.Parameter, typed: str | None) -> int | None:
    if typed is None:
        return None
    if match := _WHOLE_GB.fullmatch(typed):
        return int(match["count"])
    raise click.BadParameter(f"Elyra takes a whole number of GB, such as 4, not {quote(typed)}.")


@click.command("set")
@click.argument("file")
@click.argument("size", required=False)
@click.option(
    "--node", "nodes", metavar="NAME", multiple=True, help="A label, file name or id. Repeatable."
)
@click.option("--likely", is_flag=True, help="Set the steps that have the hint likely-needs-shm.")
@click.option("--ram-request", metavar="GB", callback=_read_gb, help="The RAM to reserve.")
@click.option("--ram-limit", metavar="GB", callback=_read_gb, help="The most RAM to allow.")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="Write here, and leave FILE as it is. - is standard output.",
)
def command(
    file: str,
    size: str | None,
    nodes: tuple[str, ...],
    likely: bool,
    ram_request: int | None,
    ram_limit: int | None,
    output: str | None,
) -> None:
    """Set a size or RAM in a .pipeline, or a size in compiled YAML.

    SIZE is 512Mi, 2GB, auto or off; "" clears it. Without --node or --likely it sets a
    .pipeline's default, or every step of a compiled file. RAM is for script and notebook nodes.

    \b
    Examples:
      elyra-shm set training.pipeline 1Gi
      elyra-shm set training.pipeline auto --likely
      elyra-shm set training.pipeline auto --node train.ipynb --ram-limit 8
      elyra-shm set training.yaml 2GB -o sized.yaml
    """
    values = NewValues(size, ram_request, ram_limit)
    _check_arguments(file, values, nodes, likely)
    settings = load_settings()
    path = Path(file)

    def change(pipeline: PipelineFile) -> tuple[str, _Result]:
        if likely:
            return _change(pipeline, _hinted(pipeline, settings), values, settings)
        if nodes:
            return _change(pipeline, [pipeline.find(name) for name in nodes], values, settings)
        return _change(pipeline, None, values, settings)

    is_piped = False
    if not output or (output != "-" and _is_same_file(output, file)):
        result = edit(path, change)
    else:
        pipeline = open_pipeline(path)
        text, result = change(pipeline)
        is_piped = output == "-" or _is_same_file(output, _STDOUT)
        if is_piped:
            _write_to_stdout(pipeline.encode(text))
        else:
            write_atomically(Path(output), pipeline.encode(text), copy_of=path)

    _print_result(result, path.parent, settings, err=is_piped)
    if likely and not result.steps:
        click.echo("No step has the hint likely-needs-shm, so none was changed.", err=is_piped)
    elif not is_piped:
        click.echo(f"Saved {printable(output or file)}.")


def _check_arguments(file: str, values: NewValues, nodes: tuple[str, ...], likely: bool) -> None:
    if likely and nodes:
        raise click.UsageError("--likely does not go with --node.")
    if values.size is None and likely:
        raise click.UsageError("--likely needs a SIZE, such as auto.")
    if values.size is None and not values.changes_ram:
        raise click.UsageError("Give a SIZE, --ram-request or --ram-limit.")
    if values.changes_ram and not (nodes or likely):
        raise click.UsageError("Elyra has no pipeline default for RAM. Name a step with --node.")
    try:
        Size.parse(values.size)
    except InvalidSize as error:
        raise UserError(f"{file}: {error}") from None


def _hinted(pipeline: PipelineFile, settings: SharedMemory) -> list[int]:
    """Return the indexes of the steps whose code or GPUs show that they need a size."""
    steps = with_code_uses(pipeline.content.steps, pipeline.path.parent)
    return [index for index, step in enumerate(steps) if is_offered_auto(step, settings)]


def _change(
    pipeline: PipelineFile, chosen: list[int] | None, values: NewValues, settings: SharedMemory
) -> tuple[str, _Result]:
    """Return the text with the values in the chosen steps, or for None as the default."""
    content = pipeline.content
    with_own_size = 0
    with naming(pipeline.path):
        if chosen is None:
            text, steps = content.with_default(values.size or "", settings)
            with_own_size = len(content.steps) - len(steps)
        else:
            text, steps = content.with_changes(dict.fromkeys(chosen, values), settings)
    errors = []
    for step in steps:
        errors += errors_of(step, check_change(step, values, settings))
    if errors:
        raise UserError("\n".join([f"{pipeline.path}: nothing was written.", *errors]))
    return text, _Result(steps, with_own_size, not isinstance(content, ElyraPipeline))


def _print_result(result: _Result, folder: Path, settings: SharedMemory, *, err: bool) -> None:
    steps = with_code_uses(result.steps, folder)
    if steps:
        print_steps([(step, check(step, settings)) for step in steps], settings, err=err)
    unlimited = [step for step in steps if lacks_ram_limit(step, settings)]
    if unlimited:
        note = AUTO_WITHOUT_A_LIMIT
        # A custom component has no file, and no RAM fields.
        if not result.is_compiled and any(step.filename for step in unlimited):
            note += " Give it a limit with --node NAME --ram-limit GB."
        click.echo(note, err=err)
    if result.with_own_size:
        kept = f"Nodes that keep a size of their own: {result.with_own_size}."
        click.echo(f"{kept} Change those with --node.", err=err)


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
        written = sys.stdout.buffer.write(rest)
        rest = rest[written:]
    sys.stdout.buffer.flush()
