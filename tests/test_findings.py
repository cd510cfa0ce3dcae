import pytest

from tests.support import cli
from tests.support.findings_table import EXPECTED, LOADER, NODES, SITE
from tests.support.pipelines import node, pipeline, save, volume


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.pipeline"


def test_each_fires_and_stays_quiet(path, monkeypatch):
    monkeypatch.setenv("ELYRA_SHM_MAX", SITE["ELYRA_SHM_MAX"])
    path.with_name("job.py").touch()
    path.with_name("loader.py").write_text(LOADER)
    assert cli.findings(save(path, pipeline(*NODES))) == EXPECTED
    assert cli.quantities(path)["auto"] == "200G"


def test_messages_give_the_numbers_and_the_source(path):
    save(path, pipeline(node("a", memory=2, memory_limit=4), default="8Gi"))
    limit, request = (each["message"] for each in cli.steps(path)["a"]["findings"])
    assert "8 GiB" in limit
    assert "pipeline default" in limit
    assert "4 GB" in limit
    assert "2 GB" in request


def test_a_default_volume_conflicts_like_the_nodes_own(path):
    save(path, pipeline(node("own", 1), node("heir"), default=2, mounted_volumes=volume()))
    expected = [("own", "mount-conflict", "warning"), ("heir", "mount-conflict", "hint")]
    assert cli.findings(path) == expected


def test_a_volume_at_dev_shm_is_named_as_a_workaround(path):
    save(path, pipeline(node("a", 10, mounted_volumes=volume())))
    shown = cli.ok("show", path)
    assert "volume 'scratch'" in shown.splitlines()[1]
    assert "workaround" in shown


def test_strict_refuses_a_size_beside_a_volume(path, monkeypatch):
    monkeypatch.setenv("ELYRA_SHM_STRICT", "1")
    save(path, pipeline(node("a", 10, mounted_volumes=volume())))
    assert cli.findings(path) == [("a", "mount-conflict", "error")]


def test_auto_with_no_ram_limit_is_no_finding(path):
    assert cli.findings(save(path, pipeline(node("free", "auto")))) == []


def test_site_default_comes_last(path, monkeypatch):
    monkeypatch.setenv("ELYRA_SHM_DEFAULT", "3Gi")
    save(path, pipeline(node("heir"), node("out", "off")))
    assert [(s["quantity"], s["source"]) for s in cli.steps(path).values()] == [
        ("3Gi", "site"),
        (None, "node"),
    ]
    assert cli.quantities(save(path, pipeline(node("heir"), default=1))) == {"heir": "1G"}


def test_strict_makes_errors_of_warnings_but_not_of_hints(path, monkeypatch):
    monkeypatch.setenv("ELYRA_SHM_STRICT", "1")
    save(path, pipeline(node("a", "1Mi"), node("b", gpu=2)))
    assert [severity for *_, severity in cli.findings(path)] == ["error", "hint"]


def test_mounts_turned_off(path, monkeypatch):
    monkeypatch.setenv("ELYRA_SHM_ENABLED", "false")
    save(path, pipeline(node("a", 1), node("b", gpu=2), node("c", "off")))
    assert cli.findings(path) == [("a", "not-applied", "hint")]
    assert cli.quantities(path)["a"] is None


@pytest.mark.parametrize(("runtime", "count"), [("APACHE_AIRFLOW", 1), ("KUBEFLOW_PIPELINES", 0)])
def test_airflow_operators(path, runtime, count):
    save(path, pipeline(node("op", 1, op="catalog:1"), node("script", 1), runtime_type=runtime))
    assert cli.findings(path) == [("op", "not-applied", "hint")] * count
