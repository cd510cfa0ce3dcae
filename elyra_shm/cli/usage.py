"""`elyra-shm usage`."""

import sys
from pathlib import Path

import click

from elyra_shm.advice.plot import sparkline
from elyra_shm.advice.rule import PASSES_TO_TRIM_RAM, idle_ram, new_values
from elyra_shm.advice.store import store
from elyra_shm.advice.words import ram_fields
from elyra_shm.cli.measure_output import check_plot_file, write_plot
from elyra_shm.cli.output import print_json, print_table
from elyra_shm.cli.pipelines import open_source
from elyra_shm.errors import UserError, printable
from elyra_shm.formats.search import are_one_file, files_in
from elyra_shm.host.runtimes import Runtimes
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.units import format_ram
from elyra_shm.usage.history import SHORTAGES, History, Usage, read_usage
from elyra_shm.usage.summary import ago, ram_use, shm_use, summary, to_json


@click.command("usage")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--runtime-config", metavar="NAME", help="Where it ran. Optional if only one fits.")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only this node. Repeatable.")
@click.option("--runs", "in_detail", is_flag=True, help="Show each step's runs, as --node does.")
@click.option("--write", is_flag=True, help="Store the advice that makes a step safer.")
@click.option("--fit", is_flag=True, help="Also trim a size, and with --ram an idle RAM request.")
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
    settings, runtimes = load_settings(), Runtimes()
    files: list[dict[str, object]] = []
    everything: list[History] = []
    succeeded = True
    for path in (Path(name) for name, may_be_other in files_in(paths) if not may_be_other):
        if not (is_one_file or as_json):
            click.secho("\n" * bool(files) + printable(str(path)), underline=True)
        usage = Usage([])
        try:
            document, steps = open_source(path, nodes)
            cluster = runtimes.cluster_of(runtimes.choose(document, runtime_config))
            usage = read_usage(cluster, document, path, steps, settings)
            if usage.problem and not usage.run:
                usage.histories = []
                raise UserError(usage.problem)
            _print(usage, settings, as_json=as_json, in_detail=in_detail or bool(nodes), fit=fit)
            if write or fit or ram:
                advice = {each.step.id: each.advice for each in usage.histories}
                lines, complete = store(path, advice, settings, write=write, ram=ram, fit=fit)
                click.echo("\n".join(["", *lines]), err=as_json)
                succeeded &= complete or not write
        except UserError as error:
            if is_one_file and not usage.histories:
                raise
            usage.problem = str(error)
        if usage.problem:
            click.ClickException(usage.problem).show()
        steps_json = [to_json(history) for history in usage.histories]
        files.append({"path": str(path), "steps": steps_json, "error": usage.problem})
        everything += usage.histories
        succeeded &= not usage.problem
    if as_json:
        print_json({"steps": files[0]["steps"]} if is_one_file else {"files": files})
    elif not (nodes or in_detail):
        click.secho(f"\n{_idle_in_all(everything)}" if files else "No pipelines found.", bold=True)
    if plot_file:
        succeeded &= _plot(plot_file, everything)
    sys.exit(int(not succeeded or bool(fail_on and any(h.state in SHORTAGES for h in everything))))


def _print(
    usage: Usage, settings: SharedMemory, *, as_json: bool, in_detail: bool, fit: bool
) -> None:
    notes = list(usage.notes)
    if in_detail and not as_json:
        for index, history in enumerate(usage.histories):
            click.secho("\n" * bool(index) + printable(history.step.name), bold=True)
            _print_runs(history, settings)
    else:
        notes += [
            f"{printable(h.step.name)}: {note}" for h in usage.histories for note in h.skipped
        ]
    if not (in_detail or as_json):
        header = ("Step", "Last run", "/dev/shm", "RAM", "Request", "Limit", "From", "Change")
        print_table(header, (_row(history, settings, fit) for history in usage.histories))
        for history in usage.histories:
            if history.state in (*SHORTAGES, "failed", "lost"):
                click.echo(
                    f"{printable(history.step.name)}: {' '.join(summary(history, settings))}"
                )
    for note in notes:
        click.echo(f"note: {note}", err=True)


def _row(history: History, settings: SharedMemory, fit: bool) -> tuple[str, ...]:
    step, last, runs = history.step, history.last, history.runs
    new = new_values(history.advice, step, settings, fit=fit)
    changes = [new.size and f"size to {new.size}"]
    if new.memory or new.memory_limit:
        changes.append(f"{ram_fields(new)} (--ram)")
    elif idle := idle_ram(history.advice, step):
        changes.append(f"{format_ram(idle)} of RAM is idle")
    is_old = last and last.evidence.is_current is False
    return (
        step.name,
        (history.state or "no report") + " (before the last change)" * bool(is_old),
        shm_use(last.evidence) if last else "-",
        format_ram(last.evidence.ram_peak) if last and last.evidence.is_measured else "-",
        *(format_ram(amount) if amount else "-" for amount in (step.ram_request, step.ram_limit)),
        f"{len(runs)} run{'s' * (len(runs) > 1)}, {ago(runs[0].started)}" if runs else "-",
        ", ".join(filter(None, changes)) or "-",
    )


def _print_runs(history: History, settings: SharedMemory) -> None:
    rows = [
        (
            run.started[:16].replace("T", " "),
            run.evidence.outcome + " (before the last change)" * (run.evidence.is_current is False),
            shm_use(run.evidence),
            ram_use(run.evidence),
            sparkline(run.evidence.curve, 16),
        )
        for run in history.runs
    ]
    if rows:
        print_table(("Started (UTC)", "Outcome", "/dev/shm", "RAM", "Over time"), rows)
    click.echo("\n".join(summary(history, settings)))


def _idle_in_all(histories: list[History]) -> str:
    idle = [amount for each in histories if (amount := idle_ram(each.advice, each.step))]
    said = "Idle RAM in all: none was seen."
    if idle:
        said = (
            f"Idle RAM in all: {format_ram(sum(idle))}, in {len(idle)} step{'s' * (len(idle) > 1)}."
            f" --fit --ram trims a request once the same code has passed {PASSES_TO_TRIM_RAM} runs."
        )
    requesting = [each.runs for each in histories if each.step.ram_request]
    if unseen := sum(not any(run.evidence.is_measured for run in runs) for runs in requesting):
        said += f"\nSteps that request RAM and were not measured: {unseen}. --runs says why."
    return said


def _plot(name: str, histories: list[History]) -> bool:
    drawn = [(h.step.name, h.runs[0].evidence, h.advice) for h in histories if h.runs]
    if not (drawn := [each for each in drawn if each[1].is_measured]):
        click.echo("There is no run to draw.", err=True)
    return not drawn or write_plot(name, drawn)
