"""What makes a run one of "before the last change"."""

import json

import pytest

from tests.support.jobs import notebook
from tests.support.pipelines import node, pipeline
from tests.support.reports import digest

FILES = {"job.py": "1", "other.py": "1", "lib/util.py": "1", "lib/deep/x.py": "1", "rows.csv": "1"}


def digest_with(folder, files=(), epochs=3, defaults=(), size="1Gi", **parameters):
    for name, content in (FILES | dict(files)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    usual = {"dependencies": ["lib/*.py", "rows.csv"], "pipeline_parameters": ["epochs"]}
    document = pipeline(node("a", size, **usual | parameters), **dict(defaults))
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": "epochs", "default_value": {"value": epochs}}
    ]
    return digest(document, folder)


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        ({"files": {"job.py": "22"}}, True),
        ({"files": {"lib/util.py": "22"}}, True),
        ({"include_subdirectories": True}, True),
        ({"filename": "other.py"}, True),
        ({"runtime_image": "other:1"}, True),
        ({"env_vars": [{"env_var": "BATCH", "value": "9"}]}, True),
        ({"defaults": {"env_vars": [{"env_var": "BATCH", "value": "9"}]}}, True),
        ({"epochs": 4}, True),
        ({"files": {"other.py": "22", "rows.csv": "22", "lib/deep/x.py": "22"}}, False),
        ({"size": "auto", "memory": 9}, False),
        ({"env_vars": [{"env_var": "UNSET", "value": ""}]}, False),
    ],
)
def test_what_counts_as_a_change(tmp_path, change, counts):
    before, after = digest_with(tmp_path / "a"), digest_with(tmp_path / "b", **change)
    assert after
    assert (before != after) == counts


def test_a_notebook_goes_by_its_code(tmp_path):
    ran = json.loads(notebook("fit()"))
    ran["cells"][0]["outputs"] = [{"output_type": "stream", "text": "done"}]
    texts = [notebook("fit()"), json.dumps(ran), notebook("fit(9)"), "cut sho"]
    first, same, other, unread = (
        digest_with(tmp_path, {"a.ipynb": text}, filename="a.ipynb") for text in texts
    )
    assert first == same != other
    assert unread is None
