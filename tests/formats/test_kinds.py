"""Each kind of file is read as what it is, or refused by its real name."""

import json

import pytest
import yaml

from tests.support import cli
from tests.support.compiled import ARGO, KFP, kfp_with, shm
from tests.support.pipelines import KEY, limits, node, pipeline, save

ARGO_HEAD = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\n"
KFP_HEAD = "apiVersion: pipelines.kubeflow.org/v2beta1\n"
SIZED = kfp_with(emptyDirMounts=[shm(sizeLimit="1Gi")])
IMAGE_LINE = "        image: example/python:3  # pinned by ops\n"


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "a.yaml").write_text(text)
        return tmp_path / "a.yaml"

    return write


def as_manifest(text, platform_key="platformSpec"):
    spec = dict(zip(("pipelineSpec", platform_key), yaml.safe_load_all(text), strict=False))
    return f"{KFP_HEAD}kind: PipelineVersion\n{yaml.safe_dump({'spec': spec})}"


REFUSED = {
    "backend": (
        ARGO.replace("load", "system-container-driver"),
        "v2 backend",
    ),
    "reference": (ARGO_HEAD + "spec: {workflowTemplateRef: {name: t}}", "workflowTemplateRef"),
    "misspelt call": (ARGO.replace("template: load", "template: lod"), "'lod'"),
    "tekton": ("apiVersion: tekton.dev/v1beta1\nkind: PipelineRun", "a Tekton PipelineRun"),
    "recurring": ("kind: ScheduledWorkflow", "a ScheduledWorkflow"),
    "two": (f"{ARGO}---\n{ARGO}", "2 pipelines (Workflow)"),
    "list": (
        yaml.safe_dump({"kind": "List", "items": [yaml.safe_load(ARGO)]}),
        "a Kubernetes List",
    ),
    "helm": (ARGO_HEAD + "metadata:\n  name: {{ .Release.Name }}", "a Helm template"),
    "no version": (KFP_HEAD + "kind: Pipeline", "Give its PipelineVersion"),
    "no spec": (KFP_HEAD + "kind: PipelineVersion", "with no pipelineSpec"),
    "job": (json.dumps({"pipelineSpec": yaml.safe_load(KFP)}), "API reply"),
    "snake_case": ("deployment_spec: {executors: {}}\nroot: {dag: {tasks: {}}}", "snake_case"),
    "header only": ("# PIPELINE DEFINITION\n# Name: a", "cut short"),
    "openapi": ("openapi: 3.0.0\ncomponents: {schemas: {}}", "Elyra .pipeline"),
    "other workflow": ("apiVersion: example.org/v1\nkind: Workflow", "Elyra .pipeline"),
    "misspelt kind": (ARGO.replace("kind: Workflow", "kind: workflow"), "kind is 'workflow'"),
    "tab": (ARGO.replace("  entrypoint", "\tentrypoint"), "a tab"),
    "no-break space": (ARGO.replace("apiVersion: ", "apiVersion:\xa0"), "a no-break space"),
    "fence": (f"```yaml\n{ARGO}```", "a Markdown fence"),
    "other json": ('{"pipelines": [{"name": "a"}]}', "Elyra .pipeline"),
    "platform": (
        SIZED.replace("kubernetes:", "k8s:"),
        "`platforms.k8s",
    ),
    "a name with _": (
        SIZED.replace("kubernetes:", "k8s:").replace("exec-shared", "exec_shared"),
        "nothing reads",
    ),
    "protobuf's spelling": (
        SIZED.replace("    deploymentSpec", "    deployment_spec"),
        "camelCase",
    ),
    "executors": (SIZED.replace("      executors:", "      executor:"), "nothing reads"),
    "platformSpec": (as_manifest(SIZED, "platformspec"), "under `spec.platformspec"),
    "after a manifest": (as_manifest(KFP) + SIZED.removeprefix(KFP), "nothing reads"),
    "in the settings": (kfp_with(volumeMounts=[{"mountPath": "/dev/shm"}]), "nothing reads"),
    "in the container": (
        KFP.replace(IMAGE_LINE, IMAGE_LINE + "        volumeMounts: [{mountPath: /dev/shm}]\n"),
        "exec-shared.container.volumeMounts`",
    ),
    "in the executor": (
        KFP.replace(IMAGE_LINE, IMAGE_LINE + "        volumes: [{emptyDir: {medium: Memory}}]\n"),
        "volumes.emptyDir`",
    ),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_refused_for_what_it_is(write, kind):
    text, words = REFUSED[kind]
    path = write(text)
    assert words in cli.refusal("show", path)
    assert words in cli.refusal("set", path, "1Gi")
    assert path.read_text() == text


def test_a_manifest_from_kfps_compiler(tmp_path):
    from kfp import compiler, dsl, kubernetes
    from kfp.compiler.compiler_utils import KubernetesManifestOptions

    @dsl.container_component
    def job():
        return dsl.ContainerSpec(image="example/python:3", command=["true"])

    def compiled(name, size=None):
        @dsl.pipeline(name="two")
        def two():
            job().set_display_name("first")
            second = job().set_display_name("second")
            if size:
                kubernetes.empty_dir_mount(second, "elyra-shm", "/dev/shm", "Memory", size)

        compiler.Compiler().compile(
            two,
            str(tmp_path / name),
            kubernetes_manifest_format=True,
            kubernetes_manifest_options=KubernetesManifestOptions(include_pipeline_manifest=True),
        )
        return tmp_path / name

    ours, theirs = compiled("ours.yaml"), compiled("theirs.yaml", "2Gi")
    unsized = ours.read_text()
    assert cli.quantities(theirs) == {"first": None, "second": "2Gi"}
    cli.ok("set", ours, "2Gi", "--node", "second")
    assert list(yaml.safe_load_all(ours.read_text())) == list(
        yaml.safe_load_all(theirs.read_text())
    )
    cli.ok("set", ours, "off")
    assert ours.read_text() == unsized


def test_another_objects_mount_beside_a_manifest_is_its_own_affair(write):
    path = write(as_manifest(SIZED) + "---\nkind: Pod\nvolumeMounts: [{mountPath: /dev/shm}]\n")
    cli.ok("set", path, "2Gi", "--node", "inner")
    assert cli.quantities(path) == {"outer": "1Gi", "inner": "2Gi"}


def test_the_platform_document_may_come_first(write):
    path = write(SIZED.removeprefix(KFP) + "---\n" + KFP)
    cli.ok("set", path, "2Gi")
    assert cli.quantities(path) == {"outer": "2Gi", "inner": "2Gi"}
    cli.ok("set", path, "off")
    assert limits(path.read_text()) == {"outer": None, "inner": None}


def test_a_pod_in_a_parameter_is_only_data(write):
    pod = "        inputs: {parameters: {pod: {runtimeValue: {constant: {mountPath: /dev/shm}}}}}\n"
    cli.ok("show", write(KFP.replace("      outer:\n", "      outer:\n" + pod)))


def test_the_field_that_kfp_declares_and_never_reads(write):
    path = write(kfp_with(enabledSharedMemory={"volumeName": "shm", "size": "1Gi"}))
    assert ("outer", "not-applied", "hint") in cli.findings(path)


@pytest.mark.parametrize("had_mount", [True, False])
def test_a_kfp_sidecar_goes_on_sharing(write, had_mount):
    def settings(name, size):
        mounts = [{"volumeName": name, "mountPath": "/dev/shm"}]
        return {
            "emptyDirMounts": [shm(volumeName=name, sizeLimit=size)],
            "initContainers": [{"name": "side", "volumeMounts": mounts}],
        }

    unsized = {"initContainers": [{"name": "side"}]}
    path = write(kfp_with(**(settings("dshm", "1Gi") if had_mount else unsized)))
    for size, expected in (("2Gi", settings("elyra-shm", "2Gi")), ("off", unsized)):
        cli.ok("set", path, size)
        documents = list(yaml.safe_load_all(path.read_text()))
        assert documents == list(yaml.safe_load_all(kfp_with(**expected)))


def test_a_size_on_a_supernode_itself(tmp_path):
    document = pipeline(node("outside"), inner=[node("inside")])
    supernode = document["pipelines"][0]["nodes"][-1]
    supernode["app_data"]["component_parameters"][KEY] = {"size": "2Gi"}
    path = save(tmp_path / "a.pipeline", document)
    (tmp_path / "job.py").touch()
    assert cli.findings(path) == [("inside", "not-applied", "hint")]
    assert "the supernode 'group'" in cli.ok("show", path)
    assert cli.quantities(path)["inside"] is None


def test_a_size_on_a_supernode_two_levels_up(tmp_path):
    document = pipeline(inner=[node("inside")])
    primary = document["pipelines"][0]
    document["pipelines"].append({"id": "middle", "nodes": primary["nodes"]})
    app_data = {"label": "top", "component_parameters": {KEY: {"size": 2}}}
    reference = {"pipeline_id_ref": "middle"}
    primary["nodes"] = [{"type": "super_node", "subflow_ref": reference, "app_data": app_data}]
    assert "the supernode 'top'" in cli.ok("show", save(tmp_path / "a.pipeline", document))
