"""Each name that we replace is renamed in a copy of Elyra, as any release could do."""

import importlib.util
import json
import re
import shutil
from pathlib import Path

import pytest

from elyra_shm.host.hook import PATCHES
from tests.support.airflow import add_airflow
from tests.support.pipelines import limits, node, pipeline, save
from tests.support.workbench import Workbench

ELYRA = Path(importlib.util.find_spec("elyra").origin).parent
CASES = {patch.name: (group, patch) for group, patches in PATCHES.items() for patch in patches}
# These names are too common to rename, so a parameter that we expect of each is renamed instead.
PARAMETERS = {
    "PipelineDefinition.__init__": "pipeline_path",
    "PipelineParser.parse": "pipeline_json",
}


def renamed_copy(folder, name):
    shutil.copytree(ELYRA, folder / "elyra", ignore=shutil.ignore_patterns("tests"))
    owner, _, old = name.rpartition(".")
    # A class's attribute where it is defined and used; a module's function everywhere.
    pattern = rf"(?<=\.){old}\b|(?<=    def ){old}\b|(?<=    async def ){old}\b"
    for path in [*folder.rglob("*.py"), *folder.rglob("*.jinja2")]:
        text = path.read_text()
        if name in PARAMETERS:
            defines_it = f"class {owner}(" in text
            changed = text.replace(PARAMETERS[name], "renamed") if defines_it else text
        elif old.startswith("applies_to_"):  # Elyra puts these two names together as it runs
            changed = text.replace("applies_to_", "is_for_")
        elif owner:
            changed = re.sub(pattern, f"{old}_2", text)
        else:
            changed = re.sub(rf"(?<!\.)\b{old}\b", f"{old}_2", text)
            changed = changed.replace(
                f"autopep8 import {old}_2", f"autopep8 import {old} as {old}_2"
            )
        if changed != text and "metadata" not in path.parts:  # that has jsonschema's `validate`
            path.write_text(changed)


@pytest.fixture(scope="module")
def copies(tmp_path_factory, s3, running_api):
    """By name, the folder that holds that copy of Elyra and what it exported."""
    folder = tmp_path_factory.mktemp("renamed")
    workbench = Workbench(folder, s3, running_api.url)
    add_airflow(workbench, s3)
    save(workbench.root / "sized.pipeline", pipeline(node("train", 2), runtime_type=None))
    save(workbench.root / "unsized.pipeline", pipeline(node("train"), runtime_type=None))
    runs = []
    for name, (group, _) in CASES.items():
        renamed_copy(folder / name, name)
        runtime_and_suffix = ("airflow", "py") if group == "airflow" else ("kfp", "yaml")
        runs.append([str(folder / name), *runtime_and_suffix])
    driver = Path(__file__).with_name("renamed_host.py")
    print(workbench.run([workbench.python, driver, json.dumps(runs)]).stdout)
    return folder


@pytest.mark.parametrize("name", CASES)
def test_a_size_is_mounted_or_refused(copies, name):
    printed = json.loads((copies / name / "printed.json").read_text())
    assert list((copies / name).glob("unsized.*")), printed["unsized"]
    sized = list((copies / name).glob("sized.*"))
    _, patch = CASES[name]
    if patch.optional:
        found = [limits(path.read_text()) for path in sized]
        assert found == [{"train": "1908Mi"}], printed["sized"]
        assert patch.warning in printed["sized"]
        assert printed["doctor"] == 0
    else:
        assert sized == []
        # Two classes may share the name, and the refusal names the first.
        attribute = name.rpartition(".")[2].removesuffix("custom")
        assert re.search(rf"train.*has no \w+\.{attribute}", printed["sized"]), printed["sized"]
        assert printed["doctor"] == 1
