"""Through Elyra's own command line, a size gets its mount or is refused."""

import pytest

from tests.support.pipelines import KEY, limits, node, pipeline
from tests.support.workbench import LOSES_MOUNTS, OURS_FIRST, OURS_LAST

# Hosts that do not exist yet, made by changing the real one.
FUTURE_VERSION = "import elyra._version as v; v.__version__ = '9.0.0'"
RENAMED_METHOD = """
from elyra.pipeline.pipeline_definition import PipelineDefinition
del PipelineDefinition.get_pipeline_properties
"""
GOES_AROUND_US = """
from elyra.pipeline.processor import PipelineProcessorManager
PipelineProcessorManager.instance().get_processor_for_runtime("kfp").export = lambda *a: "out.yaml"
"""
NO_VALIDATION = "import elyra.cli.pipeline_app as app; app._validate_pipeline_definition = id"
OLD_KFP_KUBERNETES = """
import importlib.metadata as m
_version = m.version
m.version = lambda name: "1.2.0" if name == "kfp-kubernetes" else _version(name)
"""


@pytest.mark.parametrize(
    ("prelude", "env"),
    [(OURS_FIRST, {"ELYRA_PROCESSOR_RUNTIMES": "kfp"}), (OURS_LAST, {})],
    ids=["first-and-filtered", "last"],
)
def test_entry_points_in_either_order(workbench, prelude, env):
    document = pipeline(node("own", "512mb"), node("heir"), **{KEY: "2Gi"})
    result, exported = workbench.cli_export(document, prelude=prelude, env=env)
    assert exported, result.stdout
    assert limits(exported) == {"own": "512M", "heir": "2Gi"}
    assert "Error" not in result.stdout


SITES_OWN_PROCESSOR = """
import entrypoints
from elyra_shm.host.versions import current_host

class Sites(current_host().processor_module("kfp").KfpPipelineProcessor):
    def _collect_envs(self, *args, **kwargs):
        return super()._collect_envs(*args, **kwargs) | {"FROM_THE_SITE": "1"}

_all = entrypoints.get_group_all
_sites = [entrypoints.EntryPoint("kfp", "__main__", "Sites")]
entrypoints.get_group_all = lambda group: _all(group) + _sites * group.endswith("processors")
"""
EDITS_FORMATTED_CODE = """
import black
_format = black.format_str
black.format_str = lambda code, mode: _format(code, mode=mode).replace("python:3", "python:4") + "#"
"""


def test_a_sites_own_processor_stays_and_gets_the_mount(workbench):
    result, exported = workbench.cli_export(pipeline(node("a", 1)), prelude=SITES_OWN_PROCESSOR)
    assert exported, result.stdout
    assert limits(exported) == {"a": "954Mi"}
    assert "FROM_THE_SITE" in exported


def test_a_host_that_edits_its_formatted_code_takes_the_plain_path(workbench):
    result, exported = workbench.cli_export(pipeline(node("a", 1)), prelude=EDITS_FORMATTED_CODE)
    assert exported, result.stdout
    assert limits(exported) == {"a": "954Mi"}
    assert "example/python:4" in exported


@pytest.mark.parametrize("output", ["yaml", "py", "submit"])
def test_output_that_lacks_a_mount_is_refused(workbench, api, output):
    document = pipeline(node("train", "1Gi"))
    if output == "submit":
        result = workbench.cli("submit", document, "--runtime-config", "kfp", prelude=LOSES_MOUNTS)
    else:
        result, exported = workbench.cli_export(document, suffix=output, prelude=LOSES_MOUNTS)
        assert exported is None
    assert result.returncode == 1
    assert "memory of 'train'" in result.stdout
    assert api.uploads == []


@pytest.mark.parametrize(
    ("prelude", "reason"),
    [
        (FUTURE_VERSION, "9.0.0"),
        (f"{RENAMED_METHOD}\n{NO_VALIDATION}", "PipelineDefinition.get_pipeline_properties"),
        (OLD_KFP_KUBERNETES, "kfp-kubernetes>=1.3"),
    ],
    ids=["unknown-version", "unknown-code-unvalidated", "old-kfp-kubernetes"],
)
def test_a_size_that_cannot_be_applied_is_refused(workbench, prelude, reason, kfp_v1):
    if kfp_v1 and prelude == OLD_KFP_KUBERNETES:
        pytest.skip("KFP v1 has no use for kfp-kubernetes")
    result, exported = workbench.cli_export(pipeline(node("train", "1Gi")), prelude=prelude)
    assert result.returncode == 1
    assert exported is None
    assert any("train" in line and reason in line for line in result.stdout.splitlines())
    assert "Traceback" not in result.stdout


def test_a_processor_that_goes_around_our_check_is_reported(workbench):
    result, _ = workbench.cli_export(pipeline(node("a", 1)), prelude=GOES_AROUND_US)
    assert result.returncode == 1
    assert "elyra-shm's check" in result.stdout


def test_an_unknown_host_still_exports_what_has_no_size(workbench):
    result, exported = workbench.cli_export(pipeline(node("a")), prelude=FUTURE_VERSION)
    assert exported, result.stdout
    assert limits(exported) == {"a": None}
