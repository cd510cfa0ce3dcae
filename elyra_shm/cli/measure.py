"""`elyra-shm measure`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from elyra_shm.cli import measure_output as output
from elyra_shm.cli.measure_targets import Target, command_target, pipeline_targets, read_caps
from elyra_shm.cli.output import print_json
from elyra_shm.cli.plot import check_plot_file, write_plot
from elyra_shm.cli.storing import check_writable, store
from elyra_shm.errors import printable, quote
from elyra_shm.formats.files import PipelineFile, open_pipeline
from elyra_shm.measure.jobs import Job
from elyra_shm.measure.measurer import Measurement, Measurer
from elyra_shm.measure.room import private_shm_problem, require_caps, room_warning
from elyra_shm.measure.summary import summary_of
from elyra_shm.runs.advice import Advice, went_well
from elyra_shm.runs.new_values import new_values
from elyra_shm.runs.state import State
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.size import Size
from elyra_shm.step import NewValues, Step
from elyra_shm.step_names import set_command
from elyra_shm.units import format_ram

_SECONDS = click.FloatRange(0, min_open=True)


@dataclass(frozen=True)
class _Options:
    """The command's options, as click gives them."""

    nodes: tuple[str, ...]
    parameters: tuple[str, ...]
    duration: float | None
    no_pause: bool
    verify: bool
    caps: str | None
    timeout: float | None
    write: bool
    ram: bool
    plot_file: str | None
    as_json: bool


def _refuse_fit(ctx: click.Context, option: click.Parameter, is_given: bool) -> None:
    if is_given:
        raise click.UsageError(
            "--fit is gone: a smaller size saves no memory, and can break a step. `measure` still "
            "says what a step needs. To store that, run `elyra-shm set FILE SIZE --node NAME`."
        )


@click.command("measure")
@click.argument("target", nargs=-1, required=True, metavar="TARGET")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only this node. Repeatable.")
@click.option(
    "--param", "parameters", metavar="NAME=VALUE", multiple=True, help="Set a pipeline parameter."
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
@click.option("--write", is_flag=True, help="Raise each node's size that is too small.")
@click.option("--fit", is_flag=True, hidden=True, expose_value=False, callback=_refuse_fit)
@click.option("--ram", is_flag=True, help="Also raise RAM that is too low.")
@click.option("--plot", "plot_file", metavar="FILE", help="Draw use over time in an .svg file.")
@click.option("--json", "as_json", is_flag=True, help="Print only the report, as JSON.")
def command(target: tuple[str, ...], **given: Any) -> None:
    """Run a job, and advise how much shared memory and RAM it needs.

    TARGET is a script, a notebook, a .pipeline, or any command after `--`, where a script
    with arguments goes too. Exits 1 if there is no advice, --verify could not confirm it, or
    --write could not store it. Without --write, --ram shows what it would store.

    \b
    Examples:
      elyra-shm measure train.py --verify
      elyra-shm measure train.ipynb --try 512mb,1gb,2gb --timeout 600
      elyra-shm measure training.pipeline --node train --for 120 --write --ram
      elyra-shm measure --plot use.svg -- python -m mypackage.train --epochs 1
    """
    measuring = _Measuring(target, _Options(**given))
    try:
        measuring.run()
    except BaseException as error:
        # What took hours to learn is kept, even if a later node cannot be started.
        measuring.finish(may_store=not isinstance(error, KeyboardInterrupt))
        raise
    is_complete = measuring.finish(may_store=True)
    sys.exit(0 if is_complete else 1)


class _Measuring:
    """One use of the command. All that can be refused is refused before hours of running."""

    def __init__(self, words: tuple[str, ...], options: _Options) -> None:
        private_shm_problem()  # raises off Linux
        self._options = options
        self._settings = load_settings()
        path = Path(words[0])
        is_pipeline = path.suffix.lower() == ".pipeline" and len(words) == 1
        needs_pipeline = options.nodes or options.parameters or options.write or options.ram
        if needs_pipeline and not is_pipeline:
            raise click.UsageError("--node, --param, --write and --ram need a .pipeline.")
        check_plot_file(options.plot_file)

        self._sizes: list[Size] = []
        if options.caps is not None:
            self._sizes = read_caps(options.caps)
            require_caps("--try")
        elif options.verify:
            require_caps("--verify")

        self._pipeline: PipelineFile | None = None
        if is_pipeline:
            self._pipeline = open_pipeline(path)
            self._targets = pipeline_targets(self._pipeline, options.nodes, options.parameters)
        else:
            self._targets = [command_target(words)]
        if options.write:
            check_writable(path, [step for _, step in self._targets if step], self._settings)
        #: Of the first targets, in their order.
        self._results: list[Measurement] = []

    def run(self) -> None:
        """Measure the targets in order, until one fails: later nodes need its files."""
        _warn_of_small_room(self._targets, self._settings)
        for target in self._targets:
            result = self._measure(_after(self._results, target.job))
            self._results.append(result)
            if not self._options.as_json:
                self._print(result, target.step)
            if not went_well(result.basis.attempt):
                break

    def finish(self, *, may_store: bool) -> bool:
        """Report, draw and store what was measured. Return whether all that was asked is done."""
        options = self._options
        results = self._results
        if not results:
            return False
        if not_run := self._targets[len(results) :]:
            names = ", ".join(quote(job.name) for job, _ in not_run)
            click.echo(f"Not run: {names}.", err=True)
        if options.as_json:
            reports = [output.as_json(result) for result in results]
            is_one_job = self._pipeline is None or len(options.nodes) == 1
            print_json(reports[0] if is_one_job else {"jobs": reports})
        if options.verify:
            done = [result.confirmation is not None for result in results]
        else:
            done = [result.advice.size is not None for result in results]
        if options.plot_file:
            done.append(write_plot(options.plot_file, [output.panel_of(each) for each in results]))
        if self._pipeline and may_store and (options.write or options.ram):
            is_saved = self._store(self._pipeline.path)
            done.append(is_saved or not options.write)
        return all(done)

    def _measure(self, job: Job) -> Measurement:
        options = self._options
        with output.progress() as show:
            measurer = Measurer(
                job, show, options.timeout, options.duration, pause=not options.no_pause
            )
            result = measurer.try_sizes(self._sizes) if self._sizes else measurer.measure()
            if options.verify:
                measurer.verify(result)
        return result

    def _print(self, result: Measurement, step: Step | None) -> None:
        options = self._options
        if len(self._results) > 1:
            click.echo()
        summary = summary_of(result, step, self._settings)
        output.print_summary(result, summary)
        stores_ram = options.write and options.ram
        if self._pipeline and step and summary.apply.changes_ram and not stores_ram:
            steps = self._pipeline.source.steps
            click.echo(
                f"  {printable(set_command(self._pipeline.path, step, summary.apply, steps))}"
            )
        if options.verify and result.advice.size and not result.confirmation:
            click.echo("Not verified, as the job has errors even with no cap.")
        output.print_troubles(result)

    def _store(self, path: Path) -> bool:
        """Store the advice, or without --write show it. Return whether all of it can be stored."""
        options = self._options
        measured = zip(self._targets, self._results, strict=False)
        advice = {step.id: result.advice for (_, step), result in measured if step}

        def values_for(step: Step, *, ram: bool = options.ram) -> NewValues:
            return new_values(advice.get(step.id, Advice()), step, self._settings, ram=ram)

        def why_not(step: Step) -> str | None:
            size = values_for(step, ram=True).size
            if not size or values_for(step).size:
                return None
            limit = format_ram(step.ram_limit or 0)
            return (
                f"A size of {size} is not below its RAM limit of {limit}, which shared memory "
                "counts against. Add --ram to raise both."
            )

        lines, is_saved = store(
            path, values_for, self._settings, write=options.write, why_not=why_not
        )
        click.echo("\n".join(lines), err=options.as_json)
        return is_saved


def _warn_of_small_room(targets: Sequence[Target], settings: SharedMemory) -> None:
    warnings = dict.fromkeys(room_warning(step, settings) for _, step in targets)
    for warning in filter(None, warnings):
        click.echo(f"warning: {warning}", err=True)


def _after(earlier: Sequence[Measurement], job: Job) -> Job:
    """Return the job, with the outputs of earlier nodes that were stopped among what it lacks."""
    unfinished = tuple(
        f"the finished output of {quote(result.name)}"
        for result in earlier
        if result.basis.verdict.state == State.STOPPED
    )
    return replace(job, missing=job.missing + unfinished)
