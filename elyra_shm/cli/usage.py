"""`elyra-shm usage`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from elyra_shm.cli import usage_output
from elyra_shm.cli.output import print_json
from elyra_shm.cli.pipelines import FileRuns, read_file_runs
from elyra_shm.cli.plot import Panel, check_plot_file, write_plot
from elyra_shm.cli.storing import store
from elyra_shm.errors import OtherTool, UserError, printable
from elyra_shm.formats.search import are_one_file, files_in
from elyra_shm.host.runtimes import Runtimes
from elyra_shm.runs.new_values import new_values
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import SHORTAGES
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.step import NewValues, Step

_FIT_ALONE = (
    "--fit alone changes nothing. A smaller size saves no memory, so none is ever lowered; "
    "--fit --ram lowers an idle RAM request."
)


@dataclass(frozen=True)
class _Options:
    """What to do with each file."""

    as_json: bool
    in_detail: bool
    write: bool
    fit: bool
    ram: bool


@click.command("usage")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--runtime-config", metavar="NAME", help="Where it ran. Optional if only one fits.")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only this node. Repeatable.")
@click.option("--runs", "in_detail", is_flag=True, help="Show each step's runs, as --node does.")
@click.option("--write", is_flag=True, help="Store the advice that makes a step safer.")
@click.option("--fit", is_flag=True, help="With --ram, also lower an idle RAM request.")
@click.option("--ram", is_flag=True, help="Also raise RAM that is too low.")
@click.option(
    "--fail-on",
    type=click.Choice(["shortage"], case_sensitive=False),
    help="Exit 1 if a step's last run ran out of shared memory or RAM.",
)
@click.option("--plot", "plot_file", metavar="FILE", help="Draw each last run in an .svg file.")
@click.option("--json", "as_json", is_flag=True, help="Print only the report, as JSON.")
def command(
    paths: tuple[str, ...],
    runtime_config: str | None,
    nodes: tuple[str, ...],
    in_detail: bool,
    write: bool,
    fit: bool,
    ram: bool,
    fail_on: str | None,
    plot_file: str | None,
    as_json: bool,
) -> None:
    """Show how each step's last run ended, what it used, and what to change.

    PATH is a .pipeline, or a folder to search for them. Without --write, --fit and --ram show what
    they would store. Exits 1 if a file or the bucket cannot be read, or a node cannot be saved.

    \b
    Examples:
      elyra-shm usage .
      elyra-shm usage training.pipeline --runtime-config prod --node train --write --ram
      elyra-shm usage training.pipeline --fit --ram
    """
    check_plot_file(plot_file)
    is_one_file = are_one_file(paths)
    if nodes and not is_one_file:
        raise click.UsageError("--node needs one file.")
    settings = load_settings()
    runtimes = Runtimes()
    options = _Options(as_json, in_detail or bool(nodes), write, fit, ram)
    files: list[dict[str, object]] = []
    all_rows: list[Row] = []
    succeeded = True
    for path in (Path(name) for name, may_be_other in files_in(paths) if not may_be_other):
        if not (is_one_file or as_json):
            separator = "\n" if files else ""
            click.secho(separator + printable(str(path)), underline=True)
        rows: Sequence[Row] = ()
        try:
            runs = read_file_runs(path, runtimes, runtime_config, settings, nodes=nodes)
            problem = runs.facts.bucket_problem
            if problem and not runs.facts.run:
                raise UserError(problem)
            rows = runs.rows
            _show(runs, options)
            succeeded &= _store(path, rows, settings, options)
        except UserError as error:
            if is_one_file and not rows:
                raise
            if isinstance(error, OtherTool):
                click.echo(f"Not checked: {error}", err=as_json)
                continue
            problem = str(error)
        if problem:
            click.ClickException(problem).show()
            succeeded = False
        steps = [usage_output.step_json(row) for row in rows]
        files.append({"path": str(path), "steps": steps, "error": problem})
        all_rows += rows
    has_trimmed = write and fit and ram  # the rows are from before that
    if as_json:
        print_json({"steps": files[0]["steps"]} if is_one_file else {"files": files})
    elif not files:
        click.secho("No pipelines found.", bold=True)
    elif not (options.in_detail or has_trimmed):
        click.secho(f"\n{usage_output.idle_in_all(all_rows)}", bold=True)
    if fit and not ram:
        click.echo(f"note: {_FIT_ALONE}", err=True)
    if plot_file:
        succeeded &= _plot(plot_file, all_rows)
    if fail_on and any(row.state in SHORTAGES for row in all_rows):
        succeeded = False
    sys.exit(0 if succeeded else 1)


def _show(runs: FileRuns, options: _Options) -> None:
    notes = runs.notes
    if not any(row.verdict for row in runs.rows) and runs.facts.searched:
        notes.append(runs.facts.searched)
    if options.as_json or not options.in_detail:
        for row in runs.rows:
            notes += [f"{printable(row.step.name)}: {note}" for note in row.history.notes]
    if options.in_detail and not options.as_json:
        usage_output.print_runs_of_each_step(runs)
    elif not options.as_json:
        usage_output.print_usage_table(runs.rows)
        usage_output.print_what_to_do(runs)
    for note in notes:
        click.echo(f"note: {note}", err=True)


def _store(path: Path, rows: Sequence[Row], settings: SharedMemory, options: _Options) -> bool:
    """Store or show what the options ask for, and return False if some of it could not be saved."""
    if not (options.write or options.ram):
        return True
    advised = {row.step.id: row for row in rows if row.history.is_node and (row.apply or row.fit)}

    def decide(step: Step) -> NewValues | None:
        if row := advised.get(step.id):
            return new_values(row.advice_to_store, step, settings, ram=options.ram, fit=options.fit)
        return None

    lines, is_all_saved = store(path, decide, settings, write=options.write)
    needing_ram = [row.step.name for row in advised.values() if row.apply.changes_ram]
    if needing_ram and not options.ram:
        if not any(row.apply_without_ram for row in advised.values()):
            lines = []  # they would say that there is nothing to change
        lines.append(printable(f"Add --ram to raise the RAM of {', '.join(needing_ram)}."))
    click.echo("\n".join(["", *lines]), err=options.as_json)
    return is_all_saved or not options.write


def _plot(name: str, rows: Sequence[Row]) -> bool:
    panels = [
        Panel(row.step.name, row.use, row.advice.at_least, row.advice.size)
        for row in rows
        if row.use
    ]
    if not panels:
        click.echo("There is no run to draw.", err=True)
        return True
    return write_plot(name, panels)
