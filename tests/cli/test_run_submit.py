"""What can go wrong between the plan of `elyra-shm run` and the start of its run."""

import uuid

import pytest

from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.kept import plan_for
from elyra_shm.cluster.receipts import receipt_of
from elyra_shm.errors import UserError
from elyra_shm.host import delivery, watching
from elyra_shm.host.runtimes import Runtimes
from elyra_shm.host.submit import submit_file
from examples.sandbox import add_kfp_runtime
from tests.support.kfp_play import Ending, play
from tests.support.pipelines import node, pipeline, save
from tests.support.reports import BUCKET, client
from tests.support.submitted import bucket_of


@pytest.fixture
def path(tmp_path, monkeypatch, api, s3):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=api.url)
    (tmp_path / "job.py").write_text("1")
    return tmp_path / f"p{uuid.uuid4().hex[:8]}.pipeline"


def receipt(s3, path, run_id):
    return receipt_of(bucket_of(s3), Folders("", path.name), run_id)


def test_nothing_is_kept_that_has_changed_since_the_plan(path, api, s3):
    document = pipeline(node("load", outputs=["data.csv"]), node("fit", after=["load"]))
    output = f"{receipt(s3, path, submit_file(save(path, document), 'dev')).folder}/data.csv"
    runtimes = Runtimes()
    cluster = runtimes.cluster_of(runtimes.choose(document, "dev"))
    cluster.bucket.write_json(output, b"rows", 10)
    play(api.runs[0], instead={"load": Ending(0, ""), "fit": Ending(1, "")})
    plan = plan_for(cluster, path, document)
    assert list(plan.kept) == ["id-load"]

    posts = list(api.posts)
    path.with_name("job.py").write_text("2")
    with pytest.raises(UserError, match="changed"):
        submit_file(path, "dev", plan=plan)
    assert api.posts == posts

    path.with_name("job.py").write_text("1")
    client(s3).remove_object(BUCKET, output)
    with pytest.raises(UserError, match="NoSuchKey"):
        submit_file(path, "dev", plan=plan)
    assert len(api.runs) == 1


def test_a_file_that_is_saved_while_elyra_packs_it_gets_no_digest(path, s3, monkeypatch):
    def save_meanwhile(*args, **kwargs):
        path.with_name("job.py").write_text("2")
        delivery.add_watcher(*args, **kwargs)

    monkeypatch.setattr(watching, "add_watcher", save_meanwhile)
    path.with_name("other.py").write_text("1")
    save(path, pipeline(node("saved"), node("other", filename="other.py")))
    nodes = receipt(s3, path, submit_file(path, "dev", watch_all=True)).nodes
    assert [key for key in nodes if nodes[key].digest.job] == ["id-other"]


def test_validation_warns_and_refuses_before_any_upload(path, api, capfd):
    warnings = []
    save(path, pipeline(node("gone", filename="gone.py"), node("bad", "lots")))
    with pytest.raises(UserError) as raised:
        submit_file(path, "dev", warn=warnings.append)
    first, *errors = str(raised.value).splitlines()
    assert path.name in first
    for lines in (errors, warnings):  # neither is linked to the other, of which Elyra warns
        assert [line.partition(":")[0] for line in lines] == ["gone", "bad"]
    assert api.posts == []
    assert capfd.readouterr() == ("", "")


def test_a_refused_variable_is_not_quoted(path):
    variables = [{"env_var": "DB PASSWORD", "value": "hunter2"}]
    with pytest.raises(UserError, match="env_vars") as raised:
        submit_file(save(path, pipeline(node("a", env_vars=variables))), "dev")
    assert "hunter2" not in str(raised.value)
