"""`elyra-shm measure`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from elyra_shm.advice.store import check_writable, store
from elyra_shm.cli.measure_output import check_plot_file, print_result, progress, write_plot
from elyra_shm.cli.measure_targets import command_job, pipeline_jobs, read_caps
from elyra_shm.cli.output import print_json
from elyra_shm.errors import quote
from elyra_shm.measure.jobs import Job
from elyra_shm.measure.measurer import Measurement, Measurer
from elyra_shm.measure.room import private_shm_problem, require_caps, room_warning
from elyra_shm.settings import load_settings
from elyra_shm.step import Step

_SECONDS = click.FloatRange(0, min_open=True)


@click.command("measure")
@click.argument("target", nargs=-1, required=True, metavar="TARGET")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only this node. Repeatable.")
@click.option(
    "--param", "values", metavar="NAME=VALUE", multiple=True, help="Set a pipeline parameter."
)
@click.option(
    "--for", "duration", metavar="SECONDS", type=_SECONDS, help="Stop after this long, and advise."
)
@click.option("--no-pause", is_flag=True, help="Never pause the job to let its queues fill.")
@click.option(
    "--verify", is_flag=True, help="Run again under the advice; raise it until it passes."
)
@click.option("--try", "caps", metavar="SIZES", help="Run under each of these caps.")
@click.option(
    "--timeout", metavar="SECONDS", type=_SECONDS, help="Count a run as hung after this long."
)
@click.option("--write", is_flag=True, help="Store the advice that makes a node safer.")
@click.option("--fit", is_flag=True, help="Also trim a size that is larger than it needs to be.")
@click.option("--ram", is_flag=True, help="Also raise RAM that is too low.")
@click.option("--plot", "plot_file", metavar="FILE", help="Draw use over time in an .svg file.")
@click.option("--json", "as_json", is_flag=True, help="Print only the report, as JSON.")
def command(
    target: tuple[str, ...],
    nodes: tuple[str, ...],
    values: tuple[str, ...],
    duration: float | None,
    no_pause: bool,
    verify: bool,
    caps: str | None,
    timeout: float | None,
    write: bool,
    fit: bool,
    ram: bool,
    plot_file: str | None,
    as_json: bool,
) -> None:
    """Run a job, and advise how much shared memory and RAM it needs.

    TARGET is a script, a notebook, a .pipeline, or any command after `--`, where a script
    with arguments goes too. Exits 1 if there is no advice, or --verify could not confirm it.
    Without --write, --fit and --ram show what they would store.

    \b
    Examples:
      elyra-shm measure train.py --verify
      elyra-shm measure train.ipynb --try 512mb,1gb,2gb --timeout 600
      elyra-shm measure training.pipeline --node train --for 120 --write --ram
      elyra-shm measure --plot use.svg -- python -m mypackage.train --epochs 1
    """
    # All that can be refused is refused now, not after hours of running.
    private_shm_problem()  # raises off Linux
    path, settings = Path(target[0]), load_settings()
    is_pipeline = path.suffix.lower() == ".pipeline" and len(target) == 1
    if (nodes or values or write or fit or ram) and not is_pipeline:
        raise click.UsageError("--node, --param, --write, --fit and --ram need a .pipeline.")
    check_plot_file(plot_file)
    sizes = read_caps(caps) if caps is not None else []
    if sizes or verify:
        require_caps("--try" if sizes else "--verify")
    targets: Sequence[tuple[Job, Step | None]]
    targets = pipeline_jobs(path, nodes, values) if is_pipeline else [(command_job(target), None)]
    if write:
        check_writable(path, [step for _, step in targets if step], settings)
    for warning in dict.fromkeys(room_warning(step, settings) for _, step in targets):
        if warning:
            click.echo(f"warning: {warning}", err=True)

    results: list[Measurement] = []
    advised = {}
    complete = True
    try:
        for job, step in targets:
            cut_short = [quote(each.name) for each in results if each.evidence.outcome == "stopped"]
            missing = job.missing + tuple(f"the finished output of {name}" for name in cut_short)
            with progress(job.name) as watch:
                measurer = Measurer(
                    replace(job, missing=missing), watch, timeout, duration, pause=not no_pause
                )
                result = measurer.try_sizes(sizes) if sizes else measurer.measure()
                if verify:
                    measurer.verify(result)
            if not as_json:
                click.echo("\n" * bool(results), nl=False)
                print_result(result, step, settings)
                if verify and result.advice.size and not result.confirmation:
                    click.echo("Not verified, as the job has errors even with no cap.")
            results.append(result)
            complete &= bool(result.confirmation if verify else result.advice.size)
            if step:
                # With other parameter values it was another job, which is no reason to trim.
                advised[step.id] = replace(result.advice, last=None) if values else result.advice
            if not result.evidence.went_well:
                break  # later nodes need this one's files
    finally:  # what took hours to learn is kept, even if a later node cannot be started
        if skipped := [quote(job.name) for job, _ in targets[len(results) :] if results]:
            click.echo(f"Not run: {', '.join(skipped)}.", err=True)
        if as_json and results:
            reports = [result.to_json() for result in results]
            print_json({"jobs": reports} if is_pipeline and len(nodes) != 1 else reports[0])
        if plot_file and results:
            complete &= write_plot(plot_file, [(r.name, r.evidence, r.advice) for r in results])
        is_interrupted = isinstance(sys.exc_info()[1], KeyboardInterrupt)
        if (write or fit or ram) and results and not is_interrupted:
            lines, is_saved = store(path, advised, settings, write=write, ram=ram, fit=fit)
            click.echo("\n".join(lines), err=as_json)
            complete &= is_saved or not write
    sys.exit(int(not complete))
