"""Run as a program: for each folder that holds a changed copy of Elyra, export with that copy.

Elyra's dependencies take seconds to import, so that is done once, and each copy gets a fork.
"""

import json
import os
import sys
from pathlib import Path

import elyra.cli.pipeline_app
import elyra.pipeline.airflow.airflow_processor
import elyra.pipeline.kfp.kfp_processor  # noqa: F401
from click.testing import CliRunner


def export_with(folder, runtime, suffix):
    for name in [name for name in sys.modules if name.partition(".")[0] == "elyra"]:
        del sys.modules[name]
    sys.path.insert(0, str(folder))
    from elyra.cli import pipeline_app

    from elyra_shm.cli.main import main

    assert Path(pipeline_app.__file__).is_relative_to(folder)
    printed = {}
    for name in ("sized", "unsized"):
        arguments = ["export", f"{name}.pipeline", "--runtime-config", runtime, "--format", suffix]
        result = CliRunner().invoke(pipeline_app.pipeline, [*arguments, "--output", str(folder)])
        printed[name] = f"{result.output}{result.exception!r}"
    printed["doctor"] = CliRunner().invoke(main, ["doctor", "--runtime-config", runtime]).exit_code
    (folder / "printed.json").write_text(json.dumps(printed))


for folder, runtime, suffix in json.loads(sys.argv[1]):
    child = os.fork()
    if child == 0:
        try:
            export_with(Path(folder), runtime, suffix)
        except Exception:
            sys.excepthook(*sys.exc_info())
        os._exit(0)
    os.waitpid(child, 0)
