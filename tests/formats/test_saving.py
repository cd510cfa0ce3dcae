"""Storing sizes and RAM in several nodes at once."""

import json

import pytest

from elyra_shm.errors import UserError
from elyra_shm.formats.files import save_nodes
from elyra_shm.settings import load_settings
from elyra_shm.step import NewValues
from elyra_shm.units import GB
from tests.support.compiled import KFP
from tests.support.pipelines import node, pipeline, save, volume


def store(path, dry_run=False, **changes):
    outcomes = save_nodes(path, lambda s: changes.get(s.name), load_settings(), dry_run=dry_run)
    return {outcome.before.name: outcome for outcome in outcomes}


def test_size_and_ram_in_one_edit(tmp_path):
    path = save(tmp_path / "a.pipeline", pipeline(node("a", "1G", memory=1), node("b")))
    outcomes = store(path, a=NewValues("2Gi", memory=4, memory_limit=5))
    expected = pipeline(node("a", "2Gi", memory=4, memory_limit=5), node("b"))
    assert json.loads(path.read_text()) == expected
    assert list(outcomes) == ["a"]
    assert outcomes["a"].before.ram_request == GB
    assert outcomes["a"].after.ram_request == 4 * GB


@pytest.mark.parametrize(
    "parameters", [{}, {"component_parameters": {}}, {"component_parameters": 1}]
)
def test_a_node_with_no_parameters_yet(tmp_path, parameters):
    path = save(
        tmp_path / "a.pipeline",
        pipeline(node("a") | {"app_data": {"ui_data": {}, "label": "a"} | parameters}),
    )
    store(path, a=NewValues("2Gi", 3, 5))
    stored = json.loads(path.read_text())["pipelines"][0]["nodes"][0]["app_data"]
    assert list(stored["component_parameters"].values()) == [{"size": "2Gi"}, 3, 5]


@pytest.mark.parametrize(
    ("bad", "change", "words"),
    [
        (node("bad", mounted_volumes=volume()), NewValues("1G", 1), "mount-conflict"),
        (node("bad"), NewValues("banana"), "invalid-size"),
        (node("bad", memory_limit=2), NewValues("1G", 3), "RAM limit"),
        (node("bad", op="custom"), NewValues("1G", 1), "no RAM fields"),
        (node("bad", op="custom", stored={"widget": "string"}), NewValues("1G"), "would overwrite"),
    ],
)
def test_a_node_that_cannot_be_saved_does_not_stop_the_others(tmp_path, bad, change, words):
    path = save(tmp_path / "a.pipeline", pipeline(bad, node("good")))
    outcomes = store(path, bad=change, good=NewValues("1G"))
    assert words in outcomes["bad"].problem
    assert outcomes["good"].problem is None
    assert json.loads(path.read_text()) == pipeline(bad, node("good", "1G"))


def test_a_dry_run_writes_nothing(tmp_path):
    path = save(tmp_path / "a.pipeline", pipeline(node("a")))
    assert store(path, dry_run=True, a=NewValues(memory_limit=1))["a"].after.ram_limit == GB
    assert json.loads(path.read_text()) == pipeline(node("a"))


def test_a_compiled_file_is_refused(tmp_path):
    (path := tmp_path / "a.yaml").write_text(KFP)
    with pytest.raises(UserError, match="it is compiled"):
        store(path, outer=NewValues("1G"))
