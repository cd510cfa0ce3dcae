"""Whose run it is: copies, checkouts, teammates and earlier releases."""

import json
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from elyra_shm.cli.pipelines import file_runs
from elyra_shm.cluster.cluster import Cluster
from elyra_shm.cluster.reading import read_cluster
from elyra_shm.settings import SharedMemory
from examples.sandbox import add_kfp_runtime
from tests.support.cli import ok, refusal, run_apart
from tests.support.kfp_runs import compiled
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import client, store_own_report, store_report
from tests.support.submitted import bucket_of, by_name, printed, states, submit

KILLED = "main: OOMKilled (exit code 1)"
FULL = "dd: error writing '/dev/shm/block': No space left on device"


@pytest.fixture
def name():
    """A file name that no other test has stored runs for."""
    return f"train-{uuid.uuid4().hex[:8]}.pipeline"


@pytest.fixture
def checkout(home, name):
    def checkout(folder, code="print(1)", **parameters):
        (home / folder).mkdir()
        (home / folder / "job.py").write_text(code)
        return save(home / folder / name, pipeline(node("train", "auto", **parameters)))

    return checkout


@pytest.fixture
def passes(api, s3):
    def passes(path):
        started = submit(api, bucket_of(s3), path)
        store_own_report(s3, path, "id-train", run=started.id, started=started.created)
        started.set("train", "Succeeded")
        started.finish()
        return started

    return passes


def test_a_copy_with_other_code_is_never_shown_the_run(checkout, passes):
    passes(checkout("alice"))
    bobs = checkout("bob", "print(2)")
    assert states("usage", bobs) == {"train": None}
    refusal("explain", bobs)


def test_the_same_job_stands_in_says_so_and_counts_once(checkout, passes, home):
    alices = passes(checkout("alice", memory=16))
    bobs = checkout("bob", memory=16)
    assert by_name("usage", bobs)["train"]["whose"] == "same-job"
    assert printed("explain", bobs)["run"] == alices.id
    assert "copy" in run_apart("explain", bobs).stderr
    assert "15 GB, in 1 step" in ok("usage", home)

    own = passes(bobs)
    assert [each["run"] for each in by_name("usage", bobs)["train"]["runs"]] == [own.id]


def test_a_copy_with_another_parameter_is_another_job(checkout, passes):
    def with_rows(folder, rows):
        path = checkout(folder, pipeline_parameters=["rows"])
        document = json.loads(path.read_text())
        declared = [{"name": "rows", "default_value": {"type": "Integer", "value": rows}}]
        document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = declared
        return save(path, document)

    passes(with_rows("large", 10**9))
    assert states("usage", with_rows("small", 10)) == {"train": None}
    assert states("usage", with_rows("same", 10**9)) == {"train": "ok"}


def test_attach_takes_no_status_from_a_run_of_other_steps(checkout, passes):
    passes(checkout("alice"))
    bobs = save(checkout("bob"), pipeline(node("train", "auto"), node("fit")))
    assert states("usage", bobs) == {"train": "ok", "fit": None}
    refusal("run", bobs, "--attach")
    ok("run", checkout("same"), "--attach")


def test_an_earlier_pass_never_stands_for_the_newest_run(checkout, passes, api):
    path = checkout("ours")
    passes(path)
    deleted = passes(path)
    api.runs.remove(deleted)
    assert deleted.id in run_apart("explain", path).stderr
    assert deleted.id in refusal("run", path, "--attach")


def test_newer_runs_of_a_namesake_hide_nothing(checkout, passes):
    ours = checkout("ours")
    own = passes(ours)
    theirs = checkout("theirs", "print(2)")
    for _ in range(6):
        passes(theirs)
    assert printed("explain", ours)["run"] == own.id


def test_a_teammates_run_that_we_may_not_see_costs_only_itself(checkout, passes, api):
    api.become("multi-user")
    visible = passes(checkout("alice"))
    passes(checkout("bob")).namespace = "bob"
    assert printed("explain", checkout("ci"))["run"] == visible.id


def test_any_run_can_be_asked_for(checkout, passes):
    theirs = passes(checkout("theirs", "print(2)"))
    result = run_apart("explain", checkout("ours"), "--run", theirs.id, "--json")
    assert json.loads(result.stdout)["run"] == theirs.id
    assert "own" in result.stderr


def test_a_run_with_no_mark_is_the_last_resort(checkout, passes, api, s3):
    path = checkout("ours")
    unmarked = api.add_run(path.stem, compiled("train"))
    store_report(s3, path.stem, "id-train", run=unmarked.id, file="job.py")
    store_report(s3, path.stem, "id-train", run="of-another-file", file="other.py")
    for _ in range(6):
        api.add_run(path.stem, compiled("unrelated"))
    passes(checkout("theirs", "print(2)"))
    assert printed("explain", path)["run"] == unmarked.id
    step = by_name("usage", path)["train"]
    assert step["whose"] == "unmarked"
    assert "of-another-file" not in [each["run"] for each in step["runs"]]

    own = passes(path)
    assert printed("explain", path)["run"] == own.id


def test_a_run_of_an_export_is_known_by_its_reports(checkout, api, s3):
    path = checkout("ours")
    uploaded = api.add_run("another name", compiled("train"))
    store_own_report(s3, path, "id-train", run=uploaded.id)
    assert printed("explain", path)["run"] == uploaded.id
    assert by_name("usage", path)["train"]["whose"] == "own"


@pytest.fixture
def submit_from_the_editor(lab, api, s3, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=api.url)

    def submit(path):
        document = json.loads(path.read_text())
        document["pipelines"][0]["app_data"]["elyra_shm"] = {"path": path.name}
        assert lab.submit(document, name=path.stem).ok
        return api.runs[-1]

    return submit


def test_the_failure_of_a_copy_changes_nothing_in_the_original(submit_from_the_editor, lab, name):
    def described(limit):
        document = pipeline(node("train", "auto", memory=limit, memory_limit=limit))
        document["pipelines"][0]["app_data"]["properties"]["description"] = "Trains a model"
        return document

    small = save(lab.root / f"small-{name}", described(2))
    large = save(lab.root / f"large-{name}", described(32))
    for path, ending in ((small, ["Succeeded"]), (large, ["Failed", KILLED])):
        started = submit_from_the_editor(path)
        started.set("train", *ending)
        started.finish()
    before = small.read_text()
    ok("usage", small, "--write", "--ram")
    assert small.read_text() == before
    assert (states("explain", small), states("explain", large)) == ({}, {"train": "out-of-ram"})


def test_no_task_is_matched_by_its_label(submit_from_the_editor, lab, name):
    def custom(key, label):
        made = node(key, op=lab.custom_op(), memory={"widget": "string", "value": key})
        made["app_data"]["label"] = label
        return made

    def with_labels(*labels):
        nodes = map(custom, ("first", "second", "third"), labels)
        return pipeline(*nodes, node("notebook", filename="R&D.py"))

    (lab.root / "R&D.py").write_text("")
    path = save(lab.root / name, with_labels("twin", "twin", "学習"))
    started = submit_from_the_editor(path)
    for key, task in started.tasks.items():
        is_first = "first" in json.dumps(task.get("inputs"))
        started.set(key, *(["Succeeded"] if is_first else ["Failed", "", FULL]))
    save(path, with_labels("renamed", "twin", "学習"))
    assert {step["id"]: step["state"] for step in printed("usage", path)["steps"]} == {
        "id-first": "ok",
        "id-second": "out-of-shm",
        "id-third": "out-of-shm",
        "id-notebook": "out-of-shm",
    }


ACTIONS = st.tuples(
    st.sampled_from(["run", "run", "copy", "move", "rename", "edit"]), st.integers(0)
)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(ACTIONS, min_size=3, max_size=8))
def test_no_file_is_given_a_run_of_another_job(tmp_path, api, s3, actions):
    client(s3)
    api.reset()
    cluster = Cluster(bucket_of(s3), api.backend())

    def new_file(name, code):
        folder = tmp_path / uuid.uuid4().hex
        folder.mkdir()
        (folder / "job.py").write_text(code)
        return save(folder / name, pipeline(node("train", "auto", memory_limit=1)))

    def code_of(path):
        return path.with_name("job.py").read_text()

    files = [new_file(f"{uuid.uuid4().hex}.pipeline", "print(0)")]
    ran = {}  # by run id: the file, and its code then
    for number, (action, choice) in enumerate(actions, 1):
        path = files[choice % len(files)]
        if action == "run":
            started = submit(api, cluster.bucket, path)
            store_own_report(s3, path, "id-train", run=started.id, started=started.created)
            started.set("train", "Failed", KILLED)
            ran[started.id] = (path, code_of(path))
        elif action == "edit":
            path.with_name("job.py").write_text(f"print({number})")
        elif action == "rename":
            files[files.index(path)] = Path(shutil.move(path, path.with_stem(uuid.uuid4().hex)))
        else:
            files.append(new_file(path.name, code_of(path)))
            if action == "move":
                files.remove(path)

    for path in files:
        document = json.loads(path.read_text())
        facts = read_cluster(cluster, path, document)
        [row] = file_runs(path, document, facts, SharedMemory()).rows
        shown = [attempt.run for attempt in row.history.attempts]
        own = [run_id for run_id, (file, _) in ran.items() if file == path][::-1]
        if own:
            assert shown == own[:5]
        else:
            assert all(ran[run_id][1] == code_of(path) for run_id in shown)
        assert bool(row.apply) == bool(shown)
