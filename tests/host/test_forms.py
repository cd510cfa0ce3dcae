import json
from pathlib import Path

import pytest

from tests.support.pipelines import KEY

FIELD = json.loads((Path(__file__).parents[2] / "schemas" / "property.json").read_text())


def before_our_field(form, section):
    fields = form["properties"][section]["properties"]
    assert fields[KEY] == FIELD
    assert "Shared Memory Size" not in json.dumps(form)
    return list(fields)[list(fields).index(KEY) - 1]


@pytest.mark.parametrize("component", ["notebook", "python-script", "r-script"])
def test_directly_after_ram_on_generic_nodes(lab, component, kfp_v1):
    form = lab.get(f"elyra/pipeline/components/KUBEFLOW_PIPELINES/{component}/properties")
    assert before_our_field(form, "component_parameters") == (
        "memory" if kfp_v1 else "memory_limit"
    )


def test_on_custom_nodes(lab):
    form = lab.get(f"elyra/pipeline/components/KUBEFLOW_PIPELINES/{lab.custom_op()}/properties")
    assert before_our_field(form, "component_parameters") == "additional_properties_header"


@pytest.mark.parametrize("runtime_type", ["KUBEFLOW_PIPELINES", "local"])
def test_in_the_pipeline_defaults(lab, runtime_type):
    form = lab.get(f"elyra/pipeline/{runtime_type}/properties")
    assert before_our_field(form, "pipeline_defaults") == "node_defaults_header"
