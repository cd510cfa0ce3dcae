"""What `elyra-shm measure` shows while a job runs, and after."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console
from rich.live import Live
from rich.text import Text

from elyra_shm.advice.evidence import Evidence
from elyra_shm.advice.plot import plot, sparkline
from elyra_shm.advice.rule import Advice
from elyra_shm.cli.output import print_table
from elyra_shm.errors import UserError, printable
from elyra_shm.formats.writing import write_atomically
from elyra_shm.measure.measurer import Measurement, Watch
from elyra_shm.measure.run import LocalRun
from elyra_shm.measure.summary import ending, summary
from elyra_shm.settings import SharedMemory
from elyra_shm.size import format_exact_unit
from elyra_shm.step import Step
from elyra_shm.units import format_bytes

_REDRAW_SECONDS = 0.5
_LOG_LINE_SECONDS = 30


@contextmanager
def progress(name: str) -> Iterator[Watch]:
    """Show a run on standard error: redrawn on a terminal, and a line now and then in a log."""
    console = Console(stderr=True)
    interval = _REDRAW_SECONDS if console.is_terminal else _LOG_LINE_SECONDS
    shown: tuple[LocalRun | None, float] = (None, 0)

    def watch(run: LocalRun) -> None:
        nonlocal shown
        if run is shown[0] and run.seconds < shown[1] + interval:
            return
        shown = (run, run.seconds)
        cap = f" under {format_exact_unit(run.cap)}" if run.cap else ""
        use = f"now {format_bytes(run.curve.latest)}, peak {format_bytes(run.curve.peak)}"
        line = f"Running {printable(name)}{cap}: {run.seconds:.0f} s, {use}"
        line += "; paused, to let its queues fill" * run.paused
        if console.is_terminal:
            lines = "\n".join([line, sparkline(run.curve.points), *run.output.last_lines[-1:]])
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


def print_result(result: Measurement, step: Step | None, settings: SharedMemory) -> None:
    click.secho(printable(result.name), bold=True)
    click.echo(sparkline(result.evidence.curve))
    if result.trials:
        rows = [
            (str(t.size), t.evidence.outcome, format_bytes(t.evidence.peak)) for t in result.trials
        ]
        print_table(("Cap", "Outcome", "Peak"), rows)
    click.echo("\n".join(summary(result, step, settings)))
    uncapped = [] if result.basis.run.cap else [result.basis]
    for trial in uncapped + result.trials:
        evidence, cap = trial.evidence, trial.run.cap
        if (trial.last_output or not evidence.went_well) and not (evidence.lacked_shm and cap):
            failed_under_cap = cap and not evidence.went_well
            where = f"Under {trial.size.quantity}, {ending(trial)}. " if failed_under_cap else ""
            click.echo(f"\n{where}Its last output:")
            click.echo("\n".join(f"  {line}" for line in trial.last_output or ["(none)"]))


def check_plot_file(name: str | None) -> None:
    """Refuse a value of --plot that could not be written."""
    if name and not (name.lower().endswith(".svg") and os.path.isdir(Path(name).parent)):  # noqa: PTH112
        raise click.UsageError("--plot takes a file named *.svg, in a folder that exists.")


def write_plot(name: str, jobs: Sequence[tuple[str, Evidence, Advice]]) -> bool:
    """Write a plot, or print why not, which must not keep advice from being saved."""
    try:
        write_atomically(Path(name), plot(jobs).encode())
    except UserError as error:
        click.echo(f"Error: {error}", err=True)
        return False
    return True
