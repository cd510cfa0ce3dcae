"""`explain` and `usage` on runs: those that real backends answered for, and the stand-in's."""

import json
import uuid

import jsonschema
import pytest

from elyra_shm.installed import schema
from examples.sandbox import add_kfp_runtime
from tests.support.cli import ok, quantities, refusal, run_apart
from tests.support.kfp_captured import NAMES, replay
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import MIB, store_own_report
from tests.support.submitted import bucket_of, by_name, printed, states, submit

FAILED = "main: Error (exit code 1)"
FULL = (
    "RuntimeError: unable to allocate shared memory(shm) for file </torch_1_2_3>: "
    "No space left on device (28)\n"
)
ALIVE = {"exit_status": None, "outcome": "running", "next_seconds": 99}

# By step: its state, and a word of its cause.
ENDINGS = {
    "prepare": ("ok", ""),
    "train": ("ok", ""),
    "auto": ("ok", ""),
    "unsized loader": ("out-of-shm", "torch_"),
    "too small": ("out-of-shm", "torch_"),
    "greedy": ("out-of-ram", "OOMKilled"),
    "typo": ("failed", "line 2"),
    "after typo": ("not-started", ""),
    "R&D notebook": ("failed", "KeyError"),
}
WAITING = {
    "huge": "memory",
    "no image": "ErrImagePull",
    "no claim": "datasets",
    "no secret": "hub",
    "gpu": "nvidia.com/gpu",
}
FIT_FAILED = {"fit": ("failed", "NameError"), "report": ("not-started", "")}
RIGHT = {
    "kfp-endings": ENDINGS,
    "odh-endings": ENDINGS,
    "kfp-multi-user": {"prepare": ("ok", "")} | FIT_FAILED,
    "kfp-cached": {"prepare": ("cached", "")} | FIT_FAILED,
    "kfp-waiting": {name: ("pending", word) for name, word in WAITING.items()},
    "kfp-stopped": dict.fromkeys(WAITING, ("stopped", "")),
    "kfp-twins": {"Fill shared memory": ("out-of-shm", "dd:"), "Fill shared memory_1": ("ok", "")},
    "kfp-evicted": {"dec": ("out-of-shm", "EmptyDir"), "bin": ("ok", "")},
    "kfp-partial": {"fit": ("ok", ""), "report": ("ok", "")},
}


@pytest.mark.parametrize("name", NAMES)
def test_explain_and_usage_agree_on_what_real_backends_answered(name, home, api, s3):
    replayed = replay(name, api, s3, home / "files")
    add_kfp_runtime(home, "dev", s3, **replayed.runtime)
    right = {step: state for step, (state, _) in RIGHT[name].items()}
    not_passed = {step: state for step, state in right.items() if state != "ok"}

    used = printed("usage", replayed.path)
    jsonschema.validate(used, schema("usage"))
    assert {step["name"]: step["state"] for step in used["steps"] if step["state"]} == right
    assert {step["whose"] for step in used["steps"] if step["state"]} == {"unmarked"}
    assert states("explain", replayed.path) == not_passed
    as_kfp_names_them = {step.replace("&", "-"): state for step, state in not_passed.items()}
    assert states("explain", "--run", replayed.run.id) == as_kfp_names_them
    for step in printed("explain", replayed.path)["steps"]:
        quoted = "\n".join(line["text"] for line in step["evidence"])
        assert RIGHT[name][step["name"]][1] in quoted
        assert "exit status 1" not in quoted
    has_shortage = any(state.startswith("out-of") for state in right.values())
    assert ("Advice" in ok("explain", replayed.path)) == has_shortage
    assert run_apart("usage", replayed.path, "--fail-on", "shortage").exit_code == has_shortage


@pytest.fixture
def path(home):
    nodes = [node("train"), node("sized", "1Gi", memory_limit=2), node("last", after=["sized"])]
    return save(home / f"Train-{uuid.uuid4().hex[:6]}.pipeline", pipeline(*nodes))


@pytest.fixture
def started(path, api, s3):
    return submit(api, bucket_of(s3), path)


def test_an_unsized_step_is_named_with_its_cause_and_cured(path, started, api):
    started.set("train", "Failed", FAILED, f"password=hunter2\n{FULL}")
    started.finish()
    output = ok("explain", path)
    assert f"{path} auto --node train" in output
    assert "hunter2" not in output
    assert started.id in output.splitlines()[1]
    assert sum("sized" in line and "last" in line for line in output.splitlines()) == 1
    assert len(api.requests) <= 5

    shown = printed("explain", path, "--node", "train", "--run", started.id)
    assert (shown["run"], shown["state"]) == (started.id, "FAILED")
    [step] = shown["steps"]
    assert (step["id"], step["cause"], step["certain"]) == ("id-train", "out-of-shm", True)
    ok("usage", path, "--write")
    assert quantities(path)["train"] == "auto"
    assert "--node" not in ok("explain", path)


def test_an_unwatched_step_that_was_killed_gets_twice_its_limit(path, started):
    started.set("sized", "Failed", "main: OOMKilled (exit code 1)")
    assert "--node sized --ram-limit 4" in ok("explain", path)


def test_an_eviction_is_not_cured_by_the_limit(path, started):
    started.set("sized", "Failed", "The node was low on resource: memory.", None)
    output = ok("explain", path, "--node", "sized")
    assert "RAM request" in output
    assert "--ram-limit" not in output


def test_both_commands_call_a_hung_step_hung(path, started, s3):
    started.set("train", "Running")
    stuck = {"refused_bytes": 9 * MIB, "stood_still": True, "attempt": started.pod("train")}
    store_own_report(s3, path, "id-train", run=started.id, **ALIVE | stuck)
    assert states("explain", path)["train"] == states("usage", path)["train"] == "hung"


def test_during_a_retry_both_say_running(path, started, s3):
    started.set("sized", "Failed", FAILED, "KeyError: 'x'")
    store_own_report(s3, path, "id-sized", run=started.id, exit_status=1)
    started.finish()
    started.reopen()
    started.set("sized", "Running")
    assert states("explain", path)["sized"] == states("usage", path)["sized"] == "running"


def test_a_stopped_run_gets_no_advice(path, started, s3):
    started.set("sized", "Running")
    tight = {"peak_bytes": 1024 * MIB, "ram_bytes": 2 * 10**9, "ram_limit_bytes": 2 * 10**9}
    store_own_report(s3, path, "id-sized", run=started.id, exit_status=None, **tight)
    started.terminate()
    before = path.read_text()
    ok("usage", path, "--write", "--ram")
    assert path.read_text() == before
    assert states("usage", path)["sized"] == "stopped"


def test_a_waiting_step_shows_a_reason_that_we_do_not_know(path, started):
    started.set("train", "Pending", "Gated: held by kueue.x-k8s.io/admission")
    assert "kueue.x-k8s.io/admission" in ok("explain", path)


def test_a_run_that_argo_refused_says_so_once(path, started):
    started.refuse("workflow is longer than maximum allowed size. compressed size 1100000")
    output = ok("explain", path)
    assert output.count("1100000") == 1
    assert "sized" not in output


@pytest.mark.parametrize("is_offloaded", [False, True])
def test_a_report_is_shown_whatever_the_backend_has_become(path, started, api, s3, is_offloaded):
    started.set("sized", "Succeeded")
    if is_offloaded:
        started.status = {"offloadNodeStatusVersion": "x", "nodes": None}
        store_own_report(s3, path, "id-sized", run=started.id)
    else:
        api.has_ml_metadata = False
        api.faults = {"v1beta1": 404}
        store_own_report(s3, path, "id-sized", run="argos-own-id", attempt=started.pod("sized"))
    steps = by_name("usage", path)
    assert steps["sized"]["state"] == "ok"
    assert [(each["run"], each["measured"]) for each in steps["sized"]["runs"]] == [
        (started.id, True)
    ]
    assert steps["train"]["state"] == ("unknown" if is_offloaded else "pending")


def test_a_log_that_cannot_be_had_is_said_to_be_missing_with_the_link(path, started):
    started.set("train", "Failed", FAILED, None)
    output = ok("explain", path, "--node", "train")
    assert output.count(f"/runs/details/{started.id}") == 2
    assert "auto" not in output


def test_a_backend_that_refuses_costs_only_its_own_facts(path, started, api, s3):
    store_own_report(s3, path, "id-sized", run=started.id)
    api.faults = {"apis": 401}
    assert states("usage", path) == {"train": None, "sized": "ok", "last": None}
    assert "login" in run_apart("usage", path).stderr
    assert "login" in refusal("explain", path)


def test_where_no_run_is_found_it_says_where_it_looked(path):
    output = refusal("explain", path)
    assert f"'{path.stem.lower()}'" in output
    assert f"pipelines/elyra-shm/{path.stem}/" in output
    assert "'gone'" in refusal("explain", path, "--run", "gone")


@pytest.mark.parametrize(
    ("error", "beside", "named"),
    [
        ("ModuleNotFoundError: No module named 'tools'", "tools.py", "tools.py"),
        ("ModuleNotFoundError: No module named 'tools'", "tools/__init__.py", "tools/"),
        (
            "FileNotFoundError: [Errno 2] No such file or directory: './a/b.csv'",
            "a/b.csv",
            "a/b.csv",
        ),
        ("FileNotFoundError: [Errno 2] No such file or directory: '/etc/passwd'", "b.csv", None),
        ("ModuleNotFoundError: No module named 'pandas'", "tools.py", None),
    ],
)
def test_a_missed_file_that_lies_beside_the_node_is_named(path, started, error, beside, named):
    (path.parent / beside).parent.mkdir(exist_ok=True)
    (path.parent / beside).write_text("")
    started.set("train", "Failed", FAILED, error)
    lines = [line for line in ok("explain", path).splitlines() if "File Dependencies" in line]
    assert [line.split()[0] for line in lines] == ([named] if named else [])

    document = json.loads(path.read_text())
    stored = document["pipelines"][0]["nodes"][0]["app_data"]["component_parameters"]
    stored.update(dependencies=[beside], include_subdirectories=True)
    assert "File Dependencies" not in ok("explain", save(path, document))


def test_a_compiled_file_is_no_log(home, started, request):
    compiled = request.config.rootpath / "tests/released/0.1.0/kfp.yaml"
    assert "--run ID" in refusal("explain", compiled)
    started.set("train", "Failed", FAILED, FULL)
    assert states("explain", compiled, "--run", started.id)["train"] == "out-of-shm"


WATCHED = "elyra-shm: out-of-ram: /dev/shm peaked at 0 B, no cap, RAM at 2.4 GB{}. Raise it.\n"


@pytest.mark.parametrize(
    ("log", "command"),
    [
        (FULL, "auto --node NODE"),
        (WATCHED.format(" of 3 GB"), "--node NODE --ram-limit 6"),
        (WATCHED.format(""), None),
        ("KeyError: 'label'", None),
        ('Failed to pull image "x": ErrImagePull', None),
        ("epoch 1", None),
    ],
)
def test_the_advice_from_a_log_is_only_what_the_log_tells(tmp_path, log, command):
    (tmp_path / "step.log").write_text(log)
    output = ok("explain", tmp_path / "step.log")
    commands = [line for line in output.splitlines() if "elyra-shm set" in line]
    assert commands == ([f"  elyra-shm set PIPELINE {command}"] if command else [])
    assert ("to auto" in output) == (log == FULL)
