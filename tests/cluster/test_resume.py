"""`run --resume` with real Elyra, its real bootstrapper and real MinIO. The steps have no pods."""

import json

import pytest

from elyra_shm.cli import run_waiting
from elyra_shm.cluster.bucket import Bucket
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.receipts import receipt_of
from elyra_shm.errors import UserError
from examples.sandbox import add_kfp_runtime, storage
from tests.support import cli
from tests.support.kfp_play import play
from tests.support.minio_server import minio_server
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import BUCKET, client

# Each step's output holds all that went into it.
CODE = {
    "utils.py": "ROWS = 'rows'",
    "load.py": "from utils import ROWS\nopen('data.csv', 'w').write(ROWS)",
    "fit.py": (
        "import os\nos.mkdir('out')\n"
        "open('out/model é', 'w').write(opn('data.csv').read() + ' fit')"
    ),
    "report.py": (
        "model = opn('out/model é').read()\n"
        "open('report.txt', 'w').write(model + open('data.csv').read())"
    ),
}
ALL = ["fit", "load", "report"]


class Project:
    def __init__(self, folder, api, s3):
        self.folder = folder
        self.api = api
        self.s3 = s3
        self.bucket = Bucket(storage(s3), "dev")
        for name, code in CODE.items():
            (folder / name).write_text(code)
        document = pipeline(
            node("load", filename="load.py", dependencies=["utils.py"], outputs=["data.csv"]),
            node("fit", filename="fit.py", after=["load"], outputs=["out/model é"]),
            node("report", filename="report.py", after=["fit"], outputs=["report.txt"]),
            cos_object_prefix="team/",
        )
        self.path = save(folder / "chain.pipeline", document)

    def edit(self, name, old, new):
        path = self.folder / name
        path.write_text(path.read_text().replace(old, new))

    def resume(self, *options):
        """The exit status, the plan's reasons, and the labels of the tasks that were submitted."""
        earlier_runs = list(self.api.runs)
        before = [self.objects_of(run) for run in earlier_runs]
        result = cli.run("run", self.path, "--resume", "--json", *options)
        assert [self.objects_of(run) for run in earlier_runs] == before
        plan = json.loads("{" + f"\n{result.output}".rpartition("\n{\n")[2])["plan"]
        labels = [label for run in self.api.runs[len(earlier_runs) :] for label in run.labels]
        return result.exit_code, [step["reason"] for step in plan], labels

    def folder_of(self, run):
        return receipt_of(self.bucket, Folders("team", self.path.name), run.id).folder

    def objects_of(self, run):
        return self.bucket.listing(f"{self.folder_of(run)}/", 99)

    def report(self):
        return self.bucket.read(f"{self.folder_of(self.api.runs[-1])}/report.txt", 99)[0]

    def delete(self, run, name):
        client(self.s3).remove_object(BUCKET, f"{self.folder_of(run)}/{name}")


@pytest.fixture
def project(tmp_path, monkeypatch, api):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr(run_waiting, "POLL_SECONDS", 0.2)
    api.on_submit = lambda run: play(run, tmp_path / "steps")
    with minio_server(tmp_path) as s3:
        add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=api.url)
        yield Project(tmp_path, api, s3)


def test_only_what_must_run_again_does(project, api, tmp_path):
    assert project.resume() == (1, [], ALL)

    project.edit("fit.py", "opn", "open")
    everything = project.bucket.listing("", 999)
    assert project.resume("--dry-run") == (0, [None, "changed", "follows"], [])
    assert project.bucket.listing("", 999) == everything
    assert project.resume() == (1, [None, "changed", "follows"], ["fit", "report"])

    # A resume of a resume needs nothing of the first run. In a new checkout, it needs --run.
    project.delete(api.runs[0], "data.csv")
    project.edit("report.py", "opn", "open")
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    for name in [*CODE, project.path.name]:
        (tmp_path / name).rename(checkout / name)
    project.folder = checkout
    project.path = checkout / project.path.name
    assert project.resume("--dry-run") == (0, [], [])
    assert project.resume("--run", api.runs[1].id) == (0, [None, None, "changed"], ["report"])
    assert project.report() == b"rows fitrows"
    assert len(api.uploads) == 1

    project.delete(api.runs[2], "out/model é")
    assert project.resume() == (0, [None, "output-missing", "follows"], ["fit", "report"])
    assert project.resume() == (0, [None, None, None], [])

    project.edit("utils.py", "rows", "more")
    assert project.resume() == (0, ["changed", "follows", "follows"], ALL)
    assert project.report() == b"more fitmore"
    assert [run.version is not None for run in api.runs] == [True, False, False, False, True]


def test_an_output_that_is_replaced_after_the_listing_is_not_copied(project):
    client(project.s3)
    project.bucket.write_json("old/data.csv", b"rows", 10)
    [listed] = project.bucket.listing("old/", 9)
    project.bucket.write_json("old/data.csv", b"more", 10)
    with pytest.raises(UserError, match="PreconditionFailed"):
        project.bucket.copy(listed, "new/data.csv")
