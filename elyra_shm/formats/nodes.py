"""Elyra's nodes as steps, whether they come from a file, the editor or Elyra's parser."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from elyra_shm.errors import MAX_DEPTH, quote
from elyra_shm.formats.shapes import Json, dig, items, mapping, records, scaled, text, texts
from elyra_shm.step import Destination, Step, read_given_size
from elyra_shm.units import GB

#: Elyra's own key, so that the pipelines people already have work unedited.
KEY = "kubernetes_shared_mem_size"

_GENERIC_OPS = ("execute-notebook-node", "execute-python-node", "execute-r-node")
#: The name of the processor that runs each type of pipeline.
RUNTIMES = {"KUBEFLOW_PIPELINES": "kfp", "APACHE_AIRFLOW": "airflow", "LOCAL": "local"}

_LOCAL_DOUBT = "a local run uses this machine's own /dev/shm. The size applies on a cluster."
_OPERATOR_DOUBT = (
    "this node is an Airflow operator, so only the Kubernetes executor's worker pod gets it, "
    "and no pod that the operator starts."
)
_ON_A_SUPERNODE = (
    "The shared memory size on the supernode {} is not applied, as Elyra passes nothing from a "
    "supernode to its nodes. Set it on the nodes that need it, and remove it from the supernode."
)


@dataclass(frozen=True)
class Node:
    """A node, and the path to it in its document."""

    data: Json
    path: tuple[str | int, ...] = ()
    in_supernode: bool = False
    #: Those that it is in, innermost first.
    supernodes: tuple[Node, ...] = ()

    @property
    def supernode(self) -> str:
        """The name of the supernode that it is in, if any."""
        return self.supernodes[0].name if self.supernodes else ""

    @property
    def id(self) -> str:
        return text(self.data, "id")

    @property
    def is_generic(self) -> bool:
        """Whether it runs a script or a notebook, and not a custom component."""
        return self.data.get("op") in _GENERIC_OPS

    @property
    def parameters(self) -> Json:
        # Format 3 keeps them in app_data itself.
        app_data = mapping(self.data, "app_data")
        return mapping(app_data, "component_parameters") or app_data

    @property
    def filename(self) -> str:
        return text(self.parameters, "filename") if self.is_generic else ""

    @property
    def name(self) -> str:
        return (
            text(self.data, "app_data", "label")
            or text(self.data, "app_data", "ui_data", "label")
            or PurePosixPath(self.filename).name
            or self.id
        )


def primary_index(document: Json) -> int:
    """Return the index of the main flow. The others are the insides of supernodes."""
    ids = [dig(pipeline, "id") for pipeline in document["pipelines"]]
    wanted = document.get("primary_pipeline")
    return ids.index(wanted) if wanted in ids else 0


def primary_app_data(document: Json) -> Json:
    """Return what Elyra stores of the pipeline as a whole: its format, runtime and properties."""
    return mapping(document["pipelines"][primary_index(document)], "app_data")


def defaults_of(document: Json) -> Json:
    """Return the properties that nodes inherit from the pipeline."""
    return mapping(primary_app_data(document), "properties", "pipeline_defaults")


def has_pipelines(document: object) -> bool:
    """Whether a document has the list of flows that the other functions here rely on."""
    return bool(items(document, "pipelines"))


def nodes_of(document: Json) -> Iterator[Node]:
    """Yield the nodes that run something, those in supernodes too."""
    nodes = list(_all_nodes(document))
    around = {}  # by the id of a flow: the flow that its supernode is in, and that supernode
    for flow, node in nodes:
        if inside := text(node.data, "subflow_ref", "pipeline_id_ref"):
            around[inside] = (flow, node)
    for flow, node in nodes:
        supernodes: list[Node] = []
        while flow in around and len(supernodes) < MAX_DEPTH:  # a damaged file may nest in a circle
            flow, supernode = around[flow]
            supernodes.append(supernode)
        if node.data.get("type") == "execution_node":
            yield replace(node, supernodes=tuple(supernodes))


def _all_nodes(document: Json) -> Iterator[tuple[str, Node]]:
    """Yield each node of any type, after the id of the flow that lists it."""
    primary = primary_index(document)
    for index, flow in enumerate(document["pipelines"]):
        for position, data in enumerate(items(flow, "nodes")):
            if isinstance(data, dict):
                path = ("pipelines", index, "nodes", position)
                yield text(flow, "id"), Node(data, path, in_supernode=index != primary)


def runtime_of(document: Json) -> str | None:
    """Return the runtime that a pipeline is made for, or None if it can run on any."""
    app_data = primary_app_data(document)
    before_format_6 = text(app_data, "runtime")
    fallback = before_format_6 if before_format_6 in RUNTIMES.values() else None
    return RUNTIMES.get(text(app_data, "runtime_type"), fallback)


def steps_of(document: Json, runtime: str | None = None, problem: str | None = None) -> list[Step]:
    """Return a step for each node. `problem` says why the runtime cannot get a mount here."""
    defaults = defaults_of(document)
    runtime = runtime or runtime_of(document)
    return [step_of(node, defaults, runtime, problem) for node in nodes_of(document)]


def step_of(node: Node, defaults: Json, runtime: str | None, problem: str | None) -> Step:
    """Read a node. Files, the editor, validation and export all read it here."""
    parameters = node.parameters
    # A custom component has no resource fields, but may have inputs of the same names.
    resources = parameters if node.is_generic else {}
    own = None if is_component_input(parameters.get(KEY)) else parameters.get(KEY)
    # Elyra drops the data volumes of nodes in a supernode, so they cannot conflict.
    volumes = {} if node.in_supernode else _volumes(defaults) | _volumes(parameters)
    return Step(
        name=node.name,
        id=node.id,
        filename=node.filename,
        own=read_given_size(own, "node"),
        pipeline_default=read_given_size(defaults.get(KEY), "pipeline"),
        ram_request=scaled(resources.get("memory"), GB),
        ram_limit=scaled(resources.get("memory_limit"), GB),
        gpus=scaled(resources.get("gpu")) or 0,
        volumes=tuple(volumes.items()),
        destination=Destination("cluster", _doubt(node, runtime), problem),
        ignored_size=_ignored_size(node),
    )


def _doubt(node: Node, runtime: str | None) -> str | None:
    """Say why the node's mount may not take effect on this runtime."""
    if runtime == "local":
        return _LOCAL_DOUBT
    if runtime == "airflow" and not node.is_generic:
        return _OPERATOR_DOUBT
    return None


def _ignored_size(node: Node) -> str | None:
    for supernode in node.supernodes:
        if read_given_size(supernode.parameters.get(KEY), "node"):
            return _ON_A_SUPERNODE.format(quote(supernode.name))
    return None


def is_component_input(stored: object) -> bool:
    """Whether a value under our key belongs to a custom component's own input of that name."""
    return dig(stored, "widget") is not None


def parents_of(document: Json) -> dict[str, list[str]]:
    """Return, by node id, the ids of the nodes that link to it."""
    parents: dict[str, list[str]] = {}
    for _, node in _all_nodes(document):
        for port in records(node.data, "inputs"):
            # A supernode's ports are named for the nodes inside: ID_inPort and ID_outPort.
            child = text(port, "id").rpartition("_inPort")[0] or node.id
            found = parents.setdefault(child, [])
            for link in records(port, "links"):
                inner_parent = text(link, "port_id_ref").rpartition("_outPort")[0]
                found.append(inner_parent or text(link, "node_id_ref"))
    return parents


def stored_pairs(stored: object, key: str, value: str) -> dict[str, str]:
    """Read a list of variables or volumes: objects, or before format 8 texts like "key=value"."""
    pairs = {}
    for line in texts(stored):
        left, _, right = line.partition("=")
        pairs[left.strip()] = right.strip()
    for item in records(stored):
        pairs[text(item, key).strip()] = text(item, value).strip()
    return pairs


def _volumes(parameters: Json) -> dict[str, str]:
    return stored_pairs(parameters.get("mounted_volumes"), "path", "pvc_name")
