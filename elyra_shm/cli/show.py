"""`elyra-shm show`."""

import sys
from collections import Counter
from pathlib import Path

import click

from elyra_shm.cli.output import print_json, print_steps
from elyra_shm.errors import NotAPipeline, Unsupported, UserError, printable
from elyra_shm.findings import check
from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.nodes import RUNTIMES, runtime_of, steps_of
from elyra_shm.formats.pipeline import ElyraPipeline
from elyra_shm.formats.search import are_one_file, files_in
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.host.versions import installation_problem
from elyra_shm.report import step_report
from elyra_shm.settings import load_settings
from elyra_shm.step import Step

_SEVERITIES = ("error", "warning", "hint")


@click.command("show")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--fail-on",
    type=click.Choice(_SEVERITIES, case_sensitive=False),
    default="error",
    help="Exit 1 on a finding of this severity or worse. The default is error.",
)
@click.option("--strict", is_flag=True, help="The same as --fail-on warning.")
@click.option("--json", "as_json", is_flag=True, help="Print the steps as JSON.")
@click.option(
    "--runtime",
    type=click.Choice(list(RUNTIMES.values())),
    help="Check a .pipeline for this runtime, in place of the one that it is made for.",
)
def command(
    paths: tuple[str, ...], fail_on: str, strict: bool, as_json: bool, runtime: str | None
) -> None:
    """Show each step's size and findings; exit 1 on errors.

    PATH is a .pipeline, compiled KFP v2 YAML, an Argo workflow, or a folder to search for them.

    \b
    Examples:
      elyra-shm show training.pipeline
      elyra-shm show --fail-on hint .
      elyra-shm show --json training.yaml
    """
    settings = load_settings()
    is_one_file = are_one_file(paths)
    totals: Counter[str] = Counter()
    files = []
    for path, may_be_other in files_in(paths):
        checked, error, status = [], None, "pipeline"
        try:
            checked = [(step, check(step, settings)) for step in _steps(Path(path), runtime)]
        except UserError as problem:
            if is_one_file:
                raise
            if may_be_other and isinstance(problem, NotAPipeline):
                continue
            is_skipped = may_be_other and isinstance(problem, Unsupported)
            error, status = str(problem), "skipped" if is_skipped else "unreadable"
        totals.update({status: 1, "step": len(checked)})
        totals.update(each.severity for _, found in checked for each in found)
        if as_json:
            steps = [step_report(step, settings, found) for step, found in checked]
            files.append({"path": path, "steps": steps, "error": error})
        elif is_one_file:
            print_steps(checked, settings)
        else:
            click.secho(printable(path), underline=True)
            if error is None:
                print_steps(checked, settings)
            elif status == "skipped":
                click.echo(f"Not checked: {error}")
            else:
                click.ClickException(error).show()
            click.echo()
    if as_json:
        print_json({"steps": files[0]["steps"]} if is_one_file else {"files": files})
    elif not is_one_file:
        click.secho(_summary(totals), bold=True)
    mildest = "warning" if strict and fail_on == "error" else fail_on
    failing = ("unreadable", *_SEVERITIES[: _SEVERITIES.index(mildest) + 1])
    sys.exit(int(any(totals[each] for each in failing)))


def _steps(path: Path, runtime: str | None) -> list[Step]:
    content = open_pipeline(path).content
    if not isinstance(content, ElyraPipeline):
        return with_code_uses(content.steps, path.parent)
    runtime = runtime or runtime_of(content.document)
    steps = steps_of(content.document, runtime, installation_problem(runtime))
    return with_code_uses(steps, path.parent)


def _summary(totals: Counter[str]) -> str:
    def count(key: str, noun: str = "") -> str:
        return f"{totals[key]:,} {noun or key}{'s' * (totals[key] != 1)}"

    if not totals:
        return "No pipelines found."
    findings = ", ".join(map(count, _SEVERITIES))
    sentences = [f"{count('pipeline')} with {count('step')}: {findings}."]
    if totals["unreadable"]:
        sentences.append(f"{count('unreadable', 'file')} could not be read.")
    if totals["skipped"]:
        sentences.append(f"{count('skipped', 'file')} not checked.")
    return " ".join(sentences)
