"""What the editor is told of a pipeline's runs, which are submitted to the stand-in backend."""

import copy
import json
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.marks import mark_of
from examples.sandbox import add_kfp_runtime
from tests.cli.test_explain import RIGHT
from tests.support import kfp_runs
from tests.support.kfp_captured import NAMES, replay
from tests.support.pipelines import KEY, node, pipeline, save
from tests.support.reports import CREDENTIALS, MIB, store_report

AUTO = {"size": "auto", "memory": None, "memory_limit": None}
FAILED = ("Failed", "main: Error (exit code 1)")
NO_SPACE = "RuntimeError: unable to allocate shared memory(shm): No space left on device (28)\n"
KEY_ERROR = 'Traceback (most recent call last):\n  File "job.py", line 7\nKeyError: 42\n'


class Open:
    """A pipeline in a folder of its own, asked about as the editor does."""

    def __init__(self, lab, api, *nodes, runtime="kfp"):
        self.lab = lab
        self.api = api
        self.runtime = runtime
        self.stem = f"p{uuid.uuid4().hex[:8]}"
        self.path = f"{self.stem}/{self.stem}.pipeline"
        self.document = pipeline(*nodes)
        self.file.parent.mkdir()
        self.script.write_text("pass")
        save(self.file, self.document)

    @property
    def file(self):
        return self.lab.root / self.path

    @property
    def script(self):
        return self.file.with_name("job.py")

    def parameters(self, index=0):
        return self.document["pipelines"][0]["nodes"][index]["app_data"]["component_parameters"]

    def submit(self):
        sent = copy.deepcopy(self.document)
        sent["pipelines"][0]["app_data"]["elyra_shm"] = {"path": self.path}
        for each in sent["pipelines"][0]["nodes"]:
            each["app_data"]["component_parameters"]["filename"] = f"{self.stem}/job.py"
        reply = self.lab.submit(sent, name=self.stem)
        assert reply.ok, reply.text
        return self.api.runs[-1]

    def ask(self, route):
        body = {"path": self.path, "pipeline": self.document, "runtime_config": self.runtime}
        reply = self.lab.request("POST", f"elyra-shm/{route}", json=body)
        assert reply.ok, reply.text
        assert not any(secret in reply.text for secret in CREDENTIALS.values())
        return reply.json()

    def under_way(self):
        return [run["id"] for run in self.ask("runs")["own"] if run["is_under_way"]]

    def report(self):
        self.ask("runs")
        return self.ask("check")


def fail(run, name, log):
    run.set(name, *FAILED, log)
    run.finish()


@contextmanager
def runtime(lab, name, s3, **settings):
    add_kfp_runtime(lab.workbench.home, name, s3, **settings)
    try:
        yield
    finally:
        (lab.workbench.home / f"data/metadata/runtimes/{name}.json").unlink()


@pytest.fixture(autouse=True)
def multi_user(api):
    api.become("multi-user")


@pytest.mark.parametrize("name", NAMES)
def test_it_agrees_with_the_commands_on_what_real_backends_answered(lab, api, s3, name):
    api.reset()
    replayed = replay(name, api, s3, lab.root / f"replayed-{name}")
    body = {
        "path": str(replayed.path.relative_to(lab.root)),
        "pipeline": json.loads(replayed.path.read_text()),
        "runtime_config": "replayed",
    }
    with runtime(lab, "replayed", s3, **replayed.runtime):
        read = lab.request("POST", "elyra-shm/runs", json=body).json()
    report = lab.request("POST", "elyra-shm/check", json=body).json()
    assert (read["own"], report["alerts"]) == ([], [])
    shown = {row["name"]: row["last_run"] for row in report["rows"] if row["last_run"]}
    if name == "kfp-twins":  # with no receipt, neither namesake can be given its task
        assert shown == {}
        assert [note["tone"] for note in read["notes"]] == ["hint", "warning"]
        return
    assert {step: run["state"] for step, run in shown.items()} == {
        step: state for step, (state, _) in RIGHT[name].items()
    }
    for step, (_, word) in RIGHT[name].items():
        assert word in shown[step]["card"]["quoted"]


def test_an_edit_asks_no_cluster_and_ends_the_advice_that_it_follows(lab, api):
    opened = Open(lab, api, node("fine"), node("train"))
    run = opened.submit()
    run.set("fine", "Succeeded")
    fail(run, "train", NO_SPACE)
    report = opened.report()
    assert [row["last_run"]["state"] for row in report["rows"]] == ["out-of-shm", "ok"]
    assert run.id in report["rows"][0]["last_run"]["card"]["link"]
    assert report["offer"]["cure"]["changes"] == {"id-train": AUTO}
    assert [alert["cure"]["changes"] for alert in report["alerts"]] == [{"id-train": AUTO}]
    assert (report["resume"]["run"], report["resume"]["names"]) == (run.id, "fine")

    api.requests.clear()
    opened.parameters(1)[KEY] = {"size": "auto"}
    cured = opened.ask("check")
    assert (cured["offer"], cured["alerts"], cured["resume"]) == (None, [], report["resume"])
    assert cured["toolbar"]["tone"] == "error"
    assert cured["rows"][0]["last_run"]["detail"]

    del opened.parameters(1)[KEY]
    opened.parameters(1)["env_vars"] = [{"env_var": "BATCH", "value": "2"}]
    assert opened.ask("check")["offer"] is None
    del opened.parameters(1)["env_vars"]
    assert opened.ask("check")["offer"] == report["offer"]
    opened.script.write_text("print('mended')")
    changed = opened.ask("check")
    assert (changed["offer"], changed["resume"]) == (None, None)
    assert changed["alerts"][0]["is_outdated"]
    assert api.requests == []

    opened.submit()
    again = opened.report()
    assert again["toolbar"]["tone"] == "plain"
    tones = [line["tone"] for row in again["rows"] for line in row["last_run"]["card"]["lines"]]
    assert "advice" not in tones


def test_each_run_under_way_is_followed_and_only_the_files_own_give_an_alert(lab, api):
    opened = Open(lab, api, node("a"), node("b"))
    older = opened.submit()
    newer = opened.submit()
    assert opened.under_way() == [newer.id, older.id]
    older.set("a", *FAILED, KEY_ERROR)
    fail(older, "b", KEY_ERROR)
    assert opened.under_way() == [newer.id]
    [alert] = opened.ask("check")["alerts"]
    assert (alert["run"], len(alert["failures"]), alert["cure"]) == (older.id, 2, None)
    assert "KeyError" in alert["message"]

    newer.set("a", "Succeeded")
    fail(newer, "b", KEY_ERROR)
    alerts = opened.report()["alerts"]
    assert [(each["run"], len(each["failures"])) for each in alerts] == [
        (newer.id, 1),
        (older.id, 1),
    ]

    opened.path = f"{opened.stem}/copy/{opened.stem}.pipeline"
    opened.file.parent.mkdir()
    opened.script.write_text("pass")
    of_copy = opened.report()
    assert of_copy["rows"][0]["last_run"]["state"] == "failed"
    assert (of_copy["alerts"], of_copy["resume"]) == ([], None)
    assert of_copy["toolbar"]["tone"] == "plain"


def test_a_long_wait_for_a_person_is_told_and_a_stopped_run_is_not(lab, api, monkeypatch):
    opened = Open(lab, api, node("image"), node("node"), node("starting", "1Gi"))
    run = opened.submit()
    no_image = 'ImagePullBackOff: Back-off pulling image "example/typo:1"'
    run.set("image", "Pending", no_image)
    run.set("starting", "Pending", "ContainerCreating")
    report = opened.report()
    assert report["alerts"] == []
    assert report["rows"][0]["last_run"]["label"] == "Waiting"
    assert "image" in report["rows"][0]["last_run"]["detail"]
    assert "No report" not in str(report)

    a_minute_ago = kfp_runs.now(-61)
    with monkeypatch.context() as patch:
        patch.setattr(kfp_runs, "now", lambda: a_minute_ago)
        run.set("image", "Pending", no_image, retry=True)
        run.set("node", "Pending", "Unschedulable: 0/3 nodes are available: 3 Insufficient cpu.")
    [alert] = opened.report()["alerts"]
    assert [key.split()[1] for key in alert["failures"]] == ["id-image"]

    run.terminate()
    assert opened.report()["alerts"] == []


def test_a_run_is_followed_while_the_backend_is_away_and_its_refusal_is_told_once(lab, api):
    opened = Open(lab, api, node("a"), node("b"))
    run = opened.submit()
    assert opened.under_way() == [run.id]
    api.faults = {"apis": 503}
    assert opened.under_way() == [run.id]
    assert opened.ask("runs")["notes"]
    api.faults = {}
    run.refuse("workflow is longer than maximum allowed size")
    assert opened.under_way() == []
    [alert] = opened.ask("check")["alerts"]
    assert alert["message"].count("maximum allowed size") == 1


def test_with_no_backend_a_run_is_followed_by_its_reports(lab, api, s3):
    opened = Open(lab, api, node("train", "1Gi", memory_limit=1), node("unwatched"))
    run = opened.submit()
    api.faults = {"apis": 401}
    assert opened.under_way() == [run.id]
    killed = {"outcome": "out-of-ram", "exit_status": 137, "oom_kills": 1}
    ram = {"ram_peak_bytes": 10**9, "ram_limit_bytes": 10**9}
    store_report(
        s3, opened.stem, "id-train", mark=mark_of(opened.file), run=run.id, **killed, **ram
    )
    assert opened.under_way() == []
    [alert] = opened.ask("check")["alerts"]
    assert alert["cure"]["changes"]["id-train"]["memory_limit"] == 2


def test_a_hint_ends_once_the_step_has_passed_with_no_size(lab, api):
    opened = Open(lab, api, node("train", gpu=2))
    assert opened.report()["offer"]
    run = opened.submit()
    run.set("train", "Succeeded")
    run.finish()
    report = opened.report()
    assert (report["offer"], report["rows"][0]["tags"]) == (None, [])
    assert report["toolbar"]["tone"] == "plain"


def test_a_step_that_ran_short_and_passed_is_no_failure(lab, api, s3):
    opened = Open(lab, api, node("cache", "128Mi"))
    run = opened.submit()
    full = {"size_bytes": 128 * MIB, "peak_bytes": 128 * MIB, "refused_bytes": 8 * MIB}
    store_report(s3, opened.stem, "id-cache", mark=mark_of(opened.file), run=run.id, **full)
    run.set("cache", "Succeeded")
    run.finish()
    report = opened.report()
    assert report["rows"][0]["last_run"]["state"] == "out-of-shm"
    assert (report["alerts"], report["offer"], report["toolbar"]["tone"]) == ([], None, "plain")


def test_idle_ram_shows_and_fit_lowers_only_the_request(lab, api, s3):
    opened = Open(lab, api, node("train", "2Gi", memory=8, memory_limit=16))
    own = {
        "mark": mark_of(opened.file),
        "digest": digests_of(opened.document, opened.file.parent)["id-train"].job,
    }
    for number in range(3):
        store_report(s3, opened.stem, "id-train", run=f"r{number}", size_bytes=2048 * MIB, **own)
    report = opened.report()
    [row] = report["rows"]
    assert row["ram"] == {"text": "0.42 GB used, 8 GB requested", "idle": "7 GB idle"}
    assert ["7 GB" in tag["text"] for tag in report["tags"]] == [True]
    assert [action["changes"] for action in row["last_run"]["card"]["actions"]] == [
        {"id-train": {"size": None, "memory": 1, "memory_limit": None}}
    ]


def test_a_renamed_file_keeps_its_runs_until_another_takes_its_place(lab, api):
    opened = Open(lab, api, node("train"))
    fail(opened.submit(), "train", NO_SPACE)
    offer = opened.report()["offer"]
    old_file = opened.file
    paths = {"old_path": opened.path, "path": f"{opened.stem}/new-{opened.stem}.pipeline"}
    opened.path = paths["path"]
    old_file.rename(opened.file)
    assert lab.request("POST", "elyra-shm/renamed", json=paths).ok
    assert opened.ask("check")["offer"] == opened.report()["offer"] == offer is not None
    save(old_file, opened.document)
    assert opened.report()["offer"] is None


def test_an_unknown_runtime_is_told_and_a_bucket_that_is_not_there_yet_is_not(lab, api, s3):
    unknown = Open(lab, api, node("a"), runtime="gone").ask("runs")
    assert "'gone'" in unknown["notes"][0]["text"]
    assert {"name": "kfp", "display_name": "kfp"} in unknown["runtimes"]
    with runtime(lab, "new", s3, cos_bucket="not-yet", api_endpoint=api.url):
        assert Open(lab, api, node("a"), runtime="new").ask("runs")["notes"] == []


def test_the_note_is_answered_while_all_readings_wait_for_the_bucket(lab, api):
    pipelines = [Open(lab, api, node("a"), runtime="silent") for _ in range(8)]
    with (
        ThreadPoolExecutor(len(pipelines)) as threads,
        socket.create_server(("127.0.0.1", 0), backlog=64) as silent,
        runtime(lab, "silent", f"http://127.0.0.1:{silent.getsockname()[1]}", api_endpoint=api.url),
    ):
        silent.settimeout(60)
        asked = [threads.submit(each.ask, "runs") for each in pipelines]
        connections = [silent.accept()[0] for _ in pipelines]
        assert not pipelines[0].ask("check")["has_read_runs"]
        assert not any(each.done() for each in asked)
        for connection in connections:
            connection.close()
    assert "'silent'" in asked[0].result()["notes"][0]["text"]
