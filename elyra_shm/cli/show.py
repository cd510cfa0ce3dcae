"""`elyra-shm show`."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from elyra_shm.cli.output import print_json, print_steps
from elyra_shm.errors import NotAPipeline, OtherTool, Unsupported, UserError, printable
from elyra_shm.findings import Finding, check
from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.nodes import RUNTIMES, runtime_of, steps_of
from elyra_shm.formats.pipeline import ElyraPipeline
from elyra_shm.formats.search import are_one_file, files_in
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.host.versions import installation_problem
from elyra_shm.report import step_report
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.step import Step

_SEVERITIES = ("error", "warning", "hint")  # the worst first


@dataclass(frozen=True)
class _File:
    """A file's steps with their findings, or why it has none."""

    path: str
    checked: list[tuple[Step, list[Finding]]]
    error: str | None = None
    #: Whether it was met in a folder and is not ours to read, so that it fails nothing.
    is_skipped: bool = False

    @property
    def is_unreadable(self) -> bool:
        return self.error is not None and not self.is_skipped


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
    files = []
    for file in _check_files(paths, runtime, settings):
        if is_one_file and file.error:
            raise UserError(file.error)
        files.append(file)
        if not as_json and not is_one_file:
            _print_file(file, settings)

    severities = _count_severities(files)
    if as_json and is_one_file:
        print_json({"steps": _as_json(files[0], settings)["steps"]})
    elif as_json:
        print_json({"files": [_as_json(file, settings) for file in files]})
    elif is_one_file:
        print_steps(files[0].checked, settings)
    else:
        click.secho(_summary(files, severities), bold=True)

    if strict and fail_on == "error":
        fail_on = "warning"
    failing = _SEVERITIES[: _SEVERITIES.index(fail_on) + 1]
    if any(file.is_unreadable for file in files) or any(severities[each] for each in failing):
        sys.exit(1)


def _check_files(
    paths: tuple[str, ...], runtime: str | None, settings: SharedMemory
) -> Iterator[_File]:
    for path, may_be_other in files_in(paths):
        try:
            checked = [(step, check(step, settings)) for step in _steps(Path(path), runtime)]
        except NotAPipeline as error:
            if not may_be_other:
                yield _File(path, [], str(error))
        except OtherTool as error:
            yield _File(path, [], str(error), is_skipped=path not in paths)
        except Unsupported as error:
            yield _File(path, [], str(error), is_skipped=may_be_other)
        except UserError as error:
            yield _File(path, [], str(error))
        else:
            yield _File(path, checked)


def _steps(path: Path, runtime: str | None) -> list[Step]:
    content = open_pipeline(path).content
    if not isinstance(content, ElyraPipeline):
        return with_code_uses(content.steps, path.parent)
    runtime = runtime or runtime_of(content.document)
    steps = steps_of(content.document, runtime, installation_problem(runtime))
    return with_code_uses(steps, path.parent)


def _count_severities(files: list[_File]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for file in files:
        for _, findings in file.checked:
            counts.update(finding.severity for finding in findings)
    return counts


def _as_json(file: _File, settings: SharedMemory) -> dict[str, Any]:
    steps = [step_report(step, settings, findings) for step, findings in file.checked]
    return {"path": file.path, "steps": steps, "error": file.error}


def _print_file(file: _File, settings: SharedMemory) -> None:
    click.secho(printable(file.path), underline=True)
    if file.error is None:
        print_steps(file.checked, settings)
    elif file.is_skipped:
        click.echo(f"Not checked: {file.error}")
    else:
        click.ClickException(file.error).show()
    click.echo()


def _summary(files: list[_File], severities: Counter[str]) -> str:
    if not files:
        return "No pipelines found."
    pipelines = _counted(len([file for file in files if file.error is None]), "pipeline")
    steps = _counted(sum(len(file.checked) for file in files), "step")
    findings = ", ".join(_counted(severities[each], each) for each in _SEVERITIES)
    sentences = [f"{pipelines} with {steps}: {findings}."]
    if unreadable := [file for file in files if file.is_unreadable]:
        sentences.append(f"{_counted(len(unreadable), 'file')} could not be read.")
    if skipped := [file for file in files if file.is_skipped]:
        sentences.append(f"{_counted(len(skipped), 'file')} not checked.")
    return " ".join(sentences)


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
