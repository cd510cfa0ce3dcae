"""What `elyra-shm measure` shows while a job runs, and after."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.live import Live
from rich.text import Text

from elyra_shm.cli.output import print_table
from elyra_shm.cli.plot import Panel, sparkline
from elyra_shm.errors import printable
from elyra_shm.formats.shapes import Json
from elyra_shm.measure.measurer import Measurement, OnProgress
from elyra_shm.measure.run import LocalRun
from elyra_shm.measure.summary import Summary, cap_of, ending, last_output
from elyra_shm.runs.advice import is_lower_bound, went_well
from elyra_shm.size import format_exact_unit
from elyra_shm.units import format_bytes

_REDRAW_SECONDS = 0.5
_LOG_LINE_SECONDS = 30


@contextmanager
def progress() -> Iterator[OnProgress]:
    """Show runs on standard error: redrawn on a terminal, and a line now and then in a log."""
    console = Console(stderr=True)
    live = Live(console=console, auto_refresh=False, transient=True)
    interval = _REDRAW_SECONDS if console.is_terminal else _LOG_LINE_SECONDS
    shown_run: LocalRun | None = None
    shown_at = 0.0

    def show(run: LocalRun) -> None:
        nonlocal shown_run, shown_at
        if run is shown_run and run.seconds < shown_at + interval:
            return
        shown_run = run
        shown_at = run.seconds
        if console.is_terminal:
            lines = [_progress_line(run), sparkline(run.curve.points), *run.output.last_lines[-1:]]
            live.update(Text("\n".join(lines), no_wrap=True, overflow="ellipsis"), refresh=True)
        else:
            click.echo(_progress_line(run), err=True)

    if console.is_terminal:
        live.start()
    try:
        yield show
    finally:
        live.stop()


def print_summary(result: Measurement, summary: Summary) -> None:
    click.secho(printable(result.name), bold=True)
    click.echo(sparkline(result.basis.use.curve))
    if result.trials:
        print_table(("Cap", "Outcome", "Peak"), map(_trial_row, result.trials))
    click.echo("\n".join(summary.lines + summary.advice_lines))


def print_troubles(result: Measurement) -> None:
    """Print the last output of each run that went wrong."""
    if not result.basis.cap:
        _print_last_output(result.basis, "Its last output:")
    for trial in result.trials:
        if trial.verdict.lacked_shm:
            continue  # the table says all
        if went_well(trial.attempt):
            _print_last_output(trial, "Its last output:")
        else:
            heading = f"Under {cap_of(trial).quantity}, {ending(trial)} Its last output:"
            _print_last_output(trial, heading)


def as_json(result: Measurement) -> Json:
    basis = result.basis
    size = result.advice.size
    return {
        "name": result.name,
        "outcome": basis.verdict.state.value,
        "peak_bytes": basis.use.peak,
        "ram_peak_bytes": basis.use.ram_peak,
        "at_least": is_lower_bound(basis.attempt),
        "doubts": list(basis.use.doubts),
        "private": basis.is_private,
        "recommended_bytes": size.bytes if size else None,
        "recommended_ram_bytes": result.advice.ram,
        "verified": result.verified,
        "output": "\n".join(last_output(basis)),
        "trials": [
            {
                "size": cap_of(trial).quantity,
                "outcome": trial.verdict.state.value,
                "output": "\n".join(last_output(trial)),
            }
            for trial in result.trials
        ],
    }


def panel_of(result: Measurement) -> Panel:
    basis = result.basis
    return Panel(result.name, basis.use, is_lower_bound(basis.attempt), result.advice.size)


def _progress_line(run: LocalRun) -> str:
    cap = f" under {format_exact_unit(run.cap)}" if run.cap else ""
    use = f"now {format_bytes(run.curve.latest)}, peak {format_bytes(run.curve.peak)}"
    line = f"Running {printable(run.job.name)}{cap}: {run.seconds:.0f} s, {use}"
    if run.paused:
        line += "; paused, to let its queues fill"
    return line


def _trial_row(trial: LocalRun) -> tuple[str, str, str]:
    return str(cap_of(trial)), trial.verdict.state.value, format_bytes(trial.use.peak)


def _print_last_output(run: LocalRun, heading: str) -> None:
    lines = last_output(run)
    if not lines and went_well(run.attempt):
        return
    click.echo(f"\n{heading}")
    for line in lines or ["(none)"]:
        click.echo(f"  {line}")
