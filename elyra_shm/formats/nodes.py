"""Elyra's nodes as steps, whether they come from a file, the editor or Elyra's parser."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from elyra_shm.errors import MAX_DEPTH, quote
from elyra_shm.formats.shapes import Json, dig, mapping, records, scaled, text, texts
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


@dataclass(frozen=True)
class Node:
    """An execution node, and the path to it in its document."""

    data: Json
    path: tuple[str | int, ...] = ()
    in_supernode: bool = False

    @property
    def id(self) -> str:
        return text(self.data, "id")

    @property
    def is_generic(self) -> bool:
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
    ids = [dig(pipeline, "id") for pipeline in document["pipelines"]]
    wanted = document.get("primary_pipeline")
    return ids.index(wanted) if wanted in ids else 0


def primary_app_data(document: Json) -> Json:
    return mapping(document["pipelines"][primary_index(document)], "app_data")


def defaults_of(document: Json) -> Json:
    return mapping(primary_app_data(document), "properties", "pipeline_defaults")


def has_pipelines(document: object) -> bool:
    pipelines = dig(document, "pipelines")
    return isinstance(pipelines, list) and bool(pipelines)


def nodes_of(document: Json) -> Iterator[Node]:
    primary = primary_index(document)
    for index, pipeline in enumerate(document["pipelines"]):
        nodes = dig(pipeline, "nodes")
        for position, data in enumerate(nodes if isinstance(nodes, list) else []):
            if dig(data, "type") == "execution_node":
                yield Node(data, ("pipelines", index, "nodes", position), index != primary)


def runtime_of(document: Json) -> str | None:
    """Return the runtime that a pipeline is made for, or None if it can run on any."""
    app_data = primary_app_data(document)
    before_format_6 = text(app_data, "runtime")
    fallback = before_format_6 if before_format_6 in RUNTIMES.values() else None
    return RUNTIMES.get(text(app_data, "runtime_type"), fallback)


def steps_of(document: Json, runtime: str | None = None, problem: str | None = None) -> list[Step]:
    """Return a step for each node. `problem` says why the runtime cannot get a mount here."""
    defaults, runtime = defaults_of(document), runtime or runtime_of(document)
    ignored = _sizes_on_supernodes(document)
    return [
        replace(
            step_of(node, defaults, runtime, problem),
            ignored_size=ignored.get(text(document["pipelines"][node.path[1]], "id")),
        )
        for node in nodes_of(document)
    ]


def step_of(node: Node, defaults: Json, runtime: str | None, problem: str | None) -> Step:
    """Read a node. Files, the editor, validation and export all read it here."""
    parameters = node.parameters
    # A custom component has no resource fields, but may have inputs of the same names.
    resources = parameters if node.is_generic else {}
    own = None if is_component_input(parameters.get(KEY)) else parameters.get(KEY)
    # Elyra drops the data volumes of nodes in a supernode, so they cannot conflict.
    volumes = {} if node.in_supernode else _volumes(defaults) | _volumes(parameters)
    doubt = _OPERATOR_DOUBT if runtime == "airflow" and not node.is_generic else None
    return Step(
        name=node.name,
        id=node.id,
        filename=node.filename,
        dependencies=texts(resources, "dependencies"),
        own=read_given_size(own, "node"),
        pipeline_default=read_given_size(defaults.get(KEY), "pipeline"),
        ram_request=scaled(resources.get("memory"), GB),
        ram_limit=scaled(resources.get("memory_limit"), GB),
        gpus=scaled(resources.get("gpu")) or 0,
        volumes=tuple(volumes.items()),
        destination=Destination("cluster", _LOCAL_DOUBT if runtime == "local" else doubt, problem),
    )


def is_component_input(stored: object) -> bool:
    """Whether a value under our key belongs to a custom component's own input of that name."""
    return dig(stored, "widget") is not None


def parents_of(document: Json) -> dict[str, list[str]]:
    """Return, by node id, the ids of the nodes that link to it."""
    parents: dict[str, list[str]] = {}
    for node in (each for pipeline in document["pipelines"] for each in records(pipeline, "nodes")):
        for port in records(node, "inputs"):
            # A supernode's ports are named for the nodes inside: ID_inPort and ID_outPort.
            child = text(port, "id").rpartition("_inPort")[0] or text(node, "id")
            parents.setdefault(child, []).extend(
                text(link, "port_id_ref").rpartition("_outPort")[0] or text(link, "node_id_ref")
                for link in records(port, "links")
            )
    return parents


def stored_pairs(stored: object, key: str, value: str) -> dict[str, str]:
    """Read a list of variables or volumes: objects, or before format 8 texts like "key=value"."""
    pairs = [item.partition("=")[::2] for item in texts(stored)]
    pairs += [(text(item, key), text(item, value)) for item in records(stored)]
    return {left.strip(): right.strip() for left, right in pairs}


def _sizes_on_supernodes(document: Json) -> dict[str, str]:
    """Return, by the id of a supernode's inside, a message if it or one around it has a size."""
    supernodes = {
        text(data, "subflow_ref", "pipeline_id_ref"): (Node(data), text(pipeline, "id"))
        for pipeline in document["pipelines"]
        for data in records(pipeline, "nodes")
        if data.get("type") == "super_node"
    }
    messages = {}
    for inside in supernodes.keys() - {""}:
        around = inside
        for _ in range(MAX_DEPTH):  # a damaged file may nest in a circle
            if around not in supernodes:
                break
            supernode, around = supernodes[around]
            if read_given_size(supernode.parameters.get(KEY), "node"):
                messages[inside] = (
                    f"The shared memory size on the supernode {quote(supernode.name)} is not "
                    "applied, as Elyra passes nothing from a supernode to its nodes. Set it on "
                    "the nodes that need it, and remove it from the supernode."
                )
                break
    return messages


def _volumes(parameters: Json) -> dict[str, str]:
    return stored_pairs(parameters.get("mounted_volumes"), "path", "pvc_name")
