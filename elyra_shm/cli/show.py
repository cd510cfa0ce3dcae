"""`elyra-shm show`."""

import json
import os
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from elyra_shm.cli.output import print_json, print_steps
from elyra_shm.errors import NotAPipeline, Unsupported, UserError, printable
from elyra_shm.findings import Finding, check
from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.nodes import RUNTIMES, runtime_of, steps_of
from elyra_shm.formats.pipeline import ElyraPipeline
from elyra_shm.formats.search import candidates
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.host.versions import installation_problem
from elyra_shm.report import step_report
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.step import Step

_SEVERITIES = ("error", "warning", "hint")


@dataclass(frozen=True)
class _File:
    """One file's steps with their findings, or else the error that says why it has none."""

    path: str
    checked: list[tuple[Step, list[Finding]]]
    error: str | None = None
    #: Found in a folder, and of a kind that we do not read. That is no fault of the file.
    is_skipped: bool = False

    def counts(self) -> Counter[str]:
        if self.error:
            return Counter(["skipped" if self.is_skipped else "unreadable"])
        counts = Counter(pipeline=1, step=len(self.checked))
        counts.update(each.severity for _, found in self.checked for each in found)
        return counts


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
    is_one_file = len(paths) == 1 and not _is_folder(paths[0])
    totals: Counter[str] = Counter()
    # Each file is printed and let go before the next is read, so memory stays flat.
    for file in _read_all(paths, settings, runtime):
        if is_one_file:
            _print_only_file(file, settings, as_json)
        elif as_json:
            click.echo(",\n" if totals else '{\n  "files": [\n', nl=False)
            click.echo(
                textwrap.indent(json.dumps(_entry(file, settings), indent=2), " " * 4), nl=False
            )
        else:
            _print_under_name(file, settings)
        totals += file.counts()
    if not is_one_file and as_json:
        click.echo("\n  ]\n}" if totals else '{"files": []}')
    elif not is_one_file:
        click.secho(_summary(totals), bold=True)
    sys.exit(int(_fails(totals, "warning" if strict and fail_on == "error" else fail_on)))


def _read_all(
    paths: tuple[str, ...], settings: SharedMemory, runtime: str | None
) -> Iterator[_File]:
    for name in paths:
        is_folder = _is_folder(name)
        for path in map(str, candidates(Path(name))) if is_folder else [name]:
            # In a folder, only a .pipeline claims by its name to be ours.
            may_be_other = is_folder and not path.lower().endswith(".pipeline")
            try:
                steps = _steps(Path(path), runtime)
                yield _File(path, [(step, check(step, settings)) for step in steps])
            except UserError as error:
                if not (may_be_other and isinstance(error, NotAPipeline)):
                    yield _File(
                        path, [], str(error), may_be_other and isinstance(error, Unsupported)
                    )


def _is_folder(name: str) -> bool:
    return os.path.isdir(name)  # noqa: PTH112 (Path's takes "" for one, and can raise)


def _steps(path: Path, runtime: str | None) -> list[Step]:
    content = open_pipeline(path).content
    steps = content.steps
    if isinstance(content, ElyraPipeline):
        runtime = runtime or runtime_of(content.document)
        steps = steps_of(content.document, runtime, installation_problem(runtime))
    return with_code_uses(steps, path.parent)


def _entry(file: _File, settings: SharedMemory) -> dict[str, Any]:
    steps = [step_report(step, settings, found) for step, found in file.checked]
    return {"path": file.path, "steps": steps, "error": file.error}


def _print_only_file(file: _File, settings: SharedMemory, as_json: bool) -> None:
    if file.error:
        raise UserError(file.error)
    if as_json:
        print_json({"steps": _entry(file, settings)["steps"]})
    else:
        print_steps(file.checked, settings)


def _print_under_name(file: _File, settings: SharedMemory) -> None:
    click.secho(printable(file.path), underline=True)
    if file.is_skipped:
        click.echo(f"Not checked: {file.error}")
    elif file.error:
        click.ClickException(file.error).show()
    else:
        print_steps(file.checked, settings)
    click.echo()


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


def _fails(totals: Counter[str], fail_on: str) -> bool:
    failing = ("unreadable", *_SEVERITIES[: _SEVERITIES.index(fail_on) + 1])
    return any(totals[each] for each in failing)
