"""`elyra-shm usage`, with Elyra's own runtime configurations."""

import io
import json
import socket
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import jsonschema
import pytest

from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.marks import mark_of
from elyra_shm.installed import schema
from elyra_shm.pod.reporter import report_key
from examples.sandbox import add_kfp_runtime
from tests.support.cli import ok, quantities, refusal, run_apart
from tests.support.kfp_runs import now
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import BUCKET, MIB, client, report, store_own_report, store_report
from tests.support.submitted import by_name, printed

RAN_OUT = {"outcome": "out-of-shm", "exit_status": 1, "size_bytes": 128 * MIB}
RAN_OUT |= {"peak_bytes": 20 * MIB, "refused_bytes": 9 * MIB}
LOST = {"outcome": "lost", "exit_status": None, "ram_limit_bytes": 10**9}


@pytest.fixture
def ran(home, s3):
    """Saves a pipeline with the node `train`, and stores its runs, given oldest first."""

    def ran(*runs, size="1Gi", others=(), **parameters):
        document = pipeline(node("train", size, **parameters), *others)
        path = save(home / f"{uuid.uuid4()}.pipeline", document)
        for fields in runs:
            store_own_report(s3, path, "id-train", **{"started": now(-7300)} | fields)
        return path

    return ran


def ram_fields(path):
    [train] = json.loads(path.read_text())["pipelines"][0]["nodes"]
    stored = train["app_data"]["component_parameters"]
    return stored.get("memory"), stored.get("memory_limit")


def cells(line):
    return [cell.strip() for cell in line.split("  ") if cell]


def test_a_row_a_step_and_the_idle_ram(ran):
    path = ran({"no_cap": True}, size="auto", memory=16, others=[node("plain", memory=8)])
    _, train, plain, _, idle, unmeasured = run_apart("usage", path).stdout.splitlines()
    assert cells(train)[:6] == ["train", "Passed", "100 MiB, no cap", "0.42 GB", "16 GB", "-"]
    assert "2 hours" in cells(train)[6]
    assert cells(train)[7].startswith("15 GB")
    assert cells(plain)[2:5] == ["-", "-", "8 GB"]
    assert "15 GB" in idle
    assert ": 1." in unmeasured


def test_the_runs_of_a_node(ran):
    path = ran(RAN_OUT | {"digest": "0" * 64}, {"ram_limit_bytes": 3_999_997_952})
    lines = run_apart("usage", path, "--node", "train").stdout.splitlines()
    assert cells(lines[2])[1:] == ["Passed", "100 MiB of 1 GiB", "0.42 GB of 4 GB", "▁▅██▁"]
    assert "change" in cells(lines[3])[1]
    assert "160Mi" in lines[-1]
    assert run_apart("usage", path, "--runs").stdout.splitlines() == lines


def test_a_folder_and_fail_on(ran, home):
    fine = ran({}, memory=8)
    short = ran(RAN_OUT, size="128Mi")
    (home / "other-tool.pipeline").write_text('{"stages": ["build"]}')
    assert "auto --node train" in ok("usage", home)
    assert run_apart("usage", fine, "--fail-on", "shortage").exit_code == 0
    assert run_apart("usage", home, "--fail-on", "shortage").exit_code == 1
    (home / "bad.pipeline").write_text("{")
    files = (fine, home / "bad.pipeline", short)
    assert run_apart("usage", *files).exit_code == 1
    shown = printed("usage", *files)
    jsonschema.validate(shown, schema("usage"))
    assert [len(file["steps"]) for file in shown["files"]] == [1, 0, 1]
    assert [bool(file["error"]) for file in shown["files"]] == [False, True, False]
    assert shown["files"][0]["steps"][0]["ram_request_bytes"] == 8 * 10**9


def test_fit_lowers_only_an_idle_request_and_only_with_ram(ran):
    path = ran({}, {}, {}, size="auto", memory=16, memory_limit=32)
    before = path.read_text()
    assert "16 GB -> 1 GB" in ok("usage", path, "--fit", "--ram")
    assert "--fit --ram" in run_apart("usage", path, "--fit", "--write").stderr
    ok("usage", path, "--write", "--ram")
    assert path.read_text() == before
    assert "Idle RAM" not in ok("usage", path, "--fit", "--ram", "--write")
    assert ram_fields(path) == (1, 32)
    assert quantities(path) == {"train": "auto"}


def test_runs_of_other_code_trim_nothing(ran, home):
    path = ran({}, {}, {}, memory=16)
    (home / "job.py").write_text("print('a larger batch')")
    ok("usage", path, "--fit", "--ram", "--write")
    assert ram_fields(path) == (16, None)
    assert [each["is_current"] for each in by_name("usage", path)["train"]["runs"]] == [False] * 3


def test_an_attempt_that_argo_repeated_is_no_new_run(ran):
    path = ran(*({"run": "one", "attempt": f"pod-{n}"} for n in range(3)), memory=16)
    ok("usage", path, "--fit", "--ram", "--write")
    assert ram_fields(path) == (16, None)
    assert len(by_name("usage", path)["train"]["runs"]) == 1


def test_reports_from_the_future_hide_no_real_run(ran, s3):
    path = ran({"run": "real"}, {"started": now(10**8)})
    folder = Folders("", path.name).reports("id-train", mark_of(path))
    data = json.dumps(report()).encode()
    for index in range(30):
        key = report_key(folder, 9e9 + index, "run", "pod")
        client(s3).put_object(BUCKET, key, io.BytesIO(data), len(data))
    assert [each["run"] for each in by_name("usage", path)["train"]["runs"]] == ["real"]
    assert "skipped: 30" in run_apart("usage", path).stderr


def test_json_has_the_five_newest_runs_newest_first(ran):
    shown = printed("usage", ran(*({"run": f"r{n}"} for n in range(12))))
    jsonschema.validate(shown, schema("usage"))
    [step] = shown["steps"]
    assert [each["run"] for each in step["runs"]] == ["r11", "r10", "r9", "r8", "r7"]
    assert (step["id"], step["whose"]) == ("id-train", "own")
    assert step["recommended_bytes"] == 160 * MIB
    assert 400 * MIB < step["recommended_ram_bytes"] < 600 * MIB


@pytest.mark.parametrize(
    ("runs", "stored"),
    [
        ([{"peak_bytes": MIB}, RAN_OUT], "auto"),
        ([RAN_OUT, {"size_bytes": 128 * MIB, "peak_bytes": 20 * MIB}], "128Mi"),
        ([{"size_bytes": 128 * MIB, "peak_bytes": 128 * MIB}], "128Mi"),
        ([{"exit_status": None, "next_seconds": 99, "stood_still": True}], "auto"),
        ([{"exit_status": 1}], "128Mi"),
        ([], "128Mi"),
    ],
)
def test_write_gives_auto_only_to_a_step_that_ran_out(ran, runs, stored):
    path = ran(*runs, size="128Mi")
    ok("usage", path, "--write")
    assert quantities(path) == {"train": stored}


@pytest.mark.parametrize(
    ("last", "certain"),
    [(LOST | {"oom_kills": 1}, True), (LOST | {"ram_bytes": 95 * 10**7}, False)],
)
def test_ram_is_raised_only_on_request(ran, last, certain):
    path = ran(last, size="256Mi", memory_limit=1)
    step = by_name("usage", path)["train"]
    assert (step["state"], step["certain"]) == ("out-of-ram", certain)
    shown = ok("usage", path, "--write")
    assert "--ram-limit 2" in shown
    assert "Add --ram" in shown
    assert ram_fields(path) == (None, 1)
    ok("usage", path, "--write", "--ram")
    assert ram_fields(path) == (None, 2)


def test_each_step_with_no_report_has_its_own_reason(ran, monkeypatch):
    path = ran(others=[node("plain"), node("count", "1Gi", op="local-file-catalog:1")])
    reasons = run_apart("usage", path, "--runs").stdout.splitlines()[1::3]
    assert len(set(reasons)) == 3
    monkeypatch.setenv("ELYRA_SHM_WATCH", "off")
    assert "`watch`" in ok("usage", path, "--node", "train")


def test_a_bad_report_is_skipped_with_a_note(ran):
    path = ran({"run": "good"}, {"version": 9}, {"data": bytes(MIB)})
    result = run_apart("usage", path, "--json")
    assert [each["run"] for each in json.loads(result.stdout)["steps"][0]["runs"]] == ["good"]
    assert "newer format" in result.stderr
    assert "64 KiB" in result.stderr


def test_reports_are_read_under_the_pipelines_prefix(home, s3):
    store_report(s3, "a b+训练", "id-train", prefix="team/x")
    document = pipeline(node("train", "1Gi"), cos_object_prefix="team/x")
    assert by_name("usage", save(home / "a b+训练.pipeline", document))["train"]["state"] == "ok"


def test_plot_draws_each_last_run(ran, home):
    ok("usage", ran({}, others=[node("plain")]), "--plot", home / "use.svg")
    assert "peak 100 MiB" in (home / "use.svg").read_text()


def test_the_runtime_must_be_named_if_several_fit(ran, home, s3):
    add_kfp_runtime(home, "prod", s3)
    path = ran({})
    assert "'dev', 'prod'" in refusal("usage", path)
    assert "'test'" in refusal("usage", path, "--runtime-config", "test")
    assert by_name("usage", path, "--runtime-config", "prod")["train"]["state"] == "ok"
    for_airflow = save(path, pipeline(node("train"), runtime_type="APACHE_AIRFLOW"))
    assert "Runtimes" in refusal("usage", for_airflow)


def test_a_missing_bucket_is_named_and_not_created(ran, home, s3):
    add_kfp_runtime(home, "dev", s3, cos_bucket="mistyped")
    [line] = refusal("usage", ran()).splitlines()
    assert "'mistyped'" in line
    assert not client(s3).bucket_exists("mistyped")


def test_storage_that_does_not_answer(ran, home, monkeypatch):
    monkeypatch.setattr("elyra_shm.cluster.bucket.ANSWER_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        add_kfp_runtime(home, "dev", f"http://127.0.0.1:{silent.getsockname()[1]}")
        [line] = refusal("usage", ran()).splitlines()
    assert "0.5 s" in line


def test_storage_that_is_down(ran, home):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        add_kfp_runtime(home, "dev", f"http://127.0.0.1:{closed.getsockname()[1]}")
        [line] = refusal("usage", ran()).splitlines()
    assert "NewConnectionError" in line


@pytest.mark.parametrize(
    ("status", "body", "word"),
    [
        (403, "<Error><Code>AccessDenied</Code><Message>sandbox</Message></Error>", "AccessDenied"),
        (200, "<!DOCTYPE html><html><p>Log in<br></html>", "endpoint"),
    ],
)
def test_storage_that_refuses(ran, home, status, body, word):
    class Refusing(BaseHTTPRequestHandler):
        """A stand-in, as the tests' S3 accepts any password."""

        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", "application/xml")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        add_kfp_runtime(home, "dev", f"http://127.0.0.1:{server.server_port}")
        [line] = refusal("usage", ran()).splitlines()
    assert word in line
    assert "sandbox" not in line
