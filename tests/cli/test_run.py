"""`elyra-shm run`, with real Elyra in this process. The stand-in is told how each step ends."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from elyra_shm.cli import run_waiting
from elyra_shm.cluster.connection import BackendError, Fault
from elyra_shm.cluster.marks import mark_of
from elyra_shm.host.runtimes import Runtimes
from examples.sandbox import add_kfp_runtime, add_metadata, private_jupyter, storage
from tests.support import cli
from tests.support.kfp_captured import replay
from tests.support.kfp_play import Ending, play
from tests.support.pipelines import limits, node, pipeline, save, volume
from tests.support.reports import store_report
from tests.support.workbench import wait_for

GB = 10**9
PASSES = Ending(0, "")
NO_SHM = Ending(
    1,
    "RuntimeError: unable to allocate shared memory(shm) for file </torch_1_2_0>: "
    "No space left on device (28)\n",
)
NO_RAM = Ending(137, "epoch 1\n", "OOMKilled")
TYPO = Ending(
    1,
    'Traceback (most recent call last):\n  File "/tmp/job.py", line 2, in <module>\n'
    "NameError: name 'epocs' is not defined\n",
)
LOADER = "import torch\ntorch.utils.data.DataLoader([], num_workers=3)\n"


@pytest.fixture
def path(tmp_path, monkeypatch, api, s3):
    """Where the test saves its pipeline. The name is new, and so are its folders in the bucket."""
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr(run_waiting, "POLL_SECONDS", 0.05)
    add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=api.url)
    (tmp_path / "job.py").write_text("print('hello')\n")
    (tmp_path / "loader.py").write_text(LOADER)
    return tmp_path / f"p{uuid.uuid4().hex[:8]}.pipeline"


def run(path, *options):
    """The JSON, with the exit status and all that was said beside it."""
    result = cli.run("run", path, "--json", *options)
    assert "\n{\n" in f"\n{result.output}", result.output
    said, _, report = f"\n{result.output}".rpartition("\n{\n")
    return SimpleNamespace(status=result.exit_code, said=said, **json.loads("{" + report))


def end_runs(api, *endings):
    """Have each run that is submitted end as the next of these says, by label. Others pass."""

    def end(stand_in):
        told = endings[min(api.runs.index(stand_in), len(endings) - 1)]
        play(stand_in, instead=dict.fromkeys(stand_in.labels, PASSES) | told)

    api.on_submit = end


def after_a_poll(api):
    """Return once the command has surely seen how things stand now."""
    count = len(api.requests)
    wait_for(lambda: sum("v2beta1/runs/" in each for each in api.requests[count:]) >= 2)


def ram_limits(path):
    nodes = json.loads(path.read_text())["pipelines"][0]["nodes"]
    return [each["app_data"]["component_parameters"].get("memory_limit") for each in nodes]


def with_epochs(document):
    epochs = {"name": "epochs", "default_value": {"type": "Integer", "value": 1}}
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [epochs]
    return document


def test_a_typo_fails_once_with_its_place_and_resumes_when_mended(path, api, tmp_path):
    (fit := tmp_path / "fit.py").write_text("import os\nprint(epocs, os.environ['epochs'])\n")
    nodes = [
        node("prepare"),
        node("fit", filename="fit.py", after=["prepare"], pipeline_parameters=["epochs"]),
        node("report", after=["fit"]),
    ]
    before = save(path, with_epochs(pipeline(*nodes))).read_text()
    endings = []
    api.on_submit = lambda stand_in: endings.append(play(stand_in, tmp_path))

    failed = run(path, "--fix", "--resume", "--param", "epochs=7")
    assert (failed.status, failed.outcome, len(api.runs), failed.plan) == (1, "failed", 1, [])
    assert "fit.py, line 2" in failed.said
    assert [step["state"] for step in failed.steps] == ["ok", "failed", "not-started"]
    assert failed.steps[0]["runs"][0]["measured"]  # watched, though it has no size
    assert path.read_text() == before

    fit.write_text("import os\nassert os.environ['epochs'] == '7'\n")
    posts = list(api.posts)
    planned = run(path, "--resume", "--dry-run", "--fix", "--param", "epochs=7")
    assert (planned.status, planned.outcome, api.posts) == (0, "planned", posts)
    assert [step["reason"] for step in planned.plan] == [None, "changed", "follows"]

    passed = run(path, "--resume", "--param", "epochs=7")
    assert (passed.status, passed.outcome, api.runs[1].labels) == (0, "passed", ["fit", "report"])
    assert [step["state"] for step in passed.steps] == ["kept", "ok", "ok"]

    done = run(path, "--resume", "--param", "epochs=7")
    assert (done.status, done.outcome, len(api.runs)) == (0, "nothing-to-run", 2)
    for options, reasons in [
        (["--resume"], [None, "parameter-changed", "follows"]),
        (["--from", "report", "--param", "epochs=7"], [None, None, "asked"]),
        (["--resume", "--run", api.runs[0].id], [None, "changed", "follows"]),
    ]:
        assert [step["reason"] for step in run(path, "--dry-run", *options).plan] == reasons


def test_fix_sizes_what_the_code_shows_and_then_cures_all_at_once(path, api, tmp_path):
    nodes = [node("load", filename="loader.py"), node("a", "128Mi"), node("b", memory_limit=1)]
    original = save(path, pipeline(*nodes)).read_text()
    end_runs(api, {"a": NO_SHM, "b": NO_RAM}, {})
    result = run(path, "--fix")
    assert (result.status, len(result.runs)) == (0, 2)
    assert limits(api.runs[0].compiled) == {"load": "auto", "a": "128Mi", "b": None}
    assert limits(api.runs[1].compiled) == {"a": "auto", "b": None}
    assert ram_limits(path) == [None, None, 2]

    fixed = json.loads(path.read_text())
    path.write_text(original)
    for change in result.changes:
        assert change["command"] in result.said
        cli.ok(*shlex.split(change["command"])[1:])
    assert json.loads(path.read_text()) == fixed


@pytest.mark.parametrize(
    ("options", "tried", "obstacle"),
    [
        ([], [1, 2, 4], "--max-ram is 4"),
        (["--max-ram", 3], [1, 2, 3], "--max-ram is 3"),
        (["--max-ram", 100], [1, 2, 4, 8], "3 times"),
    ],
)
def test_a_leak_stops_at_the_most_ram_or_after_three_retries(path, api, options, tried, obstacle):
    save(path, pipeline(node("leak", memory=1, memory_limit=1)))
    end_runs(api, {"leak": NO_RAM})
    result = run(path, "--fix", *options)
    given = [api.backend().run(each.id).tasks[0].given for each in api.runs]
    assert [each.ram_limit // GB for each in given] == tried
    assert all(each.ram_request <= each.ram_limit for each in given)
    assert result.status == 1
    assert obstacle in result.not_retried[0]


def test_no_other_failure_is_retried_or_given_ram(path, api):
    failures = {
        "no limit": ("main: OOMKilled (exit code 137)", "epoch 1\n"),
        "launcher": ("kfp-launcher: OOMKilled (exit code 137)", None),
        "preempted": ("Pod was terminated in response to imminent node shutdown.", None),
        "evicted": ("The node was low on resource: memory.", None),
        "killed": ("main: Error (exit code 1)", "Killed\n"),
        "typo": ("main: Error (exit code 1)", TYPO.log),
        "has auto": ("main: Error (exit code 1)", NO_SHM.log),
        "curable": ("main: Error (exit code 1)", NO_SHM.log),
    }
    limited = [node(name, memory_limit=1) for name in list(failures)[1:6]]
    save(path, pipeline(node("no limit"), *limited, node("has auto", "auto"), node("curable")))

    def end(stand_in):
        for label, (message, log) in failures.items():
            stand_in.set(label, "Failed", message, log)
        stand_in.finish()

    api.on_submit = end
    result = run(path, "--fix")
    assert (result.status, len(api.runs), len(result.not_retried)) == (1, 1, 7)
    assert [(each["name"], each["size"]) for each in result.changes] == [("curable", "auto")]
    assert ram_limits(path) == [None, 1, 1, 1, 1, 1, None, None]


def test_ram_that_someone_raised_during_the_run_is_not_lowered(path, api):
    save(path, pipeline(node("a", memory_limit=1)))

    def end(stand_in):
        save(path, pipeline(node("a", memory_limit=16)))
        play(stand_in, instead={"a": NO_RAM if len(api.runs) == 1 else PASSES})

    api.on_submit = end
    assert (run(path, "--fix").status, ram_limits(path)) == (0, [16])


def test_a_run_that_someone_terminates_is_not_retried(path, api):
    save(path, pipeline(node("a"), node("b")))

    def end(stand_in):
        stand_in.set("a", "Failed", log=NO_SHM.log)
        stand_in.set("b", "Running")
        stand_in.terminate()

    api.on_submit = end
    result = run(path, "--fix")
    assert (result.status, result.outcome, len(api.runs), result.changes) == (1, "stopped", 1, [])


def hang(s3, path, stand_in, label, refused):
    stand_in.set(label, "Running")
    store_report(
        s3,
        path.stem,
        f"id-{label}",
        mark=mark_of(path),
        run=stand_in.id,
        attempt=stand_in.pod(label),
        outcome="running",
        exit_status=None,
        next_seconds=600,
        size_bytes=2**26,
        peak_bytes=2**26,
        refused_bytes=refused,
        stood_still=True,
    )


def test_fix_stops_a_certain_hang_once_nothing_else_runs(path, api, s3):
    save(path, pipeline(node("hangs"), node("other")))
    was_left_running = []

    def end(stand_in):
        if len(api.runs) > 1:
            return play(stand_in, instead={"hangs": PASSES})
        stand_in.set("other", "Running")
        hang(s3, path, stand_in, "hangs", refused=2**25)
        after_a_poll(api)
        was_left_running.append(not stand_in.finished)
        return stand_in.set("other", "Succeeded")

    api.on_submit = end
    result = run(path, "--fix", "--timeout", 60)
    assert (result.status, was_left_running) == (0, [True])
    assert limits(api.runs[1].compiled) == {"hangs": "auto"}
    assert sum(each.endswith(":terminate") for each in api.posts) == 1


@pytest.mark.parametrize(("options", "refused"), [(["--fix"], 0), ([], 2**25)])
def test_no_other_hang_is_stopped(path, api, s3, options, refused):
    save(path, pipeline(node("hangs")))

    def end(stand_in):
        hang(s3, path, stand_in, "hangs", refused)
        after_a_poll(api)
        stand_in.set("hangs", "Succeeded")
        stand_in.finish()

    api.on_submit = end
    result = run(path, *options)
    assert " hung " in result.said
    assert not any(each.endswith(":terminate") for each in api.posts)


def test_waiting_reasons_are_shown_and_the_timeout_leaves_the_run(path, api, s3, tmp_path):
    replayed = replay("kfp-waiting", api, s3, tmp_path)
    add_kfp_runtime(tmp_path, "dev", s3, **replayed.runtime)
    result = run(replayed.path, "--attach", "--timeout", 0)
    assert (result.status, result.outcome, api.posts) == (3, "not-awaited", [])
    changes = [line for line in result.said.splitlines() if line[:2].isdigit()]
    for line, reason in zip(changes, ["memory", "image", "datasets", "hub", "gpu"], strict=True):
        assert reason.lower() in line.partition("waiting")[2].lower()
    assert result.attach_command.endswith(f"--attach --run {replayed.run.id}")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_run_and_the_printed_command_follows_it(path, api, number):
    save(path, pipeline(node("a")))

    def interrupt(stand_in):
        stand_in.set("a", "Running")
        after_a_poll(api)
        os.kill(os.getpid(), number)

    api.on_submit = interrupt
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # `make &` ignores it
    try:
        left = run(path, "--runtime-config", "dev")
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (left.status, api.runs[0].state) == (3, "RUNNING")
    assert left.attach_command in left.said

    play(api.runs[0], instead={"a": PASSES})
    assert cli.run(*shlex.split(left.attach_command)[1:]).exit_code == 0
    assert run(path, "--attach").runs[0]["run"] == api.runs[0].id
    assert len(api.runs) == 1


def test_the_wait_outlasts_an_outage_and_an_expired_token(path, api, s3, tmp_path, monkeypatch):
    def issue(token):
        login = {"auth_type": "EXISTING_BEARER_TOKEN", "api_password": token}
        add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=api.url, **login)

    def trouble(stand_in):
        for status in (503, 404, 200):
            api.faults = {"/runs/": status}
            after_a_poll(api)
        api.faults, api.token = {}, "second"
        after_a_poll(api)
        issue("second")
        play(stand_in, instead={"a": PASSES})

    # kfp.Client ignores these, and so must we. The S3 server would forward nothing.
    monkeypatch.setenv("http_proxy", s3)
    monkeypatch.setenv("no_proxy", "")
    save(path, pipeline(node("a")))
    api.token, api.on_submit = "first", trouble
    issue("first")
    assert run(path, "--timeout", 60).status == 0

    monkeypatch.setattr(run_waiting, "PATIENCE_SECONDS", 0)
    api.token = "third"
    assert run(path, "--attach").status == 3


def test_a_submit_that_fails_is_not_repeated(path, api):
    save(path, pipeline(node("a")))
    api.faults = {"v2beta1/runs": 503}
    cli.refusal("run", path, "--fix")
    assert sum(each.endswith("/runs") for each in api.posts) == 1


def test_refusals_come_before_any_change_or_upload(path, api, s3, tmp_path):
    before = save(path, pipeline(node("load", filename="loader.py"), runtime_type=None)).read_text()
    git = {"github_repo": "a/b", "github_branch": "main", "github_repo_token": "x"}
    airflow = {"api_endpoint": api.url, "github_api_endpoint": api.url, **git, **storage(s3)}
    add_metadata(tmp_path, "runtimes", "airflow", "airflow", **airflow)
    on_kfp = ("--runtime-config", "dev")
    for options in [
        ("--fix", "--runtime-config", "airflow"),
        ("--attach", "--runtime-config", "airflow"),
        ("--fix", "--param", "epochs=1", *on_kfp),
        ("--fix", "--from", "nobody", *on_kfp),
        ("--attach", *on_kfp),
        ("--attach", "--run", "unheard-of", *on_kfp),
        ("--resume", "--run", "unheard-of", *on_kfp),
    ]:
        assert len(cli.refusal("run", path, *options).splitlines()) == 1
    for options in ["--attach --fix", "--run 1", "--dry-run", "--max-ram 4", "--param epochs"]:
        assert cli.run("run", path, *options.split()).exit_code == 2
    assert (api.posts, path.read_text()) == ([], before)


def test_the_ci_example(path, api, s3, tmp_path):
    save(path, pipeline(node("fit [a]")))
    api.become("multi-user")
    api.token = "secret"
    end_runs(api, {})
    bucket = storage(s3)
    secrets = {
        "KFP_URL": api.url,
        "KFP_NAMESPACE": api.namespace,
        "KFP_TOKEN": api.token,
        "S3_URL": s3,
        "S3_BUCKET": bucket["cos_bucket"],
        "S3_USER": bucket["cos_username"],
        "S3_PASSWORD": bucket["cos_password"],
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
    }
    command = ["sh", Path(__file__).parents[2] / "examples/ci.sh", path.name]
    env = private_jupyter(tmp_path / "ci") | secrets
    job = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert job.returncode == 0, job.stdout + job.stderr
    assert json.loads((tmp_path / "run.json").read_text())["runs"][0]["run"] == api.runs[0].id


@pytest.mark.parametrize("auth_type", ["NO_AUTHENTICATION", "DEX_STATIC_PASSWORDS"])
def test_a_closed_port_is_no_refused_login(path, s3, tmp_path, auth_type):
    login = {"api_username": "ada", "api_password": "secret"} if "DEX" in auth_type else {}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/pipeline"
        add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=url, auth_type=auth_type, **login)
        runtimes = Runtimes()
        backend = runtimes.cluster_of(runtimes.choose(pipeline(), "dev")).backend
        with pytest.raises(BackendError) as raised:
            backend.health()
    assert raised.value.fault is Fault.UNREACHABLE


def test_runs_on_a_small_sample_trim_no_later_step(path, api, s3):
    nodes = [node("prep", pipeline_parameters=["epochs"]), node("fit", memory=16, after=["prep"])]
    before = save(path, with_epochs(pipeline(*nodes))).read_text()
    end_runs(api, {})
    for _ in range(3):
        run_id = run(path, "--param", "epochs=2").runs[0]["run"]
        store_report(s3, path.stem, "id-fit", mark=mark_of(path), run=run_id)
    assert "15 GB" not in cli.ok("usage", path, "--write", "--fit", "--ram")
    assert path.read_text() == before


def test_fix_starts_from_what_earlier_runs_showed(path, api, s3):
    save(path, pipeline(node("hinted", filename="loader.py"), node("short")))
    end_runs(api, {"short": NO_SHM}, {})
    assert run(path).status == 1
    assert run(path, "--fix").status == 0
    assert limits(api.runs[1].compiled) == {"hinted": None, "short": "auto"}


def test_a_step_that_passed_after_a_refusal_is_not_kept(path, api, s3):
    save(path, pipeline(node("first"), node("then", after=["first"])))
    end_runs(api, {"then": TYPO})
    run_id = run(path).runs[0]["run"]
    assert run(path, "--resume", "--dry-run").plan[0]["reason"] is None
    store_report(s3, path.stem, "id-first", mark=mark_of(path), run=run_id, refused_bytes=2**25)
    assert run(path, "--resume", "--dry-run").plan[0]["reason"] == "did-not-pass"


def test_a_retry_keeps_the_word_of_from(path, api):
    nodes = [node("a", mounted_volumes=volume("/data")), node("b", after=["a"])]
    save(path, pipeline(*nodes))
    end_runs(api, {"b": TYPO}, {"b": NO_SHM}, {})
    run(path)
    assert run(path, "--from", "b", "--fix").status == 0
    assert [each.labels for each in api.runs[1:]] == [["b"], ["b"]]


def test_a_run_under_way_is_not_resumed(path, api):
    save(path, pipeline(node("a")))
    assert run(path, "--timeout", 0).status == 3
    assert "--attach" in cli.refusal("run", path, "--resume")
    assert len(api.runs) == 1


def test_a_log_that_comes_late_is_waited_for(path, api):
    save(path, pipeline(node("a")))

    def end(stand_in):
        if len(api.runs) > 1:
            return play(stand_in, instead={"a": PASSES})
        logs = iter([b"", NO_SHM.log.encode()])
        stand_in.set("a", "Failed", log=lambda: [next(logs)])
        return stand_in.finish()

    api.on_submit = end
    assert run(path, "--fix").status == 0
