"""`elyra-shm explain`."""

import contextlib
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import click

from elyra_shm.advice.evidence import Evidence
from elyra_shm.advice.rule import Advice, advise, new_values
from elyra_shm.advice.words import advice_lines
from elyra_shm.cli.output import print_json
from elyra_shm.errors import UserError, printable, quote
from elyra_shm.explain import words
from elyra_shm.explain.diagnosis import Diagnosis, diagnose
from elyra_shm.explain.logs import lines_of
from elyra_shm.settings import InvalidSetting, SharedMemory, load_settings
from elyra_shm.size import LARGEST
from elyra_shm.step import Step, read_given_size
from elyra_shm.units import MIB


@click.command("explain")
@click.argument("file", required=False)
@click.option("--runtime-config", metavar="NAME", help="Where it ran. Optional if only one fits.")
@click.option("--run", "run_id", metavar="ID", help="This run, in place of the newest.")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only this node. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print the cause and evidence as JSON.")
def command(
    file: str | None,
    runtime_config: str | None,
    run_id: str | None,
    nodes: tuple[str, ...],
    as_json: bool,
) -> None:
    """Say why a step failed, and what cures it.

    FILE is a .pipeline, whose newest run is read from Kubeflow Pipelines. Or it is a step's log,
    the output of `kubectl describe pod`, or a failed notebook. Without it, standard input is read.

    \b
    Examples:
      elyra-shm explain training.pipeline
      elyra-shm explain train.log
      kubectl logs POD -c main | elyra-shm explain
    """
    if file is None and (not sys.stdin or sys.stdin.isatty()):
        raise click.UsageError("Give a file, or pipe a log in.")
    settings = SharedMemory()
    with contextlib.suppress(InvalidSetting):  # a failed run can be explained without them
        settings = load_settings()
    if file and file.lower().endswith(".pipeline"):
        _explain_run(Path(file), runtime_config, run_id, nodes, settings, as_json)
    elif runtime_config or run_id or nodes:
        raise click.UsageError("--runtime-config, --run and --node need a .pipeline.")
    elif as_json:
        print_json(words.to_json(_diagnose(file or "-")))
    else:
        _explain_log(_diagnose(file or "-"), settings)


def _diagnose(name: str) -> Diagnosis:
    try:
        with click.open_file(name, "rb") as file:
            return diagnose(lines_of(file))
    except OSError as error:
        raise UserError(f"{printable(name)}: cannot read it: {error.strerror}.") from None
    except UserError as error:
        raise UserError(f"{printable(name)}: {error}") from None


def _explain_log(found: Diagnosis, settings: SharedMemory) -> None:
    run = found.watched or Evidence("failed", room=0, peak=0, is_measured=False)
    if shortage := found.shortage or (
        found.certain and found.cause == "out-of-shm" and found.cause
    ):
        run = replace(run, outcome=shortage, asked=min(found.needed_bytes or 0, LARGEST))
    # All that is known of the node is what the watcher's line says that it had.
    size = read_given_size("auto" if run.no_cap else f"{max(run.room, MIB)}B", "node")
    name = found.step_file or "NODE"
    step = Step(name, filename=name, own=size, ram_limit=run.ram_limit)
    click.secho(words.headline(found), bold=True)
    _print_details(found, advise([run]), "PIPELINE", step, settings, has_status=False)


def _explain_run(
    path: Path,
    runtime_config: str | None,
    run_id: str | None,
    nodes: tuple[str, ...],
    settings: SharedMemory,
    as_json: bool,
) -> None:
    from elyra_shm.cli.pipelines import open_source
    from elyra_shm.host.runtimes import Runtimes
    from elyra_shm.usage.history import read_usage

    runtimes, (document, steps) = Runtimes(), open_source(path, nodes)
    cluster = runtimes.cluster_of(runtimes.choose(document, runtime_config))
    usage = read_usage(cluster, document, path, steps, settings, run_id=run_id)
    if not (run := usage.run):
        none = "Kubeflow Pipelines has no run of it. Submit it, or give a run's id with --run."
        raise UserError(f"{path}: {next(iter(usage.notes), none)}")
    troubled = [
        (h, run.tasks[h.step.id].state, run.diagnoses[h.step.id])
        for h in usage.histories
        if h.step.id in run.diagnoses
    ]
    for note in filter(None, [usage.problem, *usage.notes]):
        click.echo(f"note: {note}", err=True)
    if as_json:
        found_steps = [
            {"name": history.step.name, "id": history.step.id, "state": state}
            | words.to_json(found)
            for history, state, found in troubled
        ]
        print_json({"run": run.id, "state": run.state, "steps": found_steps})
        return
    passed = len([step for step in steps if step.id in run.tasks]) - len(troubled)
    click.echo(
        f"Run {quote(run.id)} of {run.created}: {run.state.lower()}. Steps that passed: {passed}."
    )
    for history, state, found in troubled:
        said = [words.NOT_RUN.get(state, "It is running.")] * (state != "failed")
        said += [words.headline(found)] * (state == "failed" or bool(found.symptom))
        click.secho(f"\n{printable(history.step.name)}: {' '.join(said)}", bold=True)
        if state == "failed" or found.symptom:
            namesakes = sum(step.name == history.step.name for step in steps)
            step = (
                replace(history.step, name=f"id={history.step.id}")
                if namesakes > 1
                else history.step
            )
            _print_details(found, history.advice, str(path), step, settings, has_status=True)


def _print_details(
    found: Diagnosis,
    advice: Advice,
    file: str,
    step: Step,
    settings: SharedMemory,
    *,
    has_status: bool,
) -> None:
    for line in found.evidence:
        click.echo(f"  {words.place(line)}: {printable(words.excerpt(line).expandtabs())}")
    for symptom, line in found.also:
        click.echo(f"The log also shows that {symptom.what} ({words.place(line)}).")
    lines = [*words.next_steps(found, has_status=has_status), *advice_lines(advice, step, settings)]
    if size := new_values(advice, step, settings).size:
        lines.append("  " + shlex.join(["elyra-shm", "set", file, size, "--node", step.name]))
    click.echo("\n".join(["", *map(printable, lines)]))
