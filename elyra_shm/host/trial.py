"""What `doctor` asks of Elyra: its runtimes, and an offline export of a tiny pipeline."""

import copy
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.formats.nodes import KEY
from elyra_shm.host.export import is_unchecked

# With no endpoint, a host that went around our stand-ins would fail before it reached a network.
_RUNTIME_CONFIG = SimpleNamespace(
    display_name="trial", metadata={"cos_endpoint": "", "cos_bucket": "trial"}
)


def active_runtimes() -> set[str]:
    """Load Elyra's processors as `elyra-pipeline` does, and return their names."""
    from elyra.pipeline.processor import PipelineProcessorManager

    return {each.name for each in PipelineProcessorManager.instance().get_all_processors()}


def runtime_of_config(runtime_config: str) -> str:
    """Return the runtime, such as "kfp", that a runtime configuration is for."""
    from elyra.metadata.manager import MetadataManager

    try:
        return str(MetadataManager(schemaspace="runtimes").get(runtime_config).schema_name)
    except Exception as error:  # Elyra has a class for each way to be missing or malformed
        raise UserError(
            f"The runtime configuration {quote(runtime_config)} cannot be read: "
            f"{printable(str(error))} `elyra-metadata list runtimes` shows those that exist."
        ) from None


def trial_export_problem(runtime: str, size: str) -> str | None:
    """Export one sized node with the runtime's processor. Say what went wrong, if anything."""
    from elyra.pipeline.processor import PipelineProcessorManager

    processor = copy.copy(PipelineProcessorManager.instance().get_processor_for_runtime(runtime))
    processor._get_metadata_configuration = _trial_metadata
    processor._verify_cos_connectivity = lambda *args, **kwargs: None
    processor._upload_dependencies_to_object_store = lambda *args, **kwargs: None
    suffix = "py" if runtime == "airflow" else "yaml"
    try:
        pipeline = _tiny_pipeline(runtime, size)
        with tempfile.TemporaryDirectory() as folder:
            processor.export(pipeline, suffix, str(Path(folder, f"trial.{suffix}")), True)
    except Exception as error:  # whatever this host raises is the finding
        return f"A trial export failed: {printable(str(error))}"
    if is_unchecked(pipeline):
        return "A trial export went around elyra-shm, and may lack its mount. Upgrade elyra-shm."
    return None


def _trial_metadata(schemaspace: str, name: str | None = None) -> object:
    """Stand in for Elyra's metadata: any name is the trial's runtime, and any list is empty."""
    return _RUNTIME_CONFIG if name else []


def _tiny_pipeline(runtime: str, size: str) -> Any:
    from elyra.pipeline.pipeline import Operation, Pipeline

    pipeline = Pipeline(id="trial", name="trial", runtime=runtime, runtime_config="trial")
    pipeline.operations["step"] = Operation.create_instance(
        id="step",
        type="execution_node",
        name="step",
        classifier="execute-python-node",
        component_props={"filename": "step.py", "runtime_image": "trial", KEY: {"size": size}},
    )
    return pipeline
