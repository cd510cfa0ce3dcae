"""What the steps used, as `usage` and `run` print it."""

from collections.abc import Sequence

import click

from elyra_shm.cli.explain_output import print_step
from elyra_shm.cli.output import print_table
from elyra_shm.cli.pipelines import FileRuns
from elyra_shm.cli.plot import sparkline
from elyra_shm.errors import printable
from elyra_shm.formats.shapes import Json
from elyra_shm.runs import words
from elyra_shm.runs.advice_words import changes_in_words
from elyra_shm.runs.attempt import Attempt
from elyra_shm.runs.new_values import PASSES_TO_TRIM_RAM
from elyra_shm.runs.rows import Row, idle_amounts
from elyra_shm.runs.state import FAILURES, State
from elyra_shm.runs.verdict import verdict_of
from elyra_shm.step_names import set_command
from elyra_shm.units import format_ram

_CURVE_WIDTH = 16


def print_usage_table(rows: Sequence[Row]) -> None:
    header = ("Step", "Last run", "/dev/shm", "RAM", "Request", "Limit", "From", "Change")
    print_table(header, map(_cells, rows))


def print_what_to_do(runs: FileRuns) -> None:
    """Print why each failed step failed, and the command for each other step's RAM advice."""
    for row in runs.rows:
        if row.state in FAILURES:
            click.echo()
            print_step(row, f"{row.step.name} {row.clause}", runs.path, runs.steps)
        elif row.state == State.OK and (row.remarks or row.apply.changes_ram):
            click.echo(f"\n{printable(row.step.name)}:")
            _print_lines(runs, row, (*row.remarks, *row.advice_lines))


def print_runs_of_each_step(runs: FileRuns) -> None:
    for index, row in enumerate(runs.rows):
        if index:
            click.echo()
        click.secho(printable(row.step.name), bold=True)
        if attempts := row.history.attempts:
            header = ("Started (UTC)", "Outcome", "/dev/shm", "RAM", "Over time")
            print_table(header, map(_attempt_cells, attempts))
        lines = (row.headline, *row.remarks, *row.advice_lines, *row.notes)
        _print_lines(runs, row, [line for line in lines if line])


def idle_in_all(rows: Sequence[Row]) -> str:
    """Return a line or two on the RAM that these steps request and do not use."""
    said = "Idle RAM in all: none was seen."
    if idle := idle_amounts(rows):
        said = (
            f"Idle RAM in all: {format_ram(sum(idle))}, in {words.plural(len(idle), 'step')}. "
            f"--fit --ram trims a request once the same code has passed {PASSES_TO_TRIM_RAM} runs."
        )
    requesting = [row.history for row in rows if row.step.ram_request]
    unseen = [each for each in requesting if not any(attempt.use for attempt in each.attempts)]
    if unseen:
        said += f"\nSteps that request RAM and were not measured: {len(unseen)}. --runs says why."
    return said


def step_json(row: Row) -> Json:
    """Return a step as schemas/usage.json describes it."""
    return {
        "name": row.step.name,
        "id": row.step.id,
        "state": row.state,
        "certain": row.verdict.certain if row.verdict else True,
        "whose": row.history.whose,
        "recommended_bytes": row.advice.size.bytes if row.advice.size else None,
        "recommended_ram_bytes": row.advice.ram,
        "ram_request_bytes": row.step.ram_request,
        "ram_limit_bytes": row.step.ram_limit,
        "runs": [_attempt_json(attempt) for attempt in row.history.attempts],
    }


def _attempt_json(attempt: Attempt) -> Json:
    state = verdict_of(attempt).state
    use = attempt.use
    room = attempt.given.room if attempt.given else 0
    return {
        "run": attempt.run,
        "started": attempt.started,
        "outcome": State.OUT_OF_SHM if state == State.HUNG else state,
        "size_bytes": use.room if use else room or 0,
        "peak_bytes": use.peak if use else 0,
        "ram_peak_bytes": use.ram_peak if use else 0,
        "hung": state == State.HUNG,
        "measured": use is not None,
        "no_cap": use.no_cap if use else room is None,
        "is_current": attempt.is_current,
    }


def _print_lines(runs: FileRuns, row: Row, lines: Sequence[str]) -> None:
    for line in lines:
        click.echo(printable(line))
    if runs.path and row.apply and row.history.is_node:
        click.echo(f"  {printable(set_command(runs.path, row.step, row.apply, runs.steps))}")


def _cells(row: Row) -> tuple[str, ...]:
    step = row.step
    attempts = row.history.attempts
    basis = "-"
    if attempts:
        basis = f"{words.plural(len(attempts), 'run')}, {words.ago(attempts[0].started)}"
    return (
        step.name,
        f"{row.label} ({row.change})" if row.change else row.label or "No run",
        words.shm_use(row.use) if row.use else "-",
        format_ram(row.use.ram_peak) if row.use else "-",
        format_ram(step.ram_request) if step.ram_request else "-",
        format_ram(step.ram_limit) if step.ram_limit else "-",
        basis,
        _change_cell(row),
    )


def _change_cell(row: Row) -> str:
    changes = [changes_in_words(row.apply)]
    if row.idle_ram:
        changes.append(f"{format_ram(row.idle_ram)} of RAM is idle")
    return ", ".join(filter(None, changes)) or "-"


def _attempt_cells(attempt: Attempt) -> tuple[str, ...]:
    outcome = words.label(verdict_of(attempt), attempt)
    if attempt.is_current is False:
        outcome += " (before the last change)"
    started = attempt.started[: len("2026-03-01T10:00")].replace("T", " ")
    use = attempt.use
    if not use:
        return started, outcome, "-", "-", ""
    curve = sparkline(use.curve, _CURVE_WIDTH)
    return started, outcome, words.shm_use(use), words.ram_use(use), curve
