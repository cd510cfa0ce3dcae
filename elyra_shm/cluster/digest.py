"""A node's digest: hashes of all that decides what its step does.

A document gives the same digests before and after Elyra has passed its defaults to its nodes.
"""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

from elyra_shm.cluster.contents import hash_of
from elyra_shm.cluster.node_files import NodeFiles, Unreadable
from elyra_shm.formats.nodes import Node, defaults_of, nodes_of, parents_of
from elyra_shm.formats.shapes import Json, dig, records, scaled, text, texts
from elyra_shm.formats.variables import parameter_defaults, variables_of
from elyra_shm.runs.receipt import STEPS_BEFORE, Digest

# A part's hash only serves to name what changed.
_PART_DIGITS = 12
_THOUSANDTHS = 1000


def digests_of(
    document: Json,
    folder: Path,
    *,
    root: Path | None = None,
    parameters: Mapping[str, str] | None = None,
) -> dict[str, Digest]:
    """Return the digest of each node of a pipeline that lies in `folder`, by node id.

    `parameters` replace the document's values. A node whose file is outside `root` gets no hash.
    """
    nodes = {node.id: node for node in nodes_of(document)}
    parents = steps_before(document)
    defaults = defaults_of(document)
    values = parameter_defaults(document) | dict(parameters or {})
    files = NodeFiles(folder, root)
    try:
        order = list(TopologicalSorter(parents).static_order())
    except CycleError:
        return {key: Digest(None, problem="the pipeline has a circle of links") for key in nodes}
    digests: dict[str, Digest] = {}
    for key in order:
        before = [digests[parent] for parent in parents[key]]
        digests[key] = _digest(nodes[key], defaults, values, files, before)
    return {key: digests[key] for key in nodes}


def steps_before(document: Json) -> dict[str, list[str]]:
    """Return, for each node that runs something, the ids of those that it directly follows."""
    known = {node.id: node for node in nodes_of(document)}
    links = parents_of(document)
    return {key: sorted(known.keys() & links.get(key, ())) for key in known}


def volumes_of(node: Node, defaults: Json) -> dict[str, Json]:
    """Return a node's data volumes, the pipeline's included, by their mount paths."""
    return _merged(node, defaults, "mounted_volumes", "path")


def _digest(
    node: Node, defaults: Json, values: Mapping[str, str], files: NodeFiles, before: list[Digest]
) -> Digest:
    taken = {name: values[name] for name in _parameter_names(node) if name in values}
    # A small sample makes the later steps small too, so their runs are no default runs either.
    inherited = sorted(each.parameters for each in before if each.parameters)
    parameters = hash_of([taken, inherited]) if taken or inherited else ""
    try:
        parts = _parts(node, defaults, files)
    except Unreadable as error:
        return Digest(None, parameters, problem=str(error))
    jobs_before = sorted(each.job for each in before if each.job)
    if len(jobs_before) < len(before):
        return Digest(None, parameters, problem="a step before it cannot be compared")
    if before:
        parts[STEPS_BEFORE] = hash_of(jobs_before)
    short_parts = {name: part[:_PART_DIGITS] for name, part in parts.items()}
    return Digest(hash_of(parts), parameters, short_parts)


def _parts(node: Node, defaults: Json, files: NodeFiles) -> dict[str, str]:
    """Return a hash of each part of a node that is set, by the name that users are told."""
    if node.is_generic:
        parts = _file_parts(node, files)
        settings = _generic_settings(node, defaults)
    else:
        parts = {}
        settings = {"its component": node.data.get("op"), "its inputs": _inputs(node, files)}
    settings["its volumes"] = {
        path: [_word(each, "pvc_name"), _word(each, "sub_path"), bool(each.get("read_only"))]
        for path, each in volumes_of(node, defaults).items()
    }
    # Elyra drops these in a supernode, so a node that moves in or out is another job.
    dropped = ("its variables", "its secrets", "its volumes")
    settings["its supernode"] = node.in_supernode and any(map(settings.get, dropped))
    return parts | {name: hash_of(value) for name, value in settings.items() if value}


def _file_parts(node: Node, files: NodeFiles) -> dict[str, str]:
    name = PurePosixPath(node.filename).name
    own_hash = files.hash_of_file(node.filename)
    patterns = frozenset(filter(None, texts(node.parameters, "dependencies")))
    is_recursive = bool(node.parameters.get("include_subdirectories"))
    dependencies = files.hashes_of_dependencies(node.filename, patterns, is_recursive)
    return dependencies | {name: own_hash}


def _generic_settings(node: Node, defaults: Json) -> Json:
    stored = node.parameters
    secrets = _merged(node, defaults, "kubernetes_secrets", "env_var")
    variables = variables_of(node, defaults, {})
    cpus = {name: scaled(stored.get(name), _THOUSANDTHS) for name in ("cpu", "cpu_limit")}
    gpus = scaled(stored.get("gpu"))
    return {
        "the file that it runs": PurePosixPath(node.filename).name,
        "its image": text(stored, "runtime_image") or text(defaults, "runtime_image"),
        # A secret replaces the variable of its name.
        "its variables": {name: value for name, value in variables.items() if name not in secrets},
        "its secrets": {
            name: [_word(each, "name"), _word(each, "key")] for name, each in secrets.items()
        },
        "its output files": sorted(filter(None, texts(stored, "outputs"))),
        "its input files": sorted(filter(None, texts(stored, "inputs"))),
        "its CPUs": {name: count for name, count in cpus.items() if count},
        "its GPUs": [gpus, text(stored, "gpu_vendor")] if gpus else None,
    }


def _inputs(node: Node, files: NodeFiles) -> Json:
    """Return a custom component's inputs. One that is read from a file goes by that file's hash."""
    inputs = {}
    for name, stored in node.parameters.items():
        widget = dig(stored, "widget")
        value = dig(stored, "value")
        if widget == "file" and isinstance(value, str) and value:
            inputs[name] = [widget, files.hash_of_file(value)]
        elif widget is not None and value is not None:
            inputs[name] = [widget, value]
    return inputs


def _parameter_names(node: Node) -> list[str]:
    if node.is_generic:
        return list(texts(node.parameters, "pipeline_parameters"))
    inputs = node.parameters.values()
    return [text(each, "value") for each in inputs if dig(each, "widget") == "parameter"]


def _merged(node: Node, defaults: Json, field: str, key: str) -> dict[str, Json]:
    """Return the entries of a list field by their keys. The node's own replace the pipeline's."""
    entries = records(defaults, field) + records(node.parameters, field)
    return {_word(each, key): each for each in entries if _word(each, key)}


def _word(entry: Json, key: str) -> str:
    return text(entry, key).strip()  # as Elyra does
