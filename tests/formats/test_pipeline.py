import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import cli
from tests.support.pipelines import KEY, node, pipeline, save, volume


@pytest.fixture
def path(tmp_path):
    nodes = [node("load", filename="nb/load.ipynb"), node("train", "1Gi"), node("größe", stored={})]
    return save(tmp_path / "test.pipeline", pipeline(*nodes, inner=[node("inner")]))


def in_format(version):
    document = pipeline(node("a", memory=2, mounted_volumes=["/data=claim"]))
    primary = document["pipelines"][0]
    primary["app_data"] = {"version": version}
    if version == 3:
        app_data = primary["nodes"][0]["app_data"]
        app_data |= app_data.pop("component_parameters")
    return document


def test_without_a_node_sets_the_default(path):
    assert "own: 1." in cli.ok("set", path, "2 gb")
    assert cli.quantities(path) == {"load": "2G", "train": "1Gi", "größe": "2G", "inner": "2G"}
    properties = json.loads(path.read_text())["pipelines"][0]["app_data"]["properties"]
    assert properties["pipeline_defaults"] == {KEY: {"size": "2 gb"}}


@pytest.mark.parametrize("name", ["load", "id-load", "load.ipynb", "nb/load.ipynb", " LOAD"])
def test_a_node_by_label_id_or_file(path, name):
    cli.ok("set", path, "auto", "--node", name, "--node", "inner", "--node", "größe")
    assert cli.quantities(path) == {
        "load": "auto",
        "train": "1Gi",
        "größe": "auto",
        "inner": "auto",
    }


def test_a_wrong_or_ambiguous_name_lists_candidates(path):
    before = path.read_bytes()
    assert "'load' (id=id-load), 'train'" in cli.refusal("set", path, 1, "--node", "trian")
    message = cli.refusal("set", path, 1, "--node", "load", "--node", "job.py")
    assert "names 3 nodes" in message
    assert "id-load" not in message
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_replacing_a_value_changes_no_other_byte(path, encoding, newline):
    text = path.read_text().replace('"x_pos": 40', '"x_pos" :\t4.0e1').replace("\n", newline)
    path.write_bytes(text.encode(encoding))
    cli.ok("set", path, "1,5 GB", "--node", "train")
    assert path.read_bytes() == text.replace('"1Gi"', '"1,5 GB"').encode(encoding)


@pytest.mark.parametrize("stored", [{"size": 512, "units": "Mi"}, {"units": "x"}, 3, None, [1], {}])
def test_what_was_stored_cannot_change_the_meaning(tmp_path, stored):
    path = save(tmp_path / "a.pipeline", pipeline(node("a", stored=stored)))
    cli.ok("set", path, "2", "--node", "a")
    assert cli.quantities(path) == {"a": "2G"}


def test_an_empty_size_clears(path):
    cli.ok("set", path, "", "--node", "train")
    assert cli.steps(path)["train"]["source"] is None


def test_output_leaves_the_original(path):
    before = path.read_bytes()
    cli.ok("set", path, "3G", "-o", path.with_name("copy.pipeline"))
    assert path.read_bytes() == before
    assert cli.quantities(path.with_name("copy.pipeline"))["load"] == "3G"


def test_a_size_that_would_be_an_error_is_not_written(tmp_path):
    path = save(tmp_path / "a.pipeline", pipeline(node("a", mounted_volumes=volume())))
    before = path.read_bytes()
    assert "mount-conflict" in cli.refusal("set", path, "1Gi", "--node", "a")
    assert "'banana'" in cli.refusal("set", path, "banana")
    assert path.read_bytes() == before


@pytest.mark.parametrize("version", range(3, 9))
def test_formats(tmp_path, version):
    path = save(tmp_path / "old.pipeline", in_format(version))
    assert "2 GB" in cli.ok("show", path)
    for arguments, since in (((), 7), (("--node", "a"), 4)):
        if version < since:
            assert "accept the migration" in cli.refusal("set", path, "1Gi", *arguments)
        else:
            cli.ok("set", path, "1Gi", *arguments)
            assert cli.quantities(path) == {"a": "1Gi"}


@pytest.mark.parametrize(("version", "fix"), [(2, "migration"), (9, "Upgrade elyra-shm")])
def test_other_formats(tmp_path, version, fix):
    assert fix in cli.refusal("show", save(tmp_path / "a.pipeline", in_format(version)))


@given(
    size=st.sampled_from(["off", "auto", "", "1,5 gb", "2"]),
    names=st.lists(st.sampled_from("abc")),
    indent=st.sampled_from([None, 0, 2, "\t"]),
)
def test_set_is_idempotent_and_keeps_the_rest(tmp_path_factory, size, names, indent):
    path = tmp_path_factory.mktemp("set") / "a.pipeline"
    path.write_text(
        json.dumps(pipeline(node("a"), node("b", 1), node("c", stored={})), indent=indent)
    )
    arguments = ("set", path, size, *(part for name in names for part in ("--node", name)))
    cli.ok(*arguments)
    once = path.read_bytes()
    cli.ok(*arguments)
    assert path.read_bytes() == once
    stored = {"a": {}, "b": {"size": 1}, "c": {"stored": {}}} | {n: {"size": size} for n in names}
    default = {} if names else {"default": size}
    assert json.loads(once) == pipeline(*(node(n, **s) for n, s in stored.items()), **default)
