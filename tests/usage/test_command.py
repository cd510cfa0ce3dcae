"""`elyra-shm usage`, with Elyra's own runtime configurations and storage client."""

import json
import socket
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import jsonschema
import pytest
from click.testing import CliRunner

from elyra_shm.cli.main import main
from elyra_shm.installed import schema
from examples.sandbox import add_kfp_runtime
from tests.support.cli import ok, quantities, refusal
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import MIB, client, store_report

RAN_OUT = {"outcome": "out-of-shm", "exit_status": 1, "size_bytes": 128 * MIB}
RAN_OUT |= {"peak_bytes": 20 * MIB, "refused_bytes": 9 * MIB}
KILLED = {"outcome": "lost", "exit_status": None, "ram_limit_bytes": 10**9}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, s3):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3)
    client(s3)
    return tmp_path


@pytest.fixture
def ran(tmp_path, s3):
    """Saves a pipeline with the node `train`, and stores its runs, given oldest first."""

    def ran(*runs, size="1Gi", others=(), **parameters):
        path = tmp_path / f"{uuid.uuid4()}.pipeline"
        for fields in runs:
            store_report(s3, path.stem, "id-train", **fields)
        return save(path, pipeline(node("train", size, **parameters), *others))

    return ran


def parameters(path):
    [train] = json.loads(path.read_text())["pipelines"][0]["nodes"]
    return train["app_data"]["component_parameters"]


def test_the_table_and_the_advice(ran):
    assert ok("usage", ran(RAN_OUT, {"ram_limit_bytes": 3_999_997_952})).splitlines() == [
        "train",
        "Started (UTC)     Outcome     /dev/shm           RAM              Over time",
        "2026-03-01 10:00  ok          100 MiB of 1 GiB   400 MiB of 4 GB  ▁▅██▁",
        "2026-03-01 10:00  out-of-shm  20 MiB of 128 MiB  400 MiB          ▁▅██▁",
        "Last run used 100 MiB of 1 GiB.",
        "Advice: set its shared memory to 192Mi.",
    ]


def test_json_has_the_five_newest_runs_newest_first(ran):
    report = json.loads(ok("usage", "--json", ran(*({"run": f"r{n}"} for n in range(12)))))
    jsonschema.validate(report, schema("usage"))
    [step] = report["steps"]
    assert [each["run"] for each in step["runs"]] == ["r11", "r10", "r9", "r8", "r7"]
    assert step["id"] == "id-train"
    assert step["recommended_bytes"] == 160 * MIB
    assert 400 * MIB < step["recommended_ram_bytes"] < 600 * MIB


@pytest.mark.parametrize(
    ("size", "runs", "stored"),
    [
        ("auto", [{}], "160Mi"),
        ("1Gi", [{"peak_bytes": 300 * MIB}, {}], "512Mi"),
        ("128Mi", [RAN_OUT], "256Mi"),
        ("128Mi", [{"peak_bytes": MIB}, RAN_OUT], "256Mi"),
        ("1Gi", [{}, {"outcome": "failed", "exit_status": 1}], "1Gi"),
        ("1Gi", [{}, KILLED], "1Gi"),
        ("1Gi", [{}, {"outcome": "running", "exit_status": None, "next_seconds": 99}], "1Gi"),
        ("1Gi", [{}, {"data": b"{"}], "1Gi"),
        ("1Gi", [{"data": b"{"}, {}], "160Mi"),
        ("1Gi", [], "1Gi"),
    ],
)
def test_write_raises_what_ran_out_and_lowers_only_after_a_pass(ran, size, runs, stored):
    ok("usage", path := ran(*runs, size=size), "--write")
    assert quantities(path) == {"train": stored}


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (KILLED | {"outcome": "out-of-ram", "oom_kills": 1}, "ran out of RAM"),
        (KILLED | {"ram_bytes": 950_000_000}, "probably killed for lack of RAM"),
    ],
)
def test_ram_is_raised_only_on_request(ran, last, words):
    path = ran(last, size="256Mi", memory_limit=1)
    assert words in ok("usage", path, "--write")
    assert parameters(path)["memory_limit"] == 1
    ok("usage", path, "--write", "--ram")
    assert parameters(path)["memory_limit"] >= 2


def test_steps_with_no_report_say_why(ran, monkeypatch):
    path = ran(others=[node("plain"), node("count", "1Gi", op="local-file-catalog:1")])
    reasons = ok("usage", path).splitlines()[1::3]
    assert "never run" in reasons[0]
    assert "not watched, as it gets no shared memory size" in reasons[1]
    assert "custom component" in reasons[2]
    monkeypatch.setenv("ELYRA_SHM_WATCH", "off")
    assert "`watch` is off" in ok("usage", path, "--node", "train")


def test_a_bad_report_is_skipped_with_a_note(ran):
    path = ran({"run": "good"}, {"version": 9}, {"data": bytes(5 * MIB)})
    assert "skipped, as it is in a newer format" in ok("usage", path)
    # Before 8.2, click's test runner mixes the two streams unless it is told not to.
    apart = {"mix_stderr": False} if hasattr(CliRunner(), "mix_stderr") else {}
    result = CliRunner(**apart).invoke(main, ["usage", str(path), "--json"])
    assert [each["run"] for each in json.loads(result.stdout)["steps"][0]["runs"]] == ["good"]
    assert "skipped, as it is larger than 64 KiB" in result.stderr


def test_reports_are_read_under_the_pipelines_prefix(tmp_path, s3):
    store_report(s3, "a b+训练", "id-train", prefix="team/x")
    document = pipeline(node("train", "1Gi"), cos_object_prefix="team/x")
    assert "Last run used" in ok("usage", save(tmp_path / "a b+训练.pipeline", document))


def test_plot_draws_each_last_run(ran, tmp_path):
    ok("usage", ran({}, others=[node("plain")]), "--plot", plot := tmp_path / "use.svg")
    assert "train: /dev/shm in use, peak 100 MiB" in plot.read_text()


def test_the_runtime_must_be_named_if_several_fit(ran, home, s3):
    add_kfp_runtime(home, "prod", s3)
    path = ran({})
    assert "'dev', 'prod'" in refusal("usage", path)
    assert "No runtime configuration 'test'" in refusal("usage", path, "--runtime-config", "test")
    assert "Last run used" in ok("usage", path, "--runtime-config", "prod")
    for_airflow = save(path, pipeline(node("train"), runtime_type="APACHE_AIRFLOW"))
    assert "No runtime configuration fits" in refusal("usage", for_airflow)


def test_a_missing_bucket_is_named_and_not_created(ran, home, s3):
    add_kfp_runtime(home, "dev", s3, cos_bucket="mistyped")
    [line] = refusal("usage", ran()).splitlines()
    assert "has no bucket 'mistyped'" in line
    assert not client(s3).bucket_exists("mistyped")


def test_storage_that_does_not_answer(ran, home, monkeypatch):
    monkeypatch.setattr("elyra_shm.host.bucket._ANSWER_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        add_kfp_runtime(home, "dev", f"http://127.0.0.1:{silent.getsockname()[1]}")
        [line] = refusal("usage", ran()).splitlines()
    assert "gave no answer in 0.5 s" in line


def test_storage_that_is_down(ran, home):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        add_kfp_runtime(home, "dev", f"http://127.0.0.1:{closed.getsockname()[1]}")
        [line] = refusal("usage", ran()).splitlines()
    assert "cannot be reached" in line


class RefusingS3(BaseHTTPRequestHandler):
    """A stand-in, as the tests' S3 accepts any password."""

    def do_GET(self):
        self.send_response(403)
        self.send_header("Content-Type", "application/xml")
        self.end_headers()
        self.wfile.write(
            b"<Error><Code>SignatureDoesNotMatch</Code><Message>sandbox</Message></Error>"
        )

    def log_message(self, *args):
        pass


def test_wrong_credentials(ran, home):
    with HTTPServer(("127.0.0.1", 0), RefusingS3) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        add_kfp_runtime(home, "dev", f"http://127.0.0.1:{server.server_port}")
        [line] = refusal("usage", ran()).splitlines()
    assert "refused its credentials (SignatureDoesNotMatch)" in line
    assert "sandbox" not in line
