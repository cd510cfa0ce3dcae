"""The account of a run or of a log, as `explain` and `run` print it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from elyra_shm.cli.pipelines import FileRuns
from elyra_shm.errors import printable, quote
from elyra_shm.formats.shapes import Json
from elyra_shm.logs.facts import Line
from elyra_shm.logs.reader import read_status
from elyra_shm.runs import words
from elyra_shm.runs.attempt import Run
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import DONE, FAILURES, State
from elyra_shm.step import Step
from elyra_shm.step_names import set_command

_MOST_NAMES = 10


def print_run(runs: FileRuns, run: Run) -> None:
    """Print how a run stands: each step that has something to tell, then the others in a line."""
    rows = rows_in(runs, run)
    done = sum(row.state in DONE for row in rows)
    state = words.STATES[run.state].label.lower()
    click.echo(f"Run {quote(run.id)} of {run.created}: {state}. Steps that passed: {done}.")
    click.echo(printable(run.link))
    if run.message:
        _print_run_message(run.message)
    for row in rows:
        if _has_more_to_tell(row):
            click.echo()
            print_step(row, f"{row.step.name} {row.clause}", runs.path, runs.steps)
    names: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        is_told = row.state == State.OK or (run.message and row.state == State.NOT_STARTED)
        if not is_told and not _has_more_to_tell(row):
            names[row.label].append(row.step.name)
    if names:
        click.echo()
    for label, alike in names.items():
        click.echo(printable(f"{label}: {_listed(alike)}."))


def print_step(row: Row, heading: str, file: Path | None, steps: Sequence[Step]) -> None:
    """Print a step's verdict, its evidence and its advice, with the command that stores that."""
    change = f" ({row.change})" if row.change else ""
    click.secho(printable(_ended(heading + change)), bold=True)
    for line in row.evidence:
        click.echo(f"  {words.place(line)}: {printable(line.text.expandtabs())}")
    for sentence in (*row.remarks, *row.advice_lines):
        click.echo(printable(sentence))
    is_in_file = row.history.is_node or not steps
    if file and row.apply and is_in_file:
        click.echo(f"  {printable(set_command(file, row.step, row.apply, steps))}")


def rows_in(runs: FileRuns, run: Run) -> list[Row]:
    """Return the rows of the steps that were in a run, the failed ones first."""
    rows = [row for row in runs.rows if row.history.last and row.history.last.run == run.id]
    return sorted(rows, key=lambda row: row.state not in FAILURES)


def run_json(runs: FileRuns, run: Run) -> Json:
    """Return what `explain --json` prints for a run."""
    steps = [
        {"name": row.step.name, "id": row.step.id, "state": row.state, **cause_json(row)}
        for row in rows_in(runs, run)
        if row.state != State.OK
    ]
    return {"run": run.id, "state": run.kfp_state, "steps": steps}


def cause_json(row: Row) -> Json:
    """Return what `explain --json` prints for a log, and for each step of a run."""
    verdict = row.verdict
    cause = verdict.cause if verdict else None
    kind = cause.kind if cause else "unknown"
    certain = bool(cause and cause.certain)
    if verdict and verdict.lacked_shm:
        kind = "out-of-shm"
        certain = verdict.certain
    elif verdict and verdict.state == State.OUT_OF_RAM:
        kind = "out-of-ram"
        certain = verdict.certain
    elif verdict and verdict.state == State.FAILED and kind == "out-of-shm":
        kind = "unknown"  # it had room to spare
    return {
        "cause": kind,
        "certain": certain,
        "needed_bytes": cause.asked_bytes if cause else None,
        "evidence": [_line_json(line) for line in row.evidence],
    }


def _line_json(line: Line) -> Json:
    cell = {"cell": line.cell} if line.cell else {}
    return {"line": line.number, "text": line.text, **cell}


def _print_run_message(message: str) -> None:
    status = read_status(message)
    click.secho(f"\n{printable(words.run_message(message))}", bold=True)
    if status.cause and status.cause.fix:
        click.echo(f"{words.sentence(status.cause.what)} {status.cause.fix}")


def _has_more_to_tell(row: Row) -> bool:
    is_waiting_for_a_reason = row.state == State.PENDING and bool(row.evidence)
    return row.state in FAILURES or is_waiting_for_a_reason


def _ended(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def _listed(names: list[str]) -> str:
    more = f", and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
