"""Showing a run under way: a live table on a terminal, and a line for each change elsewhere."""

import contextlib
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import click
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from elyra_shm.cli.pipelines import FileRuns
from elyra_shm.errors import printable
from elyra_shm.runs import words
from elyra_shm.runs.attempt import Run
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import DONE, FAILURES, State

_STYLES = {
    **dict.fromkeys(DONE, "green"),
    **dict.fromkeys(FAILURES, "red"),
    State.RUNNING: "cyan",
    State.PENDING: "yellow",
}
_LEFT_TO_THE_ACCOUNT = (State.NOT_STARTED, State.KEPT)
#: The table's header and its summary, and room for reasons that wrap.
_OTHER_LINES = 6
_WIDEST_NAME = 30


class Lines:
    """Prints a line whenever a step's state, or its reason to wait, changes."""

    def __init__(self) -> None:
        self._said: dict[str, str] = {}
        self._message = ""

    def show(self, runs: FileRuns, run: Run) -> None:
        if run.message and run.message != self._message and not run.finished:
            self._print(words.run_message(run.message))
        self._message = run.message
        for row in _rows_of(runs, run):
            line = f"{row.step.name} {row.clause}"
            is_news = self._said.get(row.step.id) != line
            has_begun = row.step.id in self._said or not _is_queued(row)
            if is_news and has_begun and row.state not in _LEFT_TO_THE_ACCOUNT:
                self._said[row.step.id] = line
                self._print(line)

    def _print(self, line: str) -> None:
        click.echo(f"{time.strftime('%H:%M:%S')} {printable(line)}")


class LiveTable:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._began = time.monotonic()

    def show(self, runs: FileRuns, run: Run) -> None:
        rows = _rows_of(runs, run)
        room = max(self._live.console.height - _OTHER_LINES, 1)
        table = Table(box=None, pad_edge=False, expand=True)
        table.add_column("Step", no_wrap=True, max_width=_WIDEST_NAME)
        table.add_column("State", no_wrap=True)
        table.add_column("", ratio=1, overflow="fold")
        for row in _most_telling(rows, room):
            style = "dim" if _is_queued(row) else _STYLES.get(row.state or State.UNKNOWN, "")
            # As Text, or Rich would read a label's brackets as markup.
            name = Text(printable(row.step.name))
            table.add_row(name, Text(printable(row.label), style), Text(printable(_detail(row))))
        self._live.update(Group(table, Text(self._summary(rows, run), "dim")), refresh=True)

    def _summary(self, rows: Sequence[Row], run: Run) -> str:
        counts = Counter(words.STATES[row.state].label.lower() for row in rows if row.state)
        counted = ", ".join(f"{count} {label}" for label, count in counts.items())
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        summary = f"\n{minutes}:{seconds:02}  {counted}. Ctrl-C leaves the run going."
        if run.message:
            summary += f"\n{printable(words.run_message(run.message))}"
        return summary


@contextlib.contextmanager
def progress_display() -> Iterator[Lines | LiveTable]:
    """The table is gone afterwards, as the account of the run takes its place."""
    console = Console()
    if not sys.stdout.isatty() or not console.is_interactive:
        yield Lines()
        return
    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield LiveTable(live)


def _rows_of(runs: FileRuns, run: Run) -> list[Row]:
    return [row for row in runs.rows if row.history.last and row.history.last.run == run.id]


def _is_queued(row: Row) -> bool:
    """Whether it waits with no reason given, as for the steps before it."""
    return row.state is State.PENDING and not row.evidence


def _detail(row: Row) -> str:
    """Return why a step waits or failed, in our words or the backend's, or else what it uses."""
    if row.verdict and row.verdict.cause:
        return row.verdict.cause.what
    if row.state is State.PENDING and row.evidence:
        return row.evidence[0].text
    if row.use:
        return f"/dev/shm {words.shm_use(row.use)}, RAM {words.ram_use(row.use)}"
    return ""


def _most_telling(rows: Sequence[Row], most: int) -> list[Row]:
    """Return as many rows as fit, in their order. Those that are done are left out first."""

    def rank(index: int) -> tuple[bool, ...]:
        row = rows[index]
        is_held_up = row.state is State.PENDING and not _is_queued(row)
        return row.state in FAILURES, is_held_up, row.state is State.RUNNING, _is_queued(row)

    chosen = sorted(range(len(rows)), key=rank, reverse=True)[:most]
    return [rows[index] for index in sorted(chosen)]
