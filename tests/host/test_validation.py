"""Elyra's validation and `elyra-shm` tell one story."""

import json
import re
import shutil

import pytest

from tests.support import cli
from tests.support.findings_table import EXPECTED, LOADER, NODES, SITE
from tests.support.pipelines import KEY, limits, memory_volumes, node, pipeline, save, volume
from tests.support.workbench import STOCK

RUNTIME_TYPES = {"kfp": "KUBEFLOW_PIPELINES", "local": "LOCAL"}


def listed(report):
    return [(s["name"], f["code"], f["severity"]) for s in report["steps"] for f in s["findings"]]


def messages(report):
    return [
        (s["name"], f["message"], f["severity"]) for s in report["steps"] for f in s["findings"]
    ]


def in_the_editor(lab, document):
    request = {"path": "a.pipeline", "pipeline": document}
    rows = lab.request("POST", "elyra-shm/check", json=request).json()["rows"]
    return [(row["name"], *each.values()) for row in rows for each in row["field"]["findings"]]


def printed(result):
    lines = re.findall(rf"\[(\w+)\]\[(.*?)\]\[{KEY}\] - (.*) \[([a-z-]+)\]", result.stdout)
    return sorted(
        (name, code, severity.lower(), message) for severity, name, message, code in lines
    )


def test_validate_agrees_with_show(workbench, monkeypatch):
    monkeypatch.setenv("ELYRA_SHM_MAX", SITE["ELYRA_SHM_MAX"])
    (workbench.root / "loader.py").write_text(LOADER)
    result = workbench.cli("validate", pipeline(*NODES), "--runtime-config", "kfp", env=SITE)
    shown = cli.steps(workbench.root / "test.pipeline")
    findings = [(name, *each.values()) for name, step in shown.items() for each in step["findings"]]
    assert result.returncode == 1
    assert printed(result) == sorted(findings)
    assert len(findings) == len(EXPECTED)


@pytest.mark.parametrize("runtime", RUNTIME_TYPES)
def test_the_editor_show_and_validation_agree_on_each_runtime(lab, runtime):
    document = pipeline(
        node("own", "auto"), node("claim", mounted_volumes=volume()), runtime_type=None
    )
    validated = lab.issues(document, "kfp" if runtime == "kfp" else None)
    assert (("own", "not-applied", "hint") in validated) == (runtime == "local")
    path = save(lab.root / "agree.pipeline", document)
    shown = json.loads(cli.ok("show", "--json", "--runtime", runtime, path))
    assert listed(shown) == validated
    document["pipelines"][0]["app_data"]["runtime_type"] = RUNTIME_TYPES[runtime]
    assert in_the_editor(lab, document) == messages(shown)


def test_all_three_say_that_the_host_cannot_carry_a_size(lab):
    document = pipeline(node("a", 1))
    # An old kfp-kubernetes, as far as its metadata tells. Both processes look in this folder first.
    metadata = lab.root / "kfp_kubernetes-1.2.0.dist-info"
    metadata.mkdir()
    try:
        (metadata / "METADATA").write_text("Name: kfp-kubernetes\nVersion: 1.2.0\n")
        path = save(lab.root / "old.pipeline", document)
        shown = json.loads(lab.workbench.run([*cli.COMMAND, "show", "--json", path]).stdout)
        assert lab.issues(document) == listed(shown) == [("a", "not-applied", "error")]
        assert in_the_editor(lab, document) == messages(shown)
    finally:
        shutil.rmtree(metadata)


def test_a_local_run_says_that_the_size_is_not_applied(workbench):
    document = pipeline(node("own", "1Gi"), node("heir"), default="2 gb", runtime_type=None)
    result = workbench.cli("run", document)
    assert result.returncode == 0, result.stdout
    heir, own = printed(result)
    assert heir[:3] == ("heir", "not-applied", "hint")
    assert own[:3] == ("own", "not-applied", "hint")
    assert "2 GB" in heir[3]


def test_settings_have_one_effect_in_the_server_and_on_the_command_line(lab):
    document = pipeline(node("heir"), node("auto", "auto"))
    config = lab.workbench.home / "config" / "jupyter_elyra_shm_config.py"
    try:
        config.write_text("c.SharedMemory.default_size = '1Gi'\nc.SharedMemory.max_size = 4")
        expected = {"heir": "1Gi", "auto": "3815Mi"}
        assert (
            limits(lab.export(document))
            == limits(lab.workbench.cli_export(document)[1])
            == expected
        )

        config.write_text("c.SharedMemory.enabled = False")
        assert limits(lab.export(document)) == {"heir": None, "auto": None}
        assert lab.issues(document) == [("auto", "not-applied", "hint")]

        config.write_text("c.SharedMemory.strict = True")
        assert lab.try_export(pipeline(node("a", "1Mi")))[0].status_code == 400

        config.write_text("c.SharedMemory.max_size = 'lots'")
        assert limits(lab.export(pipeline(node("unsized")))) == {"unsized": None}
        reply, exported = lab.try_export(document)
        assert reply.status_code == 400
        assert exported is None
        assert "SharedMemory.max_size in" in reply.text
    finally:
        config.unlink()


def test_set_on_a_stock_export_gives_our_mounts(lab):
    def three(*sizes):
        return pipeline(*(node(name, size) for name, size in zip("abc", sizes, strict=True)))

    path = lab.root / "stock.yaml"
    path.write_text(lab.workbench.cli_export(three(0, 0, 0), prelude=STOCK)[1])
    cli.ok("set", path, "512mb")
    cli.ok("set", path, "auto", "--node", "b")
    cli.ok("set", path, "off", "--node", "c")
    ours = lab.export(three("512mb", "auto", "off"))
    assert memory_volumes(path.read_text()) == memory_volumes(ours)
    assert limits(ours) == cli.quantities(path) == {"a": "512M", "b": "auto", "c": None}
