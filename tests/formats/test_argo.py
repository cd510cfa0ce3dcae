"""Argo's kinds of object and of step, and the containers beside the main one."""

import json
import re

import pytest
import yaml

from elyra_shm.formats.files import open_pipeline
from tests.support import cli
from tests.support.compiled import ARGO, KFP

RAM = {"name": "ram", "emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}}
AT_SHM = {"name": "ram", "mountPath": "/dev/shm"}
PLAIN = {"name": "plain", "container": {"image": "i"}}


@pytest.fixture
def write(tmp_path):
    def write(*templates, **spec):
        workflow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow"}
        text = yaml.safe_dump(workflow | {"spec": {"templates": list(templates)} | spec})
        (tmp_path / "a.yaml").write_text(text)
        return tmp_path / "a.yaml"

    return write


def container(*mounts, **more):
    return {"image": "i"} | ({"volumeMounts": list(mounts)} if mounts else {}) | more


def with_sidecar(main, sidecar, **more):
    return {"name": "job", "container": main, "sidecars": [{"name": "side"} | sidecar]} | more


def mounted(path):
    """For the first template's main container and its sidecar: the volume at each path."""
    spec = yaml.safe_load(path.read_text())["spec"]
    template = spec["templates"][0]
    volumes = {v["name"]: v for v in spec.get("volumes", []) + template.get("volumes", [])}
    return [
        {mount["mountPath"]: volumes[mount["name"]] for mount in each.get("volumeMounts", [])}
        for each in (template["container"], *template["sidecars"])
    ]


@pytest.mark.parametrize("kind", ["WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow"])
def test_other_objects_with_a_workflows_spec(tmp_path, kind):
    document = yaml.safe_load(ARGO) | {"kind": kind}
    if kind == "CronWorkflow":
        document["spec"] = {"schedule": "0 * * * *", "workflowSpec": document["spec"]}
    (path := tmp_path / "a.yaml").write_text("kind: ConfigMap\n---\n" + yaml.safe_dump(document))
    cli.ok("set", path, "1Gi", "--node", "train")
    assert cli.quantities(path) == {"load": None, "train": "1Gi"}
    assert path.read_text().startswith("kind: ConfigMap\n---\n")


UNSIZABLE = {
    "containerSet": {"name": "odd", "containerSet": {"containers": [container()]}},
    "resource": {"name": "odd", "resource": {"manifest": "kind: PyTorchJob\n"}},
    "inline": {"name": "all", "steps": [[{"name": "odd", "inline": {"container": container()}}]]},
    "templateRef": {
        "name": "all",
        "dag": {"tasks": [{"name": "odd", "templateRef": {"name": "x"}}]},
    },
    "podSpecPatch": PLAIN
    | {
        "name": "odd",
        "podSpecPatch": r'{"containers":[{"volumeMounts":[{"mountPath":"\/dev\/shm"}]}]}',
    },
    "at run time": PLAIN | {"name": "odd", "podSpecPatch": "{{inputs.parameters.patch}}"},
    "does not define": {"name": "odd", "container": container(AT_SHM)},
    "sets its mount": {
        "name": "odd",
        "container": container(AT_SHM),
        "volumes": [RAM],
        "podSpecPatch": "volumes: [{name: ram, emptyDir: {sizeLimit: 9Gi}}]",
    },
}


@pytest.mark.parametrize("words", UNSIZABLE)
def test_a_step_that_we_cannot_size_is_named_and_left_alone(write, words):
    path = write(UNSIZABLE[words], PLAIN)
    [row] = [line for line in cli.ok("show", path).splitlines() if line.startswith("odd ")]
    assert "cannot tell" in row
    assert cli.findings(path) == [("odd", "not-applied", "hint")]
    assert words in cli.refusal("set", path, "2Gi", "--node", "odd")
    assert words in cli.ok("set", path, "2Gi")
    assert cli.quantities(path) == {"plain": "2Gi", "odd": None}
    assert yaml.safe_load(path.read_text())["spec"]["templates"][0] == UNSIZABLE[words]


@pytest.mark.parametrize(
    "spec",
    [
        {"podSpecPatch": "containers: [{name: main, volumeMounts: [{mountPath: /dev/shm}]}]"},
        {"templateDefaults": {"container": container(AT_SHM)}},
    ],
)
def test_a_mount_that_the_workflow_lays_over_every_step(write, spec):
    assert next(iter(spec)) in cli.refusal("set", write(PLAIN, **spec), "2Gi")


def test_a_patch_of_resources_alone_is_no_obstacle(write):
    patch = '{"containers": [{"name": "main", "resources": {"limits": {"cpu": "{{inputs.x}}"}}}]}'
    cli.ok("set", path := write(PLAIN | {"podSpecPatch": patch}), "2Gi")
    assert cli.quantities(path) == {"plain": "2Gi"}


def test_a_claim_that_the_workflow_makes_is_a_data_volume(write):
    job = {"name": "job", "container": container(AT_SHM)}
    path = write(job, volumeClaimTemplates=[{"metadata": {"name": "ram"}}])
    assert cli.findings(path) == [("job", "mount-conflict", "hint")]


def test_kfps_volume_op_is_no_step(write):
    claim = {
        "name": "claim",
        "resource": {"manifest": "apiVersion: v1\nkind: PersistentVolumeClaim\n"},
    }
    assert list(cli.steps(write(claim, PLAIN))) == ["plain"]


@pytest.mark.parametrize(
    "user",
    [
        {"containerSet": {"volumeMounts": [AT_SHM]}},
        {"steps": [[{"name": "call", "templateRef": {"name": "elsewhere"}}]]},
        {"container": container(), "podSpecPatch": "volumeMounts:\n- name: ram\n  mountPath: /x"},
    ],
)
def test_a_volume_stays_while_anything_uses_it(write, user):
    job = {"name": "job", "container": container(AT_SHM)}
    path = write(job, {"name": "odd"} | user, volumes=[RAM])
    cli.ok("set", path, "2Gi", "--node", "job")
    assert yaml.safe_load(path.read_text())["spec"]["volumes"] == [RAM]


@pytest.mark.parametrize("where", ["/dev/shm", "/shared"])
@pytest.mark.parametrize("owner", ["template", "workflow"])
def test_a_sidecar_goes_on_sharing_the_volume(write, owner, where):
    job = with_sidecar(container(AT_SHM), container(AT_SHM | {"mountPath": where}))
    path = write(job | {"volumes": [RAM]}) if owner == "template" else write(job, volumes=[RAM])
    cli.ok("set", path, "2Gi")
    main, sidecar = mounted(path)
    assert main["/dev/shm"]["emptyDir"]["sizeLimit"] == "2Gi"
    assert sidecar == {where: main["/dev/shm"]}


def test_a_sidecar_that_shared_the_pods_own_follows_there_and_back(write):
    path = write(with_sidecar(container(), container()))
    before = path.read_text()
    cli.ok("set", path, "2Gi")
    main, sidecar = mounted(path)
    assert sidecar["/dev/shm"] == main["/dev/shm"]
    cli.ok("set", path, "off")
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("main", "sidecar"),
    [
        (container(AT_SHM), container()),
        (container(), container(AT_SHM)),
        (container(), container(mirrorVolumeMounts=True)),
    ],
)
def test_a_sidecar_that_needs_no_change_gets_none(write, main, sidecar):
    path = write(with_sidecar(main, sidecar), volumes=[RAM])
    before = mounted(path)[1]
    cli.ok("set", path, "2Gi")
    assert mounted(path)[1] == before


def test_another_folder_on_the_same_volume_keeps_its_size(write):
    cache = AT_SHM | {"mountPath": "/cache"}
    path = write(with_sidecar(container(AT_SHM, cache), container(cache), volumes=[RAM]))
    cli.ok("set", path, "2Gi")
    main, sidecar = mounted(path)
    assert main["/cache"] == RAM
    assert sidecar == {"/cache": RAM}


def test_off_will_not_part_a_sidecar_from_the_main_container(write):
    job = with_sidecar(container(AT_SHM), container(AT_SHM | {"mountPath": "/shared"}))
    assert "'side' mounts" in cli.refusal("set", write(job, volumes=[RAM]), "off")


def test_a_first_mount_only_adds_lines(tmp_path):
    text = ARGO.replace("{name: dshm, mountPath: /dev/shm/}", '{name: data, mountPath: "/b"} # why')
    (path := tmp_path / "a.yaml").write_text(text)
    cli.ok("set", path, "2Gi")
    assert set(text.splitlines()) <= set(path.read_text().splitlines())


def test_a_script_that_is_written_anew_stays_readable(write):
    shared = container(args=["cd /data\nls\n"])
    path = write({"name": "a", "container": shared}, {"name": "b", "container": shared})
    cli.ok("set", path, "2Gi", "--node", "a")
    assert "- |\n        cd /data\n        ls\n" in path.read_text()


def test_a_steps_command_holds_its_inline_code(write):
    path = write(
        {"name": "a", "container": container(command=["sh", "-c"], args=["sleep", 1])},
        {"name": "b", "script": container(command=["python"], source="print()")},
    )
    commands = [step.command for step in open_pipeline(path).content.steps]
    assert commands == [("sh", "-c", "sleep", "1"), ("python", "-c", "print()")]


def patch(memory, name="main"):
    main = {"name": name, "resources": {"limits": {"memory": "?"}}}
    return json.dumps({"containers": [main]}).replace('"?"', memory)


def shown_limit(path):
    return re.split(r"  +", cli.ok("show", path).splitlines()[1])[4]


@pytest.mark.parametrize(
    ("own", "template", "workflow", "limit"),
    [
        ("1Gi", "", "", "1 GiB"),
        ("{{inputs.parameters.ram}}", "", "", "at run time"),
        ("1Gi", "", patch("3Gi"), "3 GiB"),
        ("1Gi", patch('"2Gi"'), patch("3Gi"), "2 GiB"),
        ("1Gi", patch('"{{inputs.parameters.ram}}Gi"'), "", "at run time"),
        ("1Gi", patch("{{inputs.parameters.ram}}"), "", "at run time"),
        ("1Gi", patch("2Gi", name="wait"), "{not: [yaml", "1 GiB"),
    ],
)
def test_a_ram_limit_from_a_patch_or_a_parameter(write, own, template, workflow, limit):
    main = container(resources={"limits": {"memory": own}})
    path = write({"name": "a", "container": main, "podSpecPatch": template}, podSpecPatch=workflow)
    assert shown_limit(path) == limit


def test_a_ram_limit_from_a_kfp_parameter(tmp_path):
    parameter = "resourceMemoryLimit: \"{{$.inputs.parameters['ram']}}\""
    (path := tmp_path / "a.yaml").write_text(KFP.replace("memoryLimit: 4.0", parameter))
    assert shown_limit(path) == "at run time"
