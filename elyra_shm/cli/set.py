"""`elyra-shm set`."""

from pathlib import Path

import click

from elyra_shm.cli.output import print_steps
from elyra_shm.errors import UserError, printable
from elyra_shm.files.opening import open_pipeline
from elyra_shm.files.pipeline import ElyraPipeline
from elyra_shm.findings import check
from elyra_shm.need.code.scan import with_code_uses
from elyra_shm.settings import load_settings
from elyra_shm.size import InvalidSize, Size


@click.command("set")
@click.argument("file")
@click.argument("size")
@click.option(
    "--node", "nodes", metavar="NAME", multiple=True, help="A label, file name or id. Repeatable."
)
@click.option("-o", "--output", metavar="OUT", help="Write here, and leave FILE as it is.")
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
    settings = load_settings()
    pipeline = open_pipeline(Path(file))
    sizes = {pipeline.find(name): size for name in nodes} or size
    steps = pipeline.resize(sizes, settings, Path(output) if output else None)
    if isinstance(pipeline.content, ElyraPipeline):
        steps = with_code_uses(steps, pipeline.path.parent)
    if steps:
        print_steps([(step, check(step, settings)) for step in steps], settings)
    if not nodes and (others := len(pipeline.content.steps) - len(steps)):
        click.echo(f"Nodes that keep a size of their own: {others}. Change those with --node.")
    click.echo(f"Saved {printable(output or file)}.")
