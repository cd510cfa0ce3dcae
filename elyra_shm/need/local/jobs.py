"""What to run for a script, a notebook or a pipeline's nodes."""

import graphlib
import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.files.nodes import Node, defaults_of, nodes_of, parents_of, stored_pairs
from elyra_shm.files.shapes import Json

RUNNABLE = (".py", ".ipynb", ".r")


@dataclass(frozen=True)
class Job:
    name: str
    command: tuple[str, ...]
    folder: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)


def file_job(path: Path, arguments: Sequence[str] = ()) -> Job:
    """A script runs in the current folder, as it would from the shell; a notebook in its own."""
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on some names)
        raise UserError(f"{printable(str(path))}: there is no such file.")
    suffix, file = path.suffix.lower(), str(path.absolute())
    if suffix == ".py":
        return Job(path.name, (sys.executable, file, *arguments))
    if suffix == ".r":
        return Job(path.name, ("Rscript", file, *arguments))
    if suffix != ".ipynb" or arguments:
        raise UserError(f"{path}: give a .py, .ipynb or .R file, or a whole command after `--`.")
    if importlib.util.find_spec("nbclient") is None:
        raise UserError(f"{path}: running a notebook needs `pip install nbclient ipykernel`.")
    runner = Path(__file__).with_name("notebook.py")
    return Job(path.name, (sys.executable, str(runner), file), path.absolute().parent)


def node_job(document: Json, node: Node, folder: Path) -> Job:
    """As Elyra runs a node locally: in its file's folder, with its variables."""
    if not node.filename:
        raise UserError(f"Node {quote(node.name)} has no script or notebook to run here.")
    path = folder / node.filename
    environment = {"ELYRA_RUNTIME_ENV": "local"}
    for parameters in (defaults_of(document), node.parameters):
        variables = stored_pairs(parameters.get("env_vars"), "env_var", "value")
        environment |= {name: value for name, value in variables.items() if name and value}
    try:
        if any("=" in name or "\0" in name + value for name, value in environment.items()):
            raise UserError("an environment variable has = in its name, or a null character.")
        return replace(file_job(path), name=node.name, folder=path.parent, environment=environment)
    except UserError as error:
        raise UserError(f"Node {quote(node.name)}: {error}") from None


def running_order(document: Json) -> list[int]:
    """The indexes of the nodes, each after those that it depends on."""
    index_of = {node.id: index for index, node in enumerate(nodes_of(document))}
    parents = parents_of(document)
    sorter = graphlib.TopologicalSorter[int](dict.fromkeys(index_of.values(), ()))
    for node_id, index in index_of.items():
        sorter.add(
            index, *(index_of[each] for each in parents.get(node_id, ()) if each in index_of)
        )
    try:
        return list(sorter.static_order())
    except graphlib.CycleError:
        raise UserError("The pipeline's links form a cycle. Remove one in the editor.") from None
