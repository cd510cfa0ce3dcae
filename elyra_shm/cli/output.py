"""Tables and findings: coloured on a terminal, plain and unwrapped when piped."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

import click
from rich.cells import cell_len

from elyra_shm.errors import printable
from elyra_shm.findings import SOURCE_NAMES, Finding
from elyra_shm.report import outcome
from elyra_shm.settings import SharedMemory
from elyra_shm.size import format_exact_unit
from elyra_shm.step import Step, resolve

_COLOURS = {"error": "red", "warning": "yellow", "hint": "cyan"}


def print_json(report: object) -> None:
    """Print a command's --json report."""
    click.echo(json.dumps(report, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, err: bool = False) -> None:
    """Print rows in aligned columns, under a bold header."""
    table = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    click.secho(_aligned(table[0], widths), bold=True, err=err)
    for row in table[1:]:
        click.echo(_aligned(row, widths), err=err)


def _aligned(row: list[str], widths: list[int]) -> str:
    cells = [cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
    return "  ".join(cells).rstrip()


def print_steps(
    checked: Sequence[tuple[Step, list[Finding]]], settings: SharedMemory, *, err: bool = False
) -> None:
    """Print a table of steps, and then their findings. Steps that share a name show their ids."""
    counts = Counter(step.name for step, _ in checked)

    def title(step: Step) -> str:
        return f"{step.name} (id={step.id})" if counts[step.name] > 1 else step.name

    header = ("Step", "Shared memory", "From", "RAM request", "RAM limit", "Findings")
    rows = [(title(step), *_cells(step, findings, settings)) for step, findings in checked]
    print_table(header, rows, err=err)
    if any(findings for _, findings in checked):
        click.echo(err=err)
    for step, findings in checked:
        print_findings(title(step), findings, err=err)


def print_findings(name: str, findings: Iterable[Finding], *, err: bool = False) -> None:
    """Print a line for each finding of the step of this name."""
    for finding in findings:
        severity = click.style(finding.severity, fg=_COLOURS[finding.severity])
        click.echo(f"{severity}: {printable(name)}: {finding}", err=err)


def _cells(step: Step, findings: list[Finding], settings: SharedMemory) -> tuple[str, ...]:
    resolution = resolve(step, settings)
    return (
        outcome(step, settings),
        SOURCE_NAMES[resolution.given.source].removeprefix("the ") if resolution.given else "-",
        _ram(step, "request", step.ram_request),
        _ram(step, "limit", step.ram_limit),
        ", ".join(finding.code for finding in findings) or "-",
    )


def _ram(step: Step, kind: str, count: int | None) -> str:
    if kind in step.run_time_ram:
        return "at run time"
    return format_exact_unit(count) if count else "-"
