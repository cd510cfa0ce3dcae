"""Run by path: executes a notebook, prints what its cells print, and saves nothing."""

import sys
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import find_kernel_specs
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

# A notebook goes on after a `!command` has failed, and IPython tells nobody. This runs in the
# kernel, and writes the line that output.py looks for. `%%capture` cannot hide that line.
_REPORT_FAILED_COMMANDS = """
import sys
from IPython.core import interactiveshell
from IPython.utils.process import get_output_error_code
from ipykernel import zmqshell

def report(command, status, output="", stream=sys.stderr):
    if status:
        line = f"elyra-shm: `!{' '.join(command.split())[:100]}` failed with exit status {status}"
        print(f"{output}\\n{line}", file=stream, flush=True)

def system(command, run=zmqshell.system):
    status = run(command)
    report(command, status)
    return status

def getoutput(command):
    output, _, status = get_output_error_code("exec 2>&1; " + command)
    report(command, status, output[-2000:])
    return output

zmqshell.system, interactiveshell.getoutput = system, getoutput
"""


class _EchoingClient(NotebookClient):
    """Prints the cells' output, as a loader's error may be in it, and keeps none in memory."""

    def output(
        self, outs: object, msg: dict[str, Any], display_id: object, cell_index: int
    ) -> None:
        content = msg["content"]
        if msg["msg_type"] == "stream":
            print(content["text"], end="", flush=True)
        elif msg["msg_type"] == "error":  # the cell may pass even so, as with `%run`
            print(f"\n{content['ename']}: {content['evalue']}")
            print(f"elyra-shm: a cell failed with {content['ename']}", flush=True)


def main(path: Path) -> str | None:
    """Run a notebook, and return why it failed, or None if it passed."""
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)  # type: ignore[no-untyped-call]
    except Exception as error:  # nbformat has a class for each way to be malformed
        return f"{path.name} cannot be read as a notebook: {error}"
    kernel = notebook.metadata.get("kernelspec", {}).get("name", "python3")
    if kernel not in find_kernel_specs():
        return f"The kernel {kernel} is not installed. Pick one in JupyterLab, and save."
    client = _EchoingClient(notebook, kernel_name=kernel)

    def watch_commands(**_: object) -> None:
        # Only IPython runs it. To another kernel it is an error that nobody sees.
        assert client.kc
        code = f"exec({_REPORT_FAILED_COMMANDS!r}, {{}})"
        client.kc.execute(code, silent=True, store_history=False, stop_on_error=False)

    client.on_notebook_start = watch_commands
    try:
        client.execute()
    except (CellExecutionError, DeadKernelError) as error:
        return str(error)
    return None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
