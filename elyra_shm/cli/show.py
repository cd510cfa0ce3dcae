"""`elyra-shm show`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from elyra_shm.cli.output import print_json, print_steps
from elyra_shm.errors import UserError, printable
from elyra_shm.files.opening import open_pipeline
from elyra_shm.findings import check
from elyra_shm.report import step_report
from elyra_shm.settings import SharedMemory, load_settings


@click.command("show")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--json", "as_json", is_flag=True, help="Print one file's steps as JSON.")
def command(files: tuple[str, ...], strict: bool, as_json: bool) -> None:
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
            severities |= _show(Path(name), settings, as_json)
        except UserError as error:
            click.ClickException(str(error)).show()
            severities.add("error")
    sys.exit(int("error" in severities or (strict and "warning" in severities)))


def _show(path: Path, settings: SharedMemory, as_json: bool) -> set[str]:
    checked = [(step, check(step, settings)) for step in open_pipeline(path).content.steps]
    if as_json:
        print_json({"steps": [step_report(step, settings, found) for step, found in checked]})
    else:
        print_steps(checked, settings)
    return {finding.severity for _, findings in checked for finding in findings}
