"""Compiling Elyra's generated Python, with exports that run at the same time kept apart."""

import importlib
import sys
import tempfile
import threading
import types
import uuid
from pathlib import Path

from elyra_shm.host import speed
from elyra_shm.host.generated import PIPELINE_FUNCTION
from elyra_shm.host.versions import current_host

# KFP builds one pipeline at a time in a process. Nothing under this lock uses the network.
_kfp_builder = threading.Lock()


def compile_source(source: str, output: Path, engine: str, configuration: object) -> None:
    """Compile the source in a private module. Elyra imports every pipeline under one name."""
    module = types.ModuleType(f"elyra_shm_pipeline_{uuid.uuid4().hex}")
    with tempfile.TemporaryDirectory() as folder, _kfp_builder:
        # KFP inspects the stack, which needs a real file and a module in sys.modules.
        path = Path(folder, f"{module.__name__}.py")
        path.write_text(source, encoding="utf-8")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        try:
            if not speed.run_in_pieces(source, path, vars(module)):
                exec(compile(source, path, "exec"), vars(module))
            _compile(getattr(module, PIPELINE_FUNCTION), output, engine, configuration)
        except Exception as error:
            raise RuntimeError(
                f"Failed to compile pipeline with workflow_engine '{engine}' to '{output.name}'"
            ) from error
        finally:
            del sys.modules[module.__name__]


def _compile(function: object, output: Path, engine: str, configuration: object) -> None:
    uses_kfp_v1 = current_host().uses_kfp_v1
    if engine == "tekton" and uses_kfp_v1:
        compiler = importlib.import_module("kfp_tekton.compiler").TektonCompiler()
    else:
        compiler = importlib.import_module("kfp.compiler").Compiler()
    options = {"pipeline_conf": configuration} if uses_kfp_v1 else {}
    compiler.compile(function, str(output), **options)
