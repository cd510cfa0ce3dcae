"""`elyra-shm usage`, with Elyra's own runtime configurations and storage client."""

import io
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
from elyra_shm.pod.reporter import report_key
from elyra_shm.usage.reports import reports_folder
from examples.sandbox import add_kfp_runtime
from tests.support.cli import ok, quantities, refusal, run
from tests.support.kfp_runs import now
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import BUCKET, MIB, client, digest, report, store_report

RAN_OUT = {"outcome": "out-of-shm", "exit_status": 1, "size_bytes": 128 * MIB}
RAN_OUT |= {"peak_bytes": 20 * MIB, "refused_bytes": 9 * MIB}
KILLED = {"outcome": "lost", "exit_status": None, "ram_limit_bytes": 10**9}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, s3, api):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=api.url)
    (tmp_path / "job.py").write_text("print('hello')")
    client(s3)
    return tmp_path


@pytest.fixture
def ran(tmp_path, s3):
    """Saves a pipeline with the node `train`, and stores its runs, given oldest first."""

    def ran(*runs, size="1Gi", others=(), **parameters):
        path = tmp_path / f"{uuid.uuid4()}.pipeline"
        document = pipeline(node("train", size, **parameters), *others)
        for fields in runs:
            current = {"digest": digest(document, tmp_path), "started": now(-7300)}
            store_report(s3, path.stem, "id-train", **current | fields)
        return save(path, document)

    return ran


def parameters(path):
    [train] = json.loads(path.read_text())["pipelines"][0]["nodes"]
    return train["app_data"]["component_parameters"]


def test_a_row_a_step_and_the_idle_ram(ran):
    path = ran({"no_cap": True}, size="auto", memory=16, others=[node("plain", memory=8)])
    assert ok("usage", path).splitlines() == [
        "Step   Last run   /dev/shm         RAM      Request  Limit  From                Change",
        "train  ok         100 MiB, no cap  0.42 GB  16 GB    -      1 run, 2 hours ago  15 GB of RAM is idle",  # noqa: E501
        "plain  no report  -                -        8 GB     -      -                   -",
        "",
        "Idle RAM in all: 15 GB, in 1 step. "
        "--fit --ram trims a request once the same code has passed 3 runs.",
        "Steps that request RAM and were not measured: 1. --runs says why.",
    ]


def test_the_runs_of_a_node(ran):
    path = ran(RAN_OUT | {"digest": "0" * 64}, {"ram_limit_bytes": 3_999_997_952})
    lines = ok("usage", path, "--node", "train").splitlines()
    assert [line[18:] for line in lines[1:4]] == [
        "Outcome                              /dev/shm           RAM              Over time",
        "ok                                   100 MiB of 1 GiB   0.42 GB of 4 GB  ▁▅██▁",
        "out-of-shm (before the last change)  20 MiB of 128 MiB  0.42 GB          ▁▅██▁",
    ]
    assert lines[4:] == [
        "Last run used 100 MiB of 1 GiB.",
        "Its shared memory needs no change. It needs 192Mi, with headroom.",
        "This is from 2 runs, the last 2 hours ago.",
    ]
    assert ok("usage", path, "--runs").splitlines() == lines


def test_a_folder_and_fail_on(ran, home):
    fine, short = ran({}, memory=8), ran(RAN_OUT, size="128Mi")
    assert "size to auto" in ok("usage", home)
    assert run("usage", fine, "--fail-on", "shortage").exit_code == 0
    assert run("usage", home, "--fail-on", "shortage").exit_code == 1
    (home / "bad.pipeline").write_text("{")
    output = refusal("usage", "--json", fine, home / "bad.pipeline", short)
    printed = json.loads(output[output.index("{\n") :])
    jsonschema.validate(printed, schema("usage"))
    assert [len(file["steps"]) for file in printed["files"]] == [1, 0, 1]
    assert [bool(file["error"]) for file in printed["files"]] == [False, True, False]
    assert printed["files"][0]["steps"][0]["ram_request_bytes"] == 8 * 10**9


def test_fit_shows_what_it_would_store_and_then_stores_that(ran):
    path = ran({}, {}, {}, size="auto", memory=16, memory_limit=32)
    before, shown = path.read_text(), ok("usage", path, "--fit", "--ram")
    assert "  train: auto -> 160 MiB (168 MB)\n  train: RAM request 16 GB -> 1 GB\n" in shown
    ok("usage", path, "--write", "--ram")
    assert path.read_text() == before
    assert ok("usage", path, "--fit", "--ram", "--write") == shown.replace(
        "--write would save", "Saved"
    )
    assert (parameters(path)["memory"], parameters(path)["memory_limit"]) == (1, 32)


def test_a_run_of_other_code_is_marked_and_trims_nothing(ran, home):
    path = ran({"file": "old.py"})
    (home / "job.py").write_text("print('a larger batch')")
    shown = ok("usage", path, "--node", "train", "--fit", "--write")
    assert "(2 hours ago, before the last change, of old.py)." in shown
    assert quantities(path) == {"train": "1Gi"}


def test_reports_from_the_future_hide_no_real_run(ran, s3):
    path = ran({"run": "real"}, {"started": now(10**8)}, {"size_bytes": MIB})
    folder, data = reports_folder("", path.name, "id-train"), json.dumps(report()).encode()
    for index in range(30):
        key = report_key(folder, 9e9 + index, "run", "pod")
        client(s3).put_object(BUCKET, key, io.BytesIO(data), len(data))
    shown = ok("usage", path, "--runs")
    for words in ("from 1 run", "future were skipped: 30", "in the future.", "above its size"):
        assert words in shown


def test_json_has_the_five_newest_runs_newest_first(ran):
    printed = json.loads(ok("usage", "--json", ran(*({"run": f"r{n}"} for n in range(12)))))
    jsonschema.validate(printed, schema("usage"))
    [step] = printed["steps"]
    assert [each["run"] for each in step["runs"]] == ["r11", "r10", "r9", "r8", "r7"]
    assert step["id"] == "id-train"
    assert step["recommended_bytes"] == 160 * MIB
    assert 400 * MIB < step["recommended_ram_bytes"] < 600 * MIB


@pytest.mark.parametrize(
    ("size", "runs", "stored"),
    [
        ("auto", [{}], "160Mi"),
        ("1Gi", [{"peak_bytes": 300 * MIB}, {}], "512Mi"),
        ("128Mi", [{"peak_bytes": MIB}, RAN_OUT], "auto"),
        ("128Mi", [{"outcome": "running", "exit_status": None, "stood_still": True}], "auto"),
        ("1Gi", [{"refused_bytes": 9 * MIB}], "1Gi"),
        ("1Gi", [{"maybe_refused_bytes": 2000 * MIB}], "1Gi"),
        ("1Gi", [{}, {"outcome": "failed", "exit_status": 1}], "1Gi"),
        ("1Gi", [{}, KILLED], "1Gi"),
        ("1Gi", [{}, {"outcome": "running", "exit_status": None, "next_seconds": 99}], "1Gi"),
        ("1Gi", [{}, {"data": b"{"}], "1Gi"),
        ("1Gi", [{"data": b"{"}, {}], "160Mi"),
        ("1Gi", [], "1Gi"),
    ],
)
def test_fit_raises_what_ran_out_and_lowers_only_after_a_pass(ran, size, runs, stored):
    ok("usage", path := ran(*runs, size=size), "--write", "--fit")
    assert quantities(path) == {"train": stored}


def test_a_lost_run_names_its_ram_limit(ran):
    assert "The first suspect is its RAM limit of 1 GB" in ok("usage", ran(KILLED))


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
    reasons = ok("usage", path, "--runs").splitlines()[1::3]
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
    assert "Last run used" in ok("usage", save(tmp_path / "a b+训练.pipeline", document), "--runs")


def test_plot_draws_each_last_run(ran, tmp_path):
    ok("usage", ran({}, others=[node("plain")]), "--plot", plot := tmp_path / "use.svg")
    assert "train: /dev/shm in use, peak 100 MiB" in plot.read_text()


def test_the_runtime_must_be_named_if_several_fit(ran, home, s3):
    add_kfp_runtime(home, "prod", s3)
    path = ran({})
    assert "'dev', 'prod'" in refusal("usage", path)
    assert "No runtime configuration 'test'" in refusal("usage", path, "--runtime-config", "test")
    assert "Last run used" in ok("usage", path, "--runtime-config", "prod", "--runs")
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
