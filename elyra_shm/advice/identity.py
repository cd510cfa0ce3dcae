"""What makes a node the same job as in an earlier run: its code, image and variables."""

import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path

from elyra_shm.formats.nodes import Node, defaults_of, primary_app_data, stored_pairs
from elyra_shm.formats.shapes import Json, dig, records, text, texts

# Config files count, as a batch size is often in one.
_CODE = (".py", ".ipynb", ".r", ".sh", ".yaml", ".yml", ".json", ".toml", ".ini", ".cfg")
_MOST_ENTRIES = 20_000
_MOST_BYTES = 64 * 2**20


def parameter_values(parameters: list[Json]) -> dict[str, str]:
    """Return each pipeline parameter's value as a step gets it; empty if it has none."""
    found = {}
    for each in parameters:
        values = (dig(each, "value"), dig(each, "default_value", "value"))
        value = next((value for value in values if value not in (None, "")), "")
        found[text(each, "name")] = value if isinstance(value, str) else json.dumps(value)
    return found


def parameter_defaults(document: Json) -> dict[str, str]:
    return parameter_values(
        records(primary_app_data(document), "properties", "pipeline_parameters")
    )


def variables_of(node: Node, defaults: Json, parameters: Mapping[str, str]) -> dict[str, str]:
    """Return a node's variables. As in Elyra's bootstrapper, a parameter never replaces one."""
    layers = [
        {name: parameters.get(name, "") for name in texts(node.parameters, "pipeline_parameters")}
    ]
    layers += [
        stored_pairs(p.get("env_vars"), "env_var", "value") for p in (defaults, node.parameters)
    ]
    return {name: value for layer in layers for name, value in layer.items() if name and value}


def digest_in(document: Json, node: Node, folder: Path, root: Path | None = None) -> str | None:
    """Return the digest of a node of a pipeline in `folder`. Nothing outside `root` is read."""
    return digest_of(node, defaults_of(document), parameter_defaults(document), folder, root)


def digest_of(
    node: Node,
    defaults: Json,
    parameters: Mapping[str, str],
    folder: Path,
    root: Path | None = None,
) -> str | None:
    """Return a hash of all that a node runs, or None if that cannot be read."""
    file = folder / node.filename
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        paths = sorted({file, *_code_dependencies(node, file.parent)})
        if all(path.resolve().is_relative_to(root.resolve()) for path in paths if root):
            code = [(str(path.relative_to(file.parent)), _hash_of(path)) for path in paths]
            image = text(node.parameters, "runtime_image") or text(defaults, "runtime_image")
            job = [file.name, code, image, variables_of(node, defaults, parameters)]
            return hashlib.sha256(json.dumps(job, sort_keys=True).encode()).hexdigest()
    return None


def _code_dependencies(node: Node, folder: Path) -> list[Path]:
    """Return the code among the files that Elyra packs for a node."""
    patterns = [each for each in texts(node.parameters, "dependencies") if each]
    is_recursive = node.parameters.get("include_subdirectories")
    found, entries = [], 0
    for parent, folders, names in os.walk(folder, followlinks=True) if patterns else ():
        if (entries := entries + len(folders) + len(names)) > _MOST_ENTRIES:
            raise ValueError("too many files")
        here = Path(parent).relative_to(folder)
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".")
            and (is_recursive or any(each.startswith(f"{here / name}/") for each in patterns))
        ]
        for path in (here / name for name in names if name.lower().endswith(_CODE)):
            if any(fnmatch(str(path), each) or fnmatch(path.name, each) for each in patterns):
                found.append(folder / path)
    return found


def _hash_of(path: Path) -> str:
    status = path.stat()
    if not path.is_file() or status.st_size > _MOST_BYTES:
        raise ValueError("not a file of code")
    return _read_hash(path, status.st_mtime_ns, status.st_size)


@functools.lru_cache(1024)  # the editor asks on every key
def _read_hash(path: Path, *_version: int) -> str:
    content = path.read_bytes()
    if path.suffix.lower() == ".ipynb":  # running a notebook here changes its outputs, and no code
        cells = (c for c in records(json.loads(content), "cells") if c.get("cell_type") == "code")
        sources = [text(cell, "source") or "".join(texts(cell, "source")) for cell in cells]
        content = json.dumps(sources).encode()
    return hashlib.sha256(content).hexdigest()
