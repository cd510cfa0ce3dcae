"""What `elyra-shm measure` shows while a job runs, and after."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.live import Live
from rich.text import Text

from elyra_shm.cli.output import print_table
from elyra_shm.errors import printable
from elyra_shm.need.local.measurer import Measurement
from elyra_shm.need.local.run import Run, Watcher
from elyra_shm.need.local.summary import ending, summary
from elyra_shm.size import format_bytes, format_exact_unit

_REDRAW_SECONDS = 0.5
_LOG_LINE_SECONDS = 30


@contextmanager
def progress(name: str) -> Iterator[Watcher]:
    """On standard error: redrawn on a terminal, and a line now and then in a log."""
    console = Console(stderr=True)
    interval = _REDRAW_SECONDS if console.is_terminal else _LOG_LINE_SECONDS
    shown: tuple[Run | None, float] = (None, 0)

    def watch(run: Run) -> None:
        nonlocal shown
        if run is shown[0] and run.seconds < shown[1] + interval:
            return
        shown = (run, run.seconds)
        cap = f" under {format_exact_unit(run.cap)}" if run.cap else ""
        use = f"now {format_bytes(run.curve.latest)}, peak {format_bytes(run.curve.peak)}"
        line = f"Running {printable(name)}{cap}: {run.seconds:.0f} s, {use}"
        if console.is_terminal:
            lines = "\n".join([line, run.curve.sparkline(), *run.last_lines[-1:]])
            live.update(Text(lines, no_wrap=True, overflow="ellipsis"), refresh=True)
        else:
            click.echo(line, err=True)

    live = Live(console=console, auto_refresh=False, transient=True)
    if console.is_terminal:
        live.start()
    try:
        yield watch
    finally:
        live.stop()


def print_result(result: Measurement) -> None:
    click.secho(printable(result.name), bold=True)
    click.echo(result.basis.run.curve.sparkline())
    if result.trials:
        rows = [(str(t.size), t.outcome, format_bytes(t.run.curve.peak)) for t in result.trials]
        print_table(("Cap", "Outcome", "Peak"), rows)
    click.echo("\n".join(summary(result)))
    uncapped = [] if result.basis.run.cap else [result.basis]
    for trial in uncapped + result.trials:
        if trial.outcome != "ok" and not (trial.lacked_shm and trial.run.cap):
            where = f"Under {trial.size.quantity}, {ending(trial)}. " if trial.run.cap else ""
            click.echo(f"\n{where}Its last output:")
            click.echo("\n".join(f"  {line}" for line in trial.run.last_lines or ["(none)"]))
