"""What each release offered keeps working, and what they wrote reads the same. Only add here.

The pipelines in released/0.1.0 were written by `elyra-shm set` of that release. The report in
released/0.2.0 was stored under REPORT_KEY by its watcher, in a step that it exported, and the one
in released/0.3.0 under REPORT_KEY_3, in a pod of Kubeflow Pipelines 2.17.0.
"""

import inspect
import json
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import click
import pytest

import elyra_shm
from elyra_shm import FindingWarning, InvalidSize, Size
from elyra_shm.cli.main import main
from elyra_shm.settings import load_settings
from examples.sandbox import add_kfp_runtime
from tests.support import cli, submitted
from tests.support.kfp_captured import replay
from tests.support.parts import missing
from tests.support.pipelines import node, pipeline, save, volume
from tests.support.reports import BUCKET, client

RELEASED = Path(__file__).parent / "released"
REPORT_KEY = (
    "team/elyra-shm/test/id-train/8201626700383_2a2b0cee-42aa-4bc0-9965-acc22704e226_vm.json"
)
REPORT_KEY_3 = (
    "elyra-shm/endings/endings-n4/8201135507104_2dc94f66-cc37-463c-971d-87114fe48dc8"
    "_endings-5tbgx-metadata-2-5-system-container-impl-4075598135.json"
)

COMMANDS = [
    "show --strict --json a b",
    "set a 1Gi --node b --node c --output d",
    "set a 1Gi -o d",
    "measure a --node b --node c --verify --try 1gb --timeout 1.5 --write --plot d --json",
    "measure -- python a --flag",
    "local a --default-size 1Gi --gpus all --param b=1 --param c=2",
    "dsub --shm-size 1g",
    "doctor --runtime-config a --kubeflow-host --watch --json",
    # Since 0.2.0.
    "show a b --fail-on hint --runtime airflow",
    "measure a --param b=1 --param c=2 --for 1.5 --no-pause --write --ram",
    "usage a --runtime-config b --node c --node d --write --ram --plot e --json",
    "explain a --json",
    "explain",
    # Since 0.3.0. Its `measure --fit` has gone: see docs/upgrading.md.
    "usage a b --runs --fit --ram --fail-on shortage",
    "explain a.pipeline --runtime-config b --run c --node d --node e --json",
    # Since 0.4.0.
    "set a --node b --ram-request 2 --ram-limit 4",
    "set a auto --likely",
    "run a --runtime-config b --param c=1 --fix --max-ram 8 --timeout 60 --json",
    "run a --attach --run b",
    "run a --resume --run b --from c --dry-run",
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
MEASURED += " ram_peak_bytes doubts recommended_ram_bytes"
#: The run in released/0.2.0/report.json, as `usage` gives it.
RUN = {
    "run": "2a2b0cee-42aa-4bc0-9965-acc22704e226",
    "started": "2026-12-27T12:08:19Z",
    "outcome": "ok",
    "size_bytes": 1073741824,
    "peak_bytes": 94371840,
    "ram_peak_bytes": 318046208,
}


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


@pytest.fixture
def reported(s3):
    """The pipeline whose step stored the report of 0.2.0."""
    client(s3).fput_object(BUCKET, REPORT_KEY, str(RELEASED / "0.2.0" / "report.json"))
    return pipeline(node("train", "1Gi", memory=1, memory_limit=2), cos_object_prefix="team")


def assert_has_the_reported_run(step):
    assert (step["name"], step["id"]) == ("train", "id-train")
    assert [{key: run[key] for key in RUN} for run in step["runs"]] == [RUN]
    assert isinstance(step["recommended_bytes"], int)
    assert isinstance(step["recommended_ram_bytes"], int | None)


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_and_flags(line):
    name, *arguments = line.split()
    command = main.get_command(click.Context(main), name)
    assert command.make_context(name, arguments).args == []
    # `dsub` takes any flag, to hand it on, so parsing alone proves nothing there.
    flags = set(re.findall(r"(?<= )--?[a-z][-a-z]*", line.partition(" -- ")[0]))
    assert flags <= {flag for parameter in command.params for flag in parameter.opts}


def test_dsub_takes_its_size_from_the_flag_or_the_variable(monkeypatch):
    assert "'lots'" in cli.refusal("dsub", "--shm-size", "lots", "--provider", "local")
    monkeypatch.setenv("DSUB_BATCH_SHM_SIZE", "heaps")
    assert "'heaps'" in cli.refusal("dsub", "--provider", "local")


def test_python_names():
    assert {"InvalidSize", "Size", "run_local", "set_shared_memory"} <= set(elyra_shm.__all__)
    assert "FindingWarning" in elyra_shm.__all__
    assert issubclass(FindingWarning, UserWarning)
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
    steps = cli.steps(RELEASED / "0.1.0" / name)
    assert {n: [s["bytes"], s["quantity"], s["source"]] for n, s in steps.items()} == FILES[name]


def test_the_settings_file(site):
    shutil.copy(RELEASED / "0.1.0" / "jupyter_elyra_shm_config.json", site)
    assert {name: getattr(load_settings(), name) for name in SETTINGS} == SETTINGS


def test_the_settings_variables(monkeypatch):
    for name, value in {"DEFAULT": "1Gi", "MAX": "16", "STRICT": "1", "ENABLED": "no"}.items():
        monkeypatch.setenv(f"ELYRA_SHM_{name}", value)
    assert {name: getattr(load_settings(), name) for name in SETTINGS} == SETTINGS


def test_the_watch_setting(site, monkeypatch):
    shutil.copy(RELEASED / "0.2.0" / "jupyter_elyra_shm_config.json", site)
    assert load_settings().watch == "all"
    monkeypatch.setenv("ELYRA_SHM_WATCH", "off")
    assert load_settings().watch == "off"


def test_the_settings_of_0_3(site):
    shutil.copy(RELEASED / "0.3.0" / "jupyter_elyra_shm_config.json", site)
    assert (load_settings().watch, load_settings().stop_hung_after) == ("sized", 600)


def test_finding_codes(tmp_path, monkeypatch):
    monkeypatch.setenv("ELYRA_SHM_MAX", "200G")
    (tmp_path / "job.py").write_text("")
    nodes = [
        (node("invalid-size", "lots"), "error"),
        (node("above-site-max", "201G"), "error"),
        (node("mount-conflict", "1G", mounted_volumes=volume()), "warning"),
        (node("above-memory-limit", "5G", memory_limit=4), "warning"),
        (node("above-memory-request", "3G", memory=2), "warning"),
        (node("below-runtime-default", "1M"), "warning"),
        (node("unit-missing", 128), "warning"),
        (node("near-memory-limit", "3.9G", memory_limit=4), "hint"),
        (node("likely-needs-shm", gpu=2), "hint"),
        (node("code-not-read", filename="gone.py"), "hint"),
    ]
    path = save(tmp_path / "a.pipeline", pipeline(*(each for each, _ in nodes)))
    expected = {(n["app_data"]["label"], n["app_data"]["label"], severity) for n, severity in nodes}
    assert expected <= set(cli.findings(path))

    monkeypatch.delenv("ELYRA_SHM_MAX")
    save(path, pipeline(node("a", "auto"), runtime_type="LOCAL"))
    assert ("a", "not-applied", "hint") in cli.findings(path)


def test_json_of_show_for_a_folder(tmp_path):
    save(tmp_path / "a.pipeline", pipeline(node("a", "1Mi")))
    (tmp_path / "b.pipeline").write_text("{")
    good, bad = printed("show", tmp_path)["files"]
    assert (good["path"], good["error"]) == (str(tmp_path / "a.pipeline"), None)
    assert not lacking(STEP, good["steps"])
    assert bad["steps"] == []
    assert isinstance(bad["error"], str)


def test_json_of_explain(tmp_path):
    line = "RuntimeError: Insufficient space in /dev/shm: 160 MiB required, 64 MiB free."
    (path := tmp_path / "step.log").write_text(f"starting\n{line}\n")
    report = printed("explain", path)
    assert (report["cause"], report["certain"]) == ("out-of-shm", True)
    assert isinstance(report["needed_bytes"], int)
    assert [(each["line"], each["text"]) for each in report["evidence"]] == [(2, line)]


def test_json_of_usage_for_a_report_of_0_2(home, reported):
    [step] = submitted.printed("usage", save(home / "test.pipeline", reported))["steps"]
    assert_has_the_reported_run(step)


def test_json_of_usage_and_explain_for_a_run_of_0_3(home, s3, api):
    client(s3).fput_object(BUCKET, REPORT_KEY_3, str(RELEASED / "0.3.0" / "report.json"))
    small = node("too small", "80Mi", filename="small.py") | {"id": "endings-n4"}
    [step] = submitted.printed("usage", save(home / "endings.pipeline", pipeline(small)))["steps"]
    assert (step["state"], step["certain"]) == ("out-of-shm", True)
    assert not lacking("recommended_bytes ram_request_bytes ram_limit_bytes", step)
    assert step["runs"] == [
        {
            "run": "2dc94f66-cc37-463c-971d-87114fe48dc8",
            "started": "2027-01-02T04:34:52Z",
            "outcome": "out-of-shm",
            "size_bytes": 83886080,
            "peak_bytes": 83886080,
            "ram_peak_bytes": 610430976,
            "hung": False,
            "measured": True,
            "no_cap": False,
            "is_current": None,
        }
    ]

    replayed = replay("kfp-endings", api, s3, home / "files")
    add_kfp_runtime(home, "dev", s3, **replayed.runtime)
    explained = submitted.printed("explain", replayed.path)
    assert (explained["run"], explained["state"]) == (replayed.run.id, "FAILED")
    keys_of_a_step = "name id state cause certain needed_bytes evidence.line evidence.text"
    assert not lacking(keys_of_a_step, explained["steps"])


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
