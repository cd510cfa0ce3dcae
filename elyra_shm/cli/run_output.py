"""What `run` says once a run is over, in words and as JSON."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

import click

from elyra_shm.cli.explain_output import print_run, run_json
from elyra_shm.cli.pipelines import FileRuns
from elyra_shm.cli.usage_output import print_usage_table, step_json
from elyra_shm.errors import printable
from elyra_shm.formats.shapes import Json
from elyra_shm.runs.attempt import Run
from elyra_shm.runs.plan import Decision, Plan
from elyra_shm.step import NewValues, Step


class Outcome(str, Enum):
    """How the command ended. The values are those in its JSON."""

    PASSED = "passed"
    FAILED = "failed"
    STOPPED = "stopped"
    NOT_AWAITED = "not-awaited"
    PLANNED = "planned"
    NOTHING_TO_RUN = "nothing-to-run"


@dataclass(frozen=True)
class Change:
    """What --fix saved in a node, and the command that does the same."""

    step: Step
    values: NewValues
    command: str


@dataclass
class Report:
    """What the command has done so far."""

    #: The last that was seen of each run, by its id, oldest first.
    runs: dict[str, FileRuns] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    #: For the last submit.
    plan: Plan | None = None
    #: Why --fix did not try again, as sentences.
    not_retried: list[str] = field(default_factory=list)
    attach_command: str | None = None


def note(sentence: str) -> None:
    # Not by click, which writes past the stream that keeps lines clear of the live table.
    print(f"note: {sentence}", file=sys.stderr, flush=True)


def print_account(runs: FileRuns, run: Run) -> None:
    """Print `explain`'s account of a run."""
    click.echo()
    print_run(runs, run)
    for sentence in filter(None, [runs.facts.bucket_problem, *runs.notes]):
        note(sentence)


def print_ending(runs: FileRuns, changes: Sequence[Change]) -> None:
    """Print `usage`'s table, and all changes again, as CI throws its checkout away."""
    click.echo()
    print_usage_table(runs.rows)
    if changes:
        click.secho("\nTo make the same changes in another checkout:", bold=True)
    for change in changes:
        click.echo(f"  {printable(change.command)}")


def report_json(outcome: Outcome, report: Report) -> Json:
    """Return what `run --json` prints."""
    seen = list(report.runs.values())
    last_rows = seen[-1].rows if seen else ()
    decisions = report.plan.decisions.values() if report.plan else ()
    return {
        "outcome": outcome,
        "runs": [
            {**run_json(runs, runs.facts.run), "link": runs.facts.run.link}
            for runs in seen
            if runs.facts.run
        ],
        "steps": [step_json(row) for row in last_rows],
        "plan": [_decision_json(decision) for decision in decisions],
        "changes": [_change_json(change) for change in report.changes],
        "not_retried": report.not_retried,
        "attach_command": report.attach_command,
    }


def _decision_json(decision: Decision) -> Json:
    return {
        "name": decision.step.name,
        "id": decision.step.id,
        "kept_from": decision.kept_from,
        "reason": decision.reason,
    }


def _change_json(change: Change) -> Json:
    return {
        "name": change.step.name,
        "id": change.step.id,
        "size": change.values.size,
        "ram_request_gb": change.values.memory,
        "ram_limit_gb": change.values.memory_limit,
        "command": change.command,
    }
