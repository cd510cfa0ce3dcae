"""`elyra-shm measure`."""

import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import click

from elyra_shm.cli.measure_output import print_result, progress
from elyra_shm.cli.output import print_findings, print_json
from elyra_shm.errors import UserError, printable, quote
from elyra_shm.files.nodes import nodes_of
from elyra_shm.files.opening import open_pipeline
from elyra_shm.files.pipeline import ElyraPipeline
from elyra_shm.files.writing import write_atomically
from elyra_shm.findings import check
from elyra_shm.need.local.jobs import RUNNABLE, Job, file_job, node_job, running_order
from elyra_shm.need.local.measurer import Measurement, Measurer, require_caps
from elyra_shm.need.local.plot import plot
from elyra_shm.need.local.run import private_shm_problem
from elyra_shm.report import outcome
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.size import Size, lacks_unit, spelling
from elyra_shm.step import GivenSize, Step

Target = tuple[Job, Step | None]


@click.command("measure")
@click.argument("target", nargs=-1, required=True, metavar="TARGET")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only this node. Repeatable.")
@click.option(
    "--verify", is_flag=True, help="Run again under the advice; raise it until it passes."
)
@click.option("--try", "caps", metavar="SIZES", help="Run under each of these caps.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    help="Count a run as hung after this long.",
)
@click.option("--write", is_flag=True, help="Store the advice in the .pipeline.")
@click.option("--plot", "plot_file", metavar="FILE", help="Draw use over time in an .svg file.")
@click.option("--json", "as_json", is_flag=True, help="Print only the report, as JSON.")
def command(
    target: tuple[str, ...],
    nodes: tuple[str, ...],
    verify: bool,
    caps: str | None,
    timeout: float | None,
    write: bool,
    plot_file: str | None,
    as_json: bool,
) -> None:
    """Run a job, and advise how much shared memory it needs.

    TARGET is a script, a notebook, a .pipeline, or any command after `--`, where a script
    with arguments goes too. Exits 1 if there is no advice, or --verify could not confirm it.

    \b
    Examples:
      elyra-shm measure train.py --verify
      elyra-shm measure train.ipynb --try 512mb,1gb,2gb --timeout 600
      elyra-shm measure training.pipeline --node train --write
      elyra-shm measure --plot use.svg -- python -m mypackage.train --epochs 1
    """
    # All that can be refused is refused now, not after hours of running.
    private_shm_problem()  # raises off Linux
    path, settings = Path(target[0]), load_settings()
    is_pipeline = path.suffix.lower() == ".pipeline" and len(target) == 1
    if (nodes or write) and not is_pipeline:
        raise click.UsageError("--node and --write need a .pipeline as the target.")
    if plot_file and not (plot_file.lower().endswith(".svg") and Path(plot_file).parent.is_dir()):
        raise click.UsageError("--plot takes a file named *.svg, in a folder that exists.")
    sizes = _caps(caps) if caps is not None else []
    if sizes or verify:
        require_caps("--try" if sizes else "--verify")
    targets = _pipeline_targets(path, nodes) if is_pipeline else [(_job(target), None)]

    results: list[Measurement] = []
    advice: list[tuple[Step, Size]] = []
    for job, step in targets:
        with progress(job.name) as watch:
            measurer = Measurer(job, timeout, watch)
            result = measurer.try_sizes(sizes) if sizes else measurer.measure()
            if verify:
                measurer.verify(result)
        if not as_json:
            click.echo("\n" * bool(results), nl=False)
            print_result(result)
        results.append(result)
        if not _succeeded(result, verify):
            break  # later nodes need this one's files
        if step and (size := result.size_to_store):
            advice.append((step, size))
            sized = replace(step, own=GivenSize(size, "node"))
            print_findings(step.name, check(sized, settings), err=as_json)

    if skipped := [quote(job.name) for job, _ in targets[len(results) :]]:
        click.echo(f"Not run: {', '.join(skipped)}.", err=True)
    if as_json:
        reports = [result.to_json() for result in results]
        print_json({"jobs": reports} if is_pipeline and len(nodes) != 1 else reports[0])
    if write:
        click.echo(_store(path, advice, settings), err=as_json)
    if plot_file:
        write_atomically(Path(plot_file), plot(results).encode())
    sys.exit(int(not _succeeded(results[-1], verify)))


def _store(path: Path, advice: list[tuple[Step, Size]], settings: SharedMemory) -> str:
    if not advice:
        return "There is no size to save."
    pipeline = open_pipeline(path)  # again, as the user may have edited it since
    sizes = {pipeline.find(f"id={step.id}"): spelling(size) for step, size in advice}
    before = [pipeline.content.steps[index] for index in sizes]
    pipeline.resize(sizes, settings)
    changes = [
        f"  {printable(step.name)}: {outcome(step, settings)} -> {size}"
        for step, size in zip(before, sizes.values(), strict=True)
    ]
    return "\n".join([f"Saved in {printable(str(path))}:", *changes])


def _succeeded(result: Measurement, verify: bool) -> bool:
    return result.verified if verify else result.advice is not None


def _caps(text: str) -> list[Size]:
    if re.search(r"[0-9],[0-9]+\s*[a-zA-Z]", text):
        raise UserError(
            f"--try {quote(text)} is ambiguous: the comma could be a decimal one. "
            "Give each size a unit, and write decimals with a point: 1.5gb,2gb."
        )
    parts = text.strip(", ").split(",")
    sizes = [Size(part) for part in parts]
    if any(map(lacks_unit, parts)):
        click.echo("warning: --try has a bare number, which means GB.", err=True)
    if any(size.bytes is None for size in sizes):
        raise UserError("--try takes amounts, such as 512mb,1gb; auto and off are no caps.")
    return sizes


def _job(target: tuple[str, ...]) -> Job:
    if Path(target[0]).suffix.lower() in RUNNABLE:
        return file_job(Path(target[0]), target[1:])
    if Path(target[0]).suffix.lower() in (".yaml", ".yml", ".pipeline"):
        raise UserError(f"{target[0]}: of pipelines, give one .pipeline file, and nothing more.")
    return Job(shlex.join(target), target)


def _pipeline_targets(path: Path, names: tuple[str, ...]) -> list[Target]:
    pipeline = open_pipeline(path)
    content = pipeline.content
    if not isinstance(content, ElyraPipeline):
        raise UserError(f"{path}: a compiled pipeline cannot be measured. Give its .pipeline.")
    chosen = {pipeline.find(name) for name in names}
    nodes = list(nodes_of(content.document))
    targets: list[Target] = []
    try:
        for index in running_order(content.document):
            if index in chosen or (not names and nodes[index].is_generic):
                job = node_job(content.document, nodes[index], path.parent)
                targets.append((job, content.steps[index]))
            elif not names:
                click.echo(f"Skipping {quote(nodes[index].name)}, a custom component.", err=True)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if not targets:
        raise UserError(f"{path}: it has no script or notebook node to measure.")
    return targets
