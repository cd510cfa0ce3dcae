"""What release 0.1.0 offered keeps working, and what it wrote reads the same. Only ever add here.

The pipelines in released/0.1.0 were written by `elyra-shm set` of that release.
"""

import inspect
import json
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import click
import pytest

import elyra_shm
from elyra_shm import InvalidSize, Size
from elyra_shm.cli.main import main
from elyra_shm.settings import load_settings
from tests.support import cli
from tests.support.parts import missing
from tests.support.pipelines import node, pipeline, save
from tests.support.workbench import wait_for

RELEASED = Path(__file__).parent / "released" / "0.1.0"

COMMANDS = [
    "show --strict --json a b",
    "set a 1Gi --node b --node c --output d",
    "set a 1Gi -o d",
    "measure a --node b --node c --verify --try 1gb --timeout 1.5 --write --plot d --json",
    "measure -- python a --flag",
    "local a --default-size 1Gi --gpus all --param b=1 --param c=2",
    "dsub --shm-size 1g --provider local",
    "doctor --runtime-config a --kubeflow-host --watch --json",
]
#: By step: bytes, quantity and source.
FILES = {
    "sized.pipeline": {
        "binary": [1610612736, "1536Mi", "node"],
        "decimal": [512000000, "512M", "node"],
        "bare": [2000000000, "2G", "node"],
        "bytes": [134217728, "128Mi", "node"],
        "unlimited": [None, "auto", "node"],
        "none": [None, None, "node"],
        "heir": [268435456, "256Mi", "pipeline"],
    },
    "kfp.yaml": {"outer": [2147483648, "2Gi", "node"], "inner": [None, "auto", "node"]},
    "argo.yaml": {"load": [1000000000, "1G", "node"], "train": [1000000000, "1G", "node"]},
}
SETTINGS = {"default_size": Size("1Gi"), "max_size": Size("16G"), "strict": True, "enabled": False}
STEP = "name bytes quantity source findings findings.code findings.severity findings.message"
MEASURED = "name outcome peak_bytes at_least private recommended_bytes verified output trials"


def keys(value, prefix=""):
    """Every path of keys in parsed JSON."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, prefix)}
    items = value.items() if isinstance(value, dict) else ()
    return {key for name, item in items for key in {prefix + name} | keys(item, f"{prefix}{name}.")}


def lacking(expected, value):
    return set(expected.split()) - keys(value)


def printed(*arguments):
    return json.loads(
        subprocess.run([*cli.COMMAND, *arguments, "--json"], capture_output=True).stdout
    )


@pytest.fixture
def linux():
    if sys.platform != "linux":
        missing("this command needs Linux")


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_and_flags(line):
    name, *arguments = line.split()
    command = main.get_command(click.Context(main), name)
    assert command.make_context(name, arguments).args == []


def test_python_names():
    assert {"InvalidSize", "Size", "run_local", "set_shared_memory"} <= set(elyra_shm.__all__)
    assert issubclass(InvalidSize, ValueError)
    inspect.signature(elyra_shm.set_shared_memory).bind(task=1, size=2)
    inspect.signature(elyra_shm.run_local).bind(pipeline=1, arguments=2, default_size=3, gpus=4)
    size = Size(value="1Gi")
    assert size == Size.parse(stored={"size": "1Gi"})
    assert size.bytes == 2**30
    assert size.quantity == "1Gi"
    assert not size.is_auto
    assert not size.is_off


def test_entry_points():
    points = metadata.distribution("elyra-shm").entry_points
    assert {"elyra-shm", "kfp", "airflow"} <= {point.name for point in points if point.load()}


@pytest.mark.parametrize("name", FILES)
def test_stored_sizes(name):
    steps = cli.steps(RELEASED / name)
    assert {n: [s["bytes"], s["quantity"], s["source"]] for n, s in steps.items()} == FILES[name]


def test_the_settings_file(site):
    shutil.copy(RELEASED / "jupyter_elyra_shm_config.json", site)
    assert {name: getattr(load_settings(), name) for name in SETTINGS} == SETTINGS


def test_the_settings_variables(monkeypatch):
    for name, value in {"DEFAULT": "1Gi", "MAX": "16", "STRICT": "1", "ENABLED": "no"}.items():
        monkeypatch.setenv(f"ELYRA_SHM_{name}", value)
    assert {name: getattr(load_settings(), name) for name in SETTINGS} == SETTINGS


def test_json_of_show(tmp_path):
    path = save(tmp_path / "a.pipeline", pipeline(node("a", "1Mi")))
    assert not lacking(STEP, printed("show", path)["steps"])


def test_json_of_measure(linux, tmp_path):
    (tmp_path / "job.py").write_text("")
    path = save(tmp_path / "a.pipeline", pipeline(node("a")))
    assert not lacking(MEASURED, printed("measure", path)["jobs"])
    assert not lacking(MEASURED, printed("measure", path, "--node", "a"))


def test_json_of_doctor(workbench):
    output = workbench.run([*cli.COMMAND, "doctor", "--json"]).stdout
    report = json.loads(output[output.index("{\n") :])
    assert not lacking("ok checks.name checks.status checks.detail", report)


def test_json_of_the_kubeflow_host(linux):
    report = printed("doctor", "--kubeflow-host")
    assert not lacking("ok limits users incomplete fix", report)
    limit = "name value after_reboot most_used advised high_enough survives_reboot"
    assert not lacking(limit, report["limits"])


def test_routes(linux, lab):
    (lab.root / "promise.py").write_text(
        "import tempfile, time\n"
        "with tempfile.TemporaryFile(dir='/dev/shm') as file:\n"
        "    file.write(bytes(50 << 20)); time.sleep(0.5)\n"
    )
    document = pipeline(node("a", "1Mi", filename="promise.py", memory=1, memory_limit=2))
    body = {"path": "promise.pipeline", "pipeline": document}
    checked = lab.request("POST", "elyra-shm/check", json=body).json()
    more = "id filename outcome note request.bytes request.text limit.bytes limit.text"
    assert not lacking(f"{STEP} {more}", checked["steps"])
    assert not lacking("quantity note findings", checked["default"])

    started = lab.request("POST", "elyra-shm/measurements", json=body | {"node": "id-a"})
    route = f"elyra-shm/measurements/{started.json()['id']}"
    wait_for(lambda: not lab.get(route)["running"])
    assert not lacking("running lines points output advice", lab.get(route))
    assert lab.request("DELETE", route).ok
