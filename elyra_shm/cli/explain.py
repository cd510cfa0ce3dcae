"""`elyra-shm explain`."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from elyra_shm.cli.explain_output import cause_json, print_run, print_step, run_json
from elyra_shm.cli.output import print_json
from elyra_shm.cli.pipelines import FileRuns, read_file_runs
from elyra_shm.errors import UserError, printable
from elyra_shm.formats.files import open_pipeline
from elyra_shm.host.runtimes import Runtimes
from elyra_shm.logs.facts import LogFacts
from elyra_shm.logs.reader import read_file
from elyra_shm.runs.history import histories_of, history_in_log
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import State
from elyra_shm.settings import InvalidSetting, SharedMemory, load_settings
from elyra_shm.step_names import find_step

_COMPILED_SUFFIXES = (".yaml", ".yml", ".json")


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
    the output of `kubectl describe pod`, or a failed notebook. Without it, --run names any run of
    Kubeflow Pipelines, or else standard input is read.

    \b
    Examples:
      elyra-shm explain training.pipeline
      elyra-shm explain --run 5d0c1b7e-0000-4000-8000-6f1b2c3d4e5f
      kubectl logs POD -c main | elyra-shm explain
    """
    settings = SharedMemory()
    with contextlib.suppress(InvalidSetting):  # a failed run can be explained without them
        settings = load_settings()
    if file and file.lower().endswith(".pipeline"):
        path = Path(file)
        runs = read_file_runs(
            path, Runtimes(), runtime_config, settings, nodes=nodes, run_id=run_id
        )
        _explain_run(runs, as_json)
    elif run_id and (file is None or _is_compiled(file)):
        _explain_run(_run_alone(run_id, runtime_config, nodes, settings), as_json)
    elif file and _is_compiled(file):
        raise UserError(
            f"{printable(file)}: it is a compiled pipeline, which does not tell which run is its "
            "own. Give the run's id: `elyra-shm explain --run ID`."
        )
    elif runtime_config or run_id or nodes:
        raise click.UsageError("--runtime-config, --run and --node are not for a log.")
    elif file is None and (not sys.stdin or sys.stdin.isatty()):
        raise click.UsageError("Give a file or --run, or pipe a log in.")
    else:
        _explain_log(_read_log(file or "-"), settings, as_json)


def _is_compiled(name: str) -> bool:
    with contextlib.suppress(UserError):
        return name.lower().endswith(_COMPILED_SUFFIXES) and bool(open_pipeline(Path(name)))
    return False


def _run_alone(
    run_id: str, runtime_config: str | None, nodes: Sequence[str], settings: SharedMemory
) -> FileRuns:
    """Read a run that has no .pipeline, whose steps are named as KFP names them."""
    from elyra_shm.cluster.reading import read_run  # it needs Minio, which comes with Elyra

    runtimes = Runtimes()
    any_kfp_pipeline = {"pipelines": [{"app_data": {"runtime_type": "KUBEFLOW_PIPELINES"}}]}
    cluster = runtimes.cluster_of(runtimes.choose(any_kfp_pipeline, runtime_config))
    facts = read_run(cluster, run_id)
    rows = [Row(history, settings) for history in histories_of(facts, [], {})]
    if nodes:
        rows = [rows[find_step([row.step for row in rows], name)] for name in dict.fromkeys(nodes)]
    return FileRuns(None, [], facts, rows)


def _explain_run(runs: FileRuns, as_json: bool) -> None:
    facts = runs.facts
    if not facts.run:
        not_found = f"No run of it was found. {facts.searched} Submit it, or use --run ID."
        reason = facts.backend_problem or (not_found if facts.searched else facts.bucket_problem)
        raise UserError(f"{printable(str(runs.path))}: {reason}")
    bucket_problem = None if facts.has_no_bucket else facts.bucket_problem
    for note in filter(None, [bucket_problem, *runs.notes]):
        click.echo(f"note: {note}", err=True)
    if as_json:
        print_json(run_json(runs, facts.run))
    else:
        print_run(runs, facts.run)


def _read_log(name: str) -> LogFacts:
    try:
        with click.open_file(name, "rb") as file:
            return read_file(file)
    except OSError as error:
        raise UserError(f"{printable(name)}: cannot read it: {error.strerror}.") from None
    except UserError as error:
        raise UserError(f"{printable(name)}: {error}") from None


def _explain_log(log: LogFacts, settings: SharedMemory, as_json: bool) -> None:
    row = Row(history_in_log(log), settings)
    if as_json:
        print_json(cause_json(row))
        return
    heading = f"The step {row.clause}"
    if row.state == State.UNKNOWN and not log.cause:
        heading = "Cannot tell: the log shows no cause that we know"
    print_step(row, heading, Path("PIPELINE"), [])
