"""`elyra-shm show`."""

import sys
from pathlib import Path

import click

from elyra_shm.cli.output import print_json, print_steps
from elyra_shm.errors import UserError, printable
from elyra_shm.files.nodes import RUNTIMES, runtime_of, steps_of
from elyra_shm.files.opening import open_pipeline
from elyra_shm.files.pipeline import ElyraPipeline
from elyra_shm.findings import check
from elyra_shm.host.versions import installation_problem
from elyra_shm.need.code.scan import with_code_uses
from elyra_shm.report import step_report
from elyra_shm.settings import SharedMemory, load_settings


@click.command("show")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--json", "as_json", is_flag=True, help="Print one file's steps as JSON.")
@click.option(
    "--runtime",
    type=click.Choice(list(RUNTIMES.values())),
    help="Check a .pipeline for this runtime, in place of the one that it is made for.",
)
def command(files: tuple[str, ...], strict: bool, as_json: bool, runtime: str | None) -> None:
    """Show each step's size and findings; exit 1 on errors.

    FILE is a .pipeline, compiled KFP v2 YAML, or a KFP v1 Argo workflow.

    \b
    Examples:
      elyra-shm show training.pipeline
      elyra-shm show --strict pipelines/*.pipeline
      elyra-shm show --json training.yaml
    """
    if as_json and len(files) > 1:
        raise click.UsageError("--json takes one file.")
    settings = load_settings()
    severities = set()
    for index, name in enumerate(files):
        if len(files) > 1:
            click.secho("\n" * bool(index) + printable(name), underline=True)
        try:
            severities |= _show(Path(name), settings, as_json, runtime)
        except UserError as error:
            click.ClickException(str(error)).show()
            severities.add("error")
    sys.exit(int("error" in severities or (strict and "warning" in severities)))


def _show(path: Path, settings: SharedMemory, as_json: bool, runtime: str | None) -> set[str]:
    content = open_pipeline(path).content
    steps = content.steps
    if isinstance(content, ElyraPipeline):
        runtime = runtime or runtime_of(content.document)
        steps = steps_of(content.document, runtime, installation_problem(runtime))
        steps = with_code_uses(steps, path.parent)
    checked = [(step, check(step, settings)) for step in steps]
    if as_json:
        print_json({"steps": [step_report(step, settings, found) for step, found in checked]})
    else:
        print_steps(checked, settings)
    return {finding.severity for _, findings in checked for finding in findings}
