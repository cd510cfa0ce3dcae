"""The command group."""

import errno
import importlib
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from elyra_shm.errors import FindingWarning, UserError

_COMMANDS = ("show", "set", "run", "measure", "usage", "explain", "local", "dsub", "doctor")
_STDOUT_AND_STDERR = (1, 2)
_OUTPUT_ERRORS = (errno.EBADF, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.ENOSPC)


class _Commands(click.Group):
    """Imports only the command that runs, and shows our errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"elyra_shm.cli.{cmd_name}").command
        return command

    def main(self, *args: Any, **options: Any) -> Any:
        try:
            return super().main(*args, **options)
        except ModuleNotFoundError as error:
            fix = "Run it where Elyra is, or `pip install 'elyra-shm[workbench]'`."
            sys.exit(f"Error: this needs the Python package {error.name}. {fix}")
        except OSError as error:  # click itself deals with a closed pipe
            if error.errno not in _OUTPUT_ERRORS or error.filename:
                raise
            with suppress(OSError):
                click.echo(f"Error: cannot write the output: {error.strerror}.", err=True)
            # Python would fail again on leaving, when it flushes what is left.
            for descriptor in _STDOUT_AND_STDERR:
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> object:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # a label may not fit the terminal's encoding
        try:
            with _plain_findings():
                return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None


@contextmanager
def _plain_findings() -> Iterator[None]:
    """Print each FindingWarning as one line, without the file and line that Python adds."""
    show_others = warnings.showwarning

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if isinstance(message, FindingWarning):
            click.echo(f"warning: {message}", err=True)
        else:
            show_others(message, *details, **more)

    with warnings.catch_warnings():
        warnings.simplefilter("always", FindingWarning)
        warnings.showwarning = show
        yield


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="elyra-shm", prog_name="elyra-shm")
def main() -> None:
    """Check, set and measure the shared memory (/dev/shm) of pipeline steps.

    \b
    Examples:
      elyra-shm show training.pipeline
      elyra-shm set training.pipeline 2Gi --node train
      elyra-shm measure train.py --verify
    """
