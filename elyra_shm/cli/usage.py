"""`elyra-shm usage`."""

import sys
from pathlib import Path

import click

from elyra_shm.advice.plot import sparkline
from elyra_shm.advice.store import store
from elyra_shm.cli.measure_output import check_plot_file, write_plot
from elyra_shm.cli.output import print_json, print_table
from elyra_shm.errors import UserError, printable
from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.pipeline import ElyraPipeline
from elyra_shm.host.runtimes import choose_runtime, open_bucket, runtimes_for
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.usage.history import History, histories
from elyra_shm.usage.summary import ram_use, shm_use, summary


@click.command("usage")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--runtime-config", metavar="NAME", help="Where it ran. Optional if only one fits.")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only this node. Repeatable.")
@click.option("--write", is_flag=True, help="Store the advice in the .pipeline.")
@click.option("--ram", is_flag=True, help="With --write, also raise RAM that is too low.")
@click.option("--plot", "plot_file", metavar="FILE", help="Draw each last run in an .svg file.")
@click.option("--json", "as_json", is_flag=True, help="Print only the report, as JSON.")
def command(
    file: Path,
    runtime_config: str | None,
    nodes: tuple[str, ...],
    write: bool,
    ram: bool,
    plot_file: str | None,
    as_json: bool,
) -> None:
    """Show what each step used on the cluster, and advise a size.

    FILE is a .pipeline. Each script or notebook step that has a size reports its own runs to the
    runtime's bucket. Exits 1 if the bucket cannot be read, or --write cannot save a node.

    \b
    Examples:
      elyra-shm usage training.pipeline
      elyra-shm usage training.pipeline --runtime-config prod --node train --write --ram
    """
    if ram and not write:
        raise click.UsageError("--ram needs --write.")
    check_plot_file(plot_file)
    settings, pipeline = load_settings(), open_pipeline(file)
    content = pipeline.content
    if not isinstance(content, ElyraPipeline):
        raise UserError(f"{file}: reports go by the .pipeline, not by what it compiles to.")
    chosen = dict.fromkeys(map(pipeline.find, nodes))
    steps = [content.steps[index] for index in chosen] if nodes else content.steps

    runtime = choose_runtime(runtimes_for(content.document), runtime_config)
    found = histories(open_bucket(runtime), content.document, file.name, steps)

    if as_json:
        print_json({"steps": [history.to_json() for history in found]})
    for index, history in enumerate(found):
        if as_json:
            for note in history.skipped:
                click.echo(f"{printable(history.step.name)}: {note}", err=True)
        else:
            click.echo("\n" * bool(index), nl=False)
            _print_history(history, settings)
    reported = [history for history in found if history.runs]
    succeeded = True
    if plot_file and reported:
        last_runs = [(h.step.name, h.runs[0].evidence, h.advice) for h in reported]
        succeeded = write_plot(plot_file, last_runs)
    elif plot_file:
        click.echo("There is no run to draw.", err=True)
    if write:
        stored = store(file, [(h.step, h.advice) for h in reported], settings, ram=ram)
        click.echo("\n".join(["", *stored.lines]), err=as_json)
        succeeded &= stored.complete
    sys.exit(int(not succeeded))


def _print_history(history: History, settings: SharedMemory) -> None:
    click.secho(printable(history.step.name), bold=True)
    if history.runs:
        rows = (
            (
                run.started[:16].replace("T", " "),
                run.evidence.outcome,
                shm_use(run),
                ram_use(run),
                sparkline(run.evidence.curve, 16),
            )
            for run in history.runs
        )
        print_table(("Started (UTC)", "Outcome", "/dev/shm", "RAM", "Over time"), rows)
    click.echo("\n".join(summary(history, settings)))
