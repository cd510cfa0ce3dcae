"""`elyra-shm dsub`."""

import sys

import click

from elyra_shm.runners.dsub import run_dsub
from elyra_shm.size import from_docker


@click.command(
    "dsub", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.option(
    "--shm-size",
    metavar="SIZE",
    envvar="DSUB_BATCH_SHM_SIZE",
    show_envvar=True,
    help="As Docker reads it: units are binary, and a bare number is bytes.",
)
@click.argument("arguments", metavar="[DSUB ARGUMENTS]...", nargs=-1, type=click.UNPROCESSED)
def command(shm_size: str | None, arguments: tuple[str, ...]) -> None:
    """Run dsub, with a size for the job's container.

    For the google-batch and local providers. `dsub --help` explains the other arguments.

    \b
    Example:
      elyra-shm dsub --shm-size 12gb --provider google-batch --project my-project \\
        --logging gs://my-bucket/logs --image my/image --script train.py
    """
    sys.exit(run_dsub(from_docker(shm_size or ""), arguments))
