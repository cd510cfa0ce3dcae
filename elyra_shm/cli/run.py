"""`elyra-shm run`."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from elyra_shm.cli.output import print_json
from elyra_shm.cli.run_output import Outcome, report_json
from elyra_shm.errors import UserError, quote

_EXIT_STATUSES = {
    Outcome.PASSED: 0,
    Outcome.PLANNED: 0,
    Outcome.NOTHING_TO_RUN: 0,
    Outcome.FAILED: 1,
    Outcome.STOPPED: 1,
    Outcome.NOT_AWAITED: 3,
}


def _read_parameters(
    ctx: click.Context, option: click.Parameter, typed: tuple[str, ...]
) -> dict[str, str]:
    parameters = {}
    for each in typed:
        name, equals, value = each.partition("=")
        if not equals:
            raise click.BadParameter(f"write NAME=VALUE, not {quote(each)}.")
        if name in parameters:
            raise click.BadParameter(f"{quote(name)} is given twice.")
        parameters[name] = value
    return parameters


@click.command("run")
@click.argument("file")
@click.option("--runtime-config", metavar="NAME", help="Where to run. Optional if only one fits.")
@click.option(
    "--param",
    "parameters",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_read_parameters,
    help="A pipeline parameter's value. Repeatable.",
)
@click.option("--fix", is_flag=True, help="Save the cure of each shortage in FILE, and try again.")
@click.option(
    "--max-ram",
    metavar="GB",
    type=click.IntRange(min=1),
    help="The highest RAM limit that --fix may set. By default, four times the node's own.",
)
@click.option("--resume", is_flag=True, help="Leave out the steps that can be kept from a run.")
@click.option("--from", "start_from", metavar="NODE", help="Resume, and run from this node on.")
@click.option("--dry-run", is_flag=True, help="Only print what --resume would keep, and why.")
@click.option("--attach", is_flag=True, help="Submit nothing, and follow the file's newest run.")
@click.option("--run", "run_id", metavar="ID", help="The run to attach to or to resume from.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.IntRange(min=0),
    help="Stop waiting after this long, and leave the run going.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and the rest to standard error.")
def command(
    file: str,
    runtime_config: str | None,
    parameters: dict[str, str],
    fix: bool,
    max_ram: int | None,
    resume: bool,
    start_from: str | None,
    dry_run: bool,
    attach: bool,
    run_id: str | None,
    timeout: int | None,
    as_json: bool,
) -> None:
    """Run a .pipeline on Kubeflow Pipelines v2, wait for it, and say how it went.

    Exits 0 if the run passed, 1 if it failed or was stopped, and 3 if it may still be going: after
    Ctrl-C, SIGTERM or --timeout, which leave it running.

    \b
    Examples:
      elyra-shm run training.pipeline --fix --timeout 3600
      elyra-shm run training.pipeline --resume
      elyra-shm run training.pipeline --attach
    """
    resume = resume or start_from is not None
    if attach and (fix or resume or parameters):
        raise click.UsageError(
            "--attach submits nothing, so it takes no --fix, --resume, --from or --param."
        )
    if run_id is not None and not (attach or resume):
        raise click.UsageError("--run needs --attach or --resume.")
    if dry_run and not resume:
        raise click.UsageError("--dry-run needs --resume or --from.")
    if max_ram and not fix:
        raise click.UsageError("--max-ram needs --fix.")
    from elyra_shm.cli.run_session import Options, Session  # it needs what comes with Elyra

    options = Options(
        runtime_config=runtime_config,
        parameters=parameters,
        fix=fix,
        max_ram=max_ram,
        resume=resume,
        start_from=start_from,
        dry_run=dry_run,
        attach=attach,
        run_id=run_id,
        timeout=timeout,
    )
    session = Session(Path(file), options)
    words_go_to = sys.stderr if as_json else sys.stdout
    try:
        with _sigterm_as_ctrl_c(), contextlib.redirect_stdout(words_go_to):
            outcome = session.run()
    except UserError:
        if as_json and (session.report.runs or session.report.changes):
            print_json(report_json(Outcome.FAILED, session.report))
        raise
    if as_json:
        print_json(report_json(outcome, session.report))
    sys.exit(_EXIT_STATUSES[outcome])


@contextlib.contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
