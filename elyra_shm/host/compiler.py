"""Compiling the Python that Elyra generates, with KFP's compiler."""

import importlib
import sys
import tempfile
import threading
import types
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from elyra_shm.host import speed
from elyra_shm.host.generated import PIPELINE_FUNCTION
from elyra_shm.host.versions import current_host

# KFP builds one pipeline at a time in a process. Nothing under this lock uses the network.
_kfp_builder = threading.Lock()


def compile_source(source: str, output: Path, engine: str, configuration: object) -> Any:
    """Compile the source to a file, and return KFP's pipeline.

    It runs in a private module, so that concurrent exports stay apart.
    """
    module = types.ModuleType(f"elyra_shm_pipeline_{uuid.uuid4().hex}")
    options = {"pipeline_conf": configuration} if current_host().uses_kfp_v1 else {}
    with tempfile.TemporaryDirectory() as folder, _kfp_builder:
        # KFP inspects the stack, which needs a real file and a module in sys.modules.
        path = Path(folder, f"{module.__name__}.py")
        path.write_text(source, encoding="utf-8")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        try:
            if not speed.run_in_pieces(source, path, vars(module)):
                exec(compile(source, path, "exec"), vars(module))
            pipeline = getattr(module, PIPELINE_FUNCTION)
            _compiler(engine).compile(pipeline, str(output), **options)
        except Exception as error:
            raise RuntimeError(
                f"Failed to compile pipeline with workflow_engine '{engine}' to '{output.name}'"
            ) from error
        finally:
            del sys.modules[module.__name__]
    return pipeline


def task_keys(pipeline: Any, names: Mapping[str, str]) -> dict[str, str]:
    """Return each operation's key in a compiled pipeline of KFP v2, by its id.

    `names` are those that Elyra gave the operations as it generated the code. They are unique.
    """
    if current_host().uses_kfp_v1:
        return {}
    tasks = pipeline.pipeline_spec.root.dag.tasks
    unmatched = {name: node_id for node_id, name in names.items()}
    keys = {}
    # One name may be empty, as of the label "学習". KFP then names that task for its key, which
    # may be another task's name too. So the tasks that are named for their keys come last.
    for key in sorted(tasks, key=lambda key: tasks[key].task_info.name == key):
        name = tasks[key].task_info.name
        if node_id := unmatched.pop(name if name in unmatched else "", None):
            keys[node_id] = key
    return keys


def _compiler(engine: str) -> Any:
    if engine == "tekton" and current_host().uses_kfp_v1:
        return importlib.import_module("kfp_tekton.compiler").TektonCompiler()
    return importlib.import_module("kfp.compiler").Compiler()
