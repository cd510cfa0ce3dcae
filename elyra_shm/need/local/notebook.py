"""Run by path: executes a notebook, prints what its cells print, and saves nothing."""

import sys
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import find_kernel_specs
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError


class _Echoing(NotebookClient):
    def output(
        self, outs: object, msg: dict[str, Any], display_id: object, cell_index: int
    ) -> None:
        # Not kept, so that memory stays bounded; printed, as a loader's error may be in it.
        if msg["msg_type"] == "stream":
            print(msg["content"]["text"], end="", flush=True)


def main(path: Path) -> str | None:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)  # type: ignore[no-untyped-call]
    except Exception as error:  # nbformat has a class for each way to be malformed
        return f"{path.name} cannot be read as a notebook: {error}"
    kernel = notebook.metadata.get("kernelspec", {}).get("name", "python3")
    if kernel not in find_kernel_specs():
        return f"The kernel {kernel} is not installed. Pick one in JupyterLab, and save."
    try:
        _Echoing(notebook, kernel_name=kernel).execute()
    except (CellExecutionError, DeadKernelError) as error:
        return str(error)
    return None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
