import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import cli
from tests.support.compiled import ARGO, KFP, kfp_with, shm
from tests.support.pipelines import limits
from tests.support.size_table import ROUNDED


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "compiled.yaml").write_bytes(text.encode())
        return tmp_path / "compiled.yaml"

    return write


def test_a_platform_document_is_added_and_removed_again(write):
    path = write(KFP)
    cli.ok("set", path, "512mb")
    assert path.read_text().startswith(KFP + "---\n")
    assert limits(path.read_text()) == {"outer": "512M", "inner": "512M"}
    cli.ok("set", path, "off")
    assert path.read_text() == KFP


def test_one_task_of_a_shared_executor(write):
    from kfp import components

    path = write(
        kfp_with(emptyDirMounts=[shm(sizeLimit="1Gi")], podMetadata={"labels": {"a": "b"}})
    )
    cli.ok("set", path, "2Gi", "--node", "inner")
    text = path.read_text()
    assert limits(text) == {"outer": "1Gi", "inner": "2Gi"}
    assert text.count("a: b") == 2
    assert text.count("# pinned by ops") == 1
    loaded = components.load_component_from_file(str(path)).platform_spec
    assert len(loaded.platforms["kubernetes"].deployment_spec.executors) == 2


def test_other_mounts_stay(write):
    other = shm(mountPath="/cache", volumeName="elyra-shm")
    path = write(kfp_with(emptyDirMounts=[shm(mountPath="/dev/shm/"), other, shm()]))
    assert ("outer", "mount-conflict", "error") in cli.findings(path)
    cli.ok("set", path, "auto")
    assert path.read_text() == kfp_with(emptyDirMounts=[shm(volumeName="elyra-shm-2"), other])


def test_a_claim_at_dev_shm(write):
    text = kfp_with(pvcMount=[{"constant": "scratch", "mountPath": "/dev/shm"}])
    assert "'scratch'" in cli.refusal("set", write(text), "1Gi", "--node", "outer")
    assert "mount-conflict" in cli.refusal("set", write(text), "1Gi")


def test_one_size_for_all_yields_to_one_steps_claim(write):
    path = write(ARGO.replace("{name: dshm, mountPath", "{name: data, mountPath"))
    assert "hint: train" in cli.ok("set", path, "1Gi")
    assert cli.quantities(path) == {"load": "1Gi", "train": None}


def test_an_id_that_is_also_another_steps_label(write):
    path = write(KFP.replace("taskInfo: {name: inner}", "taskInfo: {name: outer}"))
    assert "id=comp-group/inner" in cli.refusal("set", path, 1, "--node", "outer")
    cli.ok("set", path, 1, "--node", "id=outer")
    assert cli.ok("show", path).count("1 GB") == 1


@pytest.mark.parametrize(
    ("mount", "code", "words"),
    [
        (shm(sizeLimit="512m"), "invalid-size", "0.512 bytes"),
        (shm(sizeLimit="2gb"), "invalid-size", "'2gb'"),
        (shm(sizeLimit=2), "invalid-size", "as 2 bytes"),
        (shm(medium="memory"), "invalid-size", "'memory'"),
        (shm(sizelimit="1Gi"), "invalid-size", "unknown key 'sizelimit'"),
        (shm(volumeName="Shared_Mem"), "invalid-size", "needs a volumeName"),
        (shm(medium=None), "not-applied", "on disk"),
        (shm(sizeLimit="4Gi"), "above-memory-limit", "4 GB"),
    ],
)
def test_read_as_kubernetes_would(write, mount, code, words):
    [finding] = cli.steps(write(kfp_with(emptyDirMounts=[mount])))["outer"]["findings"]
    assert finding["code"] == code
    assert words in finding["message"]


def test_site_settings_check_a_compiled_file_and_shape_a_new_mount(write, monkeypatch):
    monkeypatch.setenv("ELYRA_SHM_DEFAULT", "1G")
    monkeypatch.setenv("ELYRA_SHM_MAX", "2G")
    assert cli.quantities(write(KFP)) == {"outer": None, "inner": None}
    path = write(kfp_with(emptyDirMounts=[shm()]))
    assert ("outer", "above-site-max", "error") in cli.findings(path)
    assert "above-site-max" in cli.refusal("set", path, "3G")
    cli.ok("set", path, "auto")
    assert limits(path.read_text()) == {"outer": "1908Mi", "inner": "1908Mi"}
    assert cli.findings(path) == []
    assert "above-site-max" in cli.refusal("set", path, "1908Mi")
    path = write(kfp_with(emptyDirMounts=[shm(sizeLimit="1909Mi")]))
    assert ("outer", "above-site-max", "error") in cli.findings(path)


@pytest.mark.parametrize("start", [KFP, ARGO], ids=["kfp", "argo"])
@pytest.mark.parametrize(("size", "limit"), [*ROUNDED.items(), ("512M", "512M")])
def test_a_size_that_is_no_whole_number_of_pages_is_rounded_up(write, start, size, limit):
    path = write(start)
    cli.ok("set", path, size + "B")
    assert set(limits(path.read_text()).values()) == {limit}


def test_the_rounding_brings_no_finding(write):
    path = write(KFP.replace("{memoryLimit: 4.0}", "{memoryRequest: 4.0, memoryLimit: 5.0}"))
    cli.ok("set", path, "4G")
    assert cli.findings(path) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_argo(write, newline):
    path = write(ARGO.replace("\n", newline))
    assert cli.findings(path) == [("train", "invalid-size", "error")]
    cli.ok("set", path, "1Gi")
    text = path.read_bytes().decode()
    assert limits(text) == {"load": "1Gi", "train": "1Gi"}
    assert text.count("\n") == text.count(newline)
    assert all(comment in text for comment in ("# Compiled on", "# pinned by", "# The slow one"))
    assert "dshm" not in text
    cli.ok("set", path, "off")
    assert limits(path.read_text()) == {"load": None, "train": None}
    assert "claimName: data" in path.read_text()
    assert cli.findings(path) == [("train", "likely-needs-shm", "hint")]


UNENDED = """\
kind: Workflow
spec:
  templates:
  - name: fit  # it stays
    container:
      image: example
  - name: tell
    script:
      image: example
      source: |
        echo one
        echo done"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("style", ["|", ">", "|+", "|2-", "&code |  # why"])
@pytest.mark.parametrize("name", ["fit", "tell"])
def test_a_last_block_scalar_with_no_line_end(write, name, style, newline):
    before = UNENDED.replace("|", style).replace("\n", newline)
    path = write(before)
    cli.ok("set", path, "2Gi", "--node", name)
    after = path.read_bytes().decode()
    assert cli.quantities(path) == {"fit": None, "tell": None, name: "2Gi"}
    assert after.count("#") == before.count("#")
    old, new = (yaml.safe_load(text)["spec"]["templates"][1]["script"] for text in (before, after))
    assert new["source"] == old["source"]
    if name == "fit":
        cli.ok("set", path, "off")
        assert path.read_bytes().decode() == before


def test_a_change_behind_an_alias_stays_with_its_step(write):
    text = ARGO.replace("    container:\n", "    container: &same\n", 1)
    path = write(text.replace("  # The slow one\n", "  - {name: twin, container: *same}\n"))
    cli.ok("set", path, "1Gi", "--node", "load")
    assert cli.quantities(path)["load"] == "1Gi"
    assert cli.quantities(path)["twin"] is None
    assert path.read_text().startswith("# Compiled on Tuesday\n")
    assert "compiled: 2024-01-01T10:00:00\n" in path.read_text()


@settings(max_examples=30)
@given(
    start=st.sampled_from([KFP, kfp_with(emptyDirMounts=[shm(sizeLimit="2gb")]), ARGO]),
    edits=st.lists(st.tuples(st.sampled_from(["off", "auto", "1Gi", "512M"]), st.integers(-1, 1))),
)
def test_set_is_idempotent_and_touches_only_its_steps(tmp_path_factory, start, edits):
    path = tmp_path_factory.mktemp("set") / "compiled.yaml"
    path.write_text(start)
    expected = cli.quantities(path)
    for size, choice in edits[:3]:
        chosen = list(expected) if choice < 0 else [list(expected)[choice]]
        arguments = ("set", path, size, *(() if choice < 0 else ("--node", *chosen)))
        cli.ok(*arguments)
        once = path.read_text()
        cli.ok(*arguments)
        expected |= dict.fromkeys(chosen, None if size == "off" else size)
        assert path.read_text() == once
        assert cli.quantities(path) == expected
        assert "# pinned by ops" in once
