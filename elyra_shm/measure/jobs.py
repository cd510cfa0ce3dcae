"""What to run for a script, a notebook or a pipeline's nodes."""

import graphlib
import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.formats.nodes import Node, nodes_of, parents_of
from elyra_shm.formats.shapes import Json
from elyra_shm.measure.inputs import environment_of, missing_inputs

RUNNABLE = (".py", ".ipynb", ".r")


@dataclass(frozen=True)
class Job:
    """A command to run, where, and with which variables beside our own."""

    name: str
    command: tuple[str, ...]
    folder: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    #: What it would have on the cluster and lacks here, such as "the claim 'data'".
    missing: tuple[str, ...] = ()


def file_job(path: Path, arguments: Sequence[str] = ()) -> Job:
    """Return the job for a file. A script runs in the current folder, and a notebook in its own."""
    shown = printable(str(path))
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on some names)
        raise UserError(f"{shown}: there is no such file.")
    suffix = path.suffix.lower()
    file = str(path.absolute())
    if suffix == ".py":
        return Job(path.name, (sys.executable, file, *arguments))
    if suffix == ".r":
        return Job(path.name, ("Rscript", file, *arguments))
    if suffix != ".ipynb" or arguments:
        raise UserError(f"{shown}: give a .py, .ipynb or .R file, or a whole command after `--`.")
    if importlib.util.find_spec("nbclient") is None:
        raise UserError(f"{shown}: running a notebook needs `pip install nbclient ipykernel`.")
    runner = Path(__file__).with_name("notebook.py")
    return Job(path.name, (sys.executable, str(runner), file), path.absolute().parent)


def node_job(
    document: Json, node: Node, folder: Path, parameters: Mapping[str, str] | None = None
) -> Job:
    """Return the job for a node: in its file's folder, with its variables and parameters.

    `parameters` take the place of the pipeline's defaults.
    """
    if not node.filename:
        raise UserError(f"Node {quote(node.name)} has no script or notebook to run here.")
    path = folder / node.filename
    try:
        environment = environment_of(document, node, parameters or {})
        job = file_job(path)
    except UserError as error:
        raise UserError(f"Node {quote(node.name)}: {error}") from None
    missing = tuple(missing_inputs(document, node, environment))
    return replace(
        job, name=node.name, folder=path.parent, environment=environment, missing=missing
    )


def running_order(document: Json) -> list[int]:
    """Return the indexes of the nodes, each after those that it depends on."""
    index_of = {node.id: index for index, node in enumerate(nodes_of(document))}
    parents = parents_of(document)
    sorter = graphlib.TopologicalSorter[int](dict.fromkeys(index_of.values(), ()))
    for node_id, index in index_of.items():
        before = [index_of[parent] for parent in parents.get(node_id, ()) if parent in index_of]
        sorter.add(index, *before)
    try:
        return list(sorter.static_order())
    except graphlib.CycleError:
        raise UserError("The pipeline's links form a cycle. Remove one in the editor.") from None
