"""Running `elyra-shm`."""

import json
import sys

from click.testing import CliRunner

from elyra_shm.cli.main import main
from tests.support.workbench import QUICK_START

#: For a real process.
_START = "from elyra_shm.cli.main import main; main(prog_name='elyra-shm')"
COMMAND = [sys.executable, "-c", QUICK_START + _START]


def run(*args):
    """In this process. Any exception that would be a traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


def run_apart(*args):
    """Like `run`, with `stdout` and `stderr` apart. Before 8.2, click mixes them unless told."""
    options = {"mix_stderr": False} if hasattr(CliRunner(), "mix_stderr") else {}
    return CliRunner(**options).invoke(main, list(map(str, args)), catch_exceptions=False)


def ok(*args):
    result = run(*args)
    assert result.exit_code == 0, result.output
    return result.output


def refusal(*args):
    result = run(*args)
    assert result.exit_code == 1, result.output
    return result.output


def steps(path):
    return {step["name"]: step for step in json.loads(run("show", "--json", path).output)["steps"]}


def quantities(path):
    return {name: step["quantity"] for name, step in steps(path).items()}


def findings(path):
    return [
        (n, f["code"], f["severity"]) for n, step in steps(path).items() for f in step["findings"]
    ]
