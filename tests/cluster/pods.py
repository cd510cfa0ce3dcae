"""An exported step as a pod. This stands in for KFP's driver and for Airflow's operator."""

import ast
import sys
import uuid
from pathlib import Path

import elyra
import jinja2
import nbformat
import yaml
from kubernetes import client as k8s

from elyra_shm.formats.shapes import mapping
from tests.cluster.kubernetes import IMAGE, NODE

#: For an export whose steps fetch Elyra's bootstrapper from this machine, and not from GitHub.
OFFLINE = {
    "ELYRA_BOOTSTRAP_SCRIPT_URL": (Path(elyra.__file__).parent / "kfp/bootstrapper.py").as_uri(),
    "ELYRA_REQUIREMENTS_URL": "file:///dev/null",
}

OFFLINE_AIRFLOW = {name: url.replace("/kfp/", "/airflow/") for name, url in OFFLINE.items()}

# The image is busybox. Python, its packages and curl come from this machine.
_HOST_PATHS = sorted({"/usr", sys.prefix, sys.base_prefix})
_IMAGE_VARIABLES = {
    "PATH": f"{Path(sys.executable).parent}:/bin:/usr/bin",
    "HOME": "/tmp",
    "USER": "step",
    "ELYRA_INSTALL_PACKAGES": "false",
    "PIP_NO_INDEX": "1",
}
_COMMON = {"image": IMAGE, "imagePullPolicy": "Never"}


def pod_for(exported, name, command=None, run_id=None):
    """A KFP step's own command, or this one, with its variables, memory and emptyDirs."""
    spec, *platform = yaml.safe_load_all(exported)
    [task] = [t for t in spec["root"]["dag"]["tasks"].values() if t["taskInfo"]["name"] == name]
    label = spec["components"][task["componentRef"]["name"]]["executorLabel"]
    stated = spec["deploymentSpec"]["executors"][label]["container"]
    settings = mapping(
        platform and platform[0], "platforms", "kubernetes", "deploymentSpec", "executors", label
    )

    pod_name = f"step-{uuid.uuid4().hex[:8]}"
    run_id = run_id or str(uuid.uuid4())
    variables = {
        v["name"]: v["value"].replace("{{workflow.uid}}", run_id) for v in stated.get("env", [])
    }
    variables["KFP_POD_NAME"] = pod_name
    volumes = []
    mounts = []
    for each in settings.get("emptyDirMounts", []):
        volume_name = each.pop("volumeName")
        mounts.append({"name": volume_name, "mountPath": each.pop("mountPath")})
        volumes.append({"name": volume_name, "emptyDir": each})
    command = ["/bin/sh", "-c", command] if command else stated["command"] + stated.get("args", [])
    for parameter, definition in mapping(spec, "root", "inputDefinitions", "parameters").items():
        placeholder = "{{$.inputs.parameters['" + parameter + "']}}"
        command = [word.replace(placeholder, definition["defaultValue"]) for word in command]
    resources = _resources(stated.get("resources", {}))
    return _pod(pod_name, command, variables, volumes, mounts, resources)


def pod_for_airflow(dag):
    """The pod of a DAG's only task. tests/hosts has real Airflow build such pods."""
    calls = (each for each in ast.walk(ast.parse(dag)) if isinstance(each, ast.Call))
    [task] = [call for call in calls if ast.unparse(call.func) == "KubernetesPodOperator"]
    code = {word.arg: ast.unparse(word.value) for word in task.keywords}

    def stated(name):
        return k8s.ApiClient().sanitize_for_serialization(eval(code[name], {"k8s": k8s}))

    def rendered(text):
        return jinja2.Template(text).render(ts_nodash="20260301T100000")

    command = [rendered(each) for each in stated("cmds") + stated("arguments")]
    variables = {name: rendered(value) for name, value in stated("env_vars").items()}
    name = f"task-{uuid.uuid4().hex[:8]}"
    return _pod(name, command, variables, stated("volumes"), stated("volume_mounts"), {})


def with_tmp(pod, folder):
    """The pod with this folder of the machine as its /tmp, or with None, no /tmp to write to.

    The confined kubelet keeps an emptyDir in memory, where a real one's is on a disk.
    """
    [volume] = [each for each in pod["spec"]["volumes"] if each["name"] == "tmp"]
    if folder:
        folder.chmod(0o777)
        del volume["emptyDir"]
        volume["hostPath"] = {"path": str(folder)}
    else:
        main = pod["spec"]["containers"][0]
        main["volumeMounts"] = [each for each in main["volumeMounts"] if each["name"] != "tmp"]
    return pod


def write_notebook(path, code):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    notebook.metadata.kernelspec = {"name": "python3", "language": "python", "display_name": "3"}
    nbformat.write(notebook, path)


def _pod(pod_name, command, variables, volumes, mounts, resources):
    """It has no root, and a read-only root. Like Argo's `wait`, a sidecar has no limits."""
    variables = _IMAGE_VARIABLES | variables
    volumes += [{"name": "tmp", "emptyDir": {}}, {"name": "work", "emptyDir": {}}]
    mounts += [{"name": "tmp", "mountPath": "/tmp"}, {"name": "work", "mountPath": "/step"}]
    for index, path in enumerate(_HOST_PATHS):
        mounts.append({"name": f"host-{index}", "mountPath": path, "readOnly": True})
        volumes.append({"name": f"host-{index}", "hostPath": {"path": path}})
    main = {
        "name": "main",
        "command": command,
        "workingDir": "/step",
        "env": [{"name": key, "value": value} for key, value in variables.items()],
        "resources": resources,
        "volumeMounts": mounts,
        "securityContext": {"readOnlyRootFilesystem": True},
    }
    return {
        "metadata": {"name": pod_name},
        "spec": {
            "containers": [main | _COMMON, {"name": "wait"} | _COMMON],
            "volumes": volumes,
            "securityContext": {"runAsUser": 1000, "runAsGroup": 1000},
            "nodeName": NODE,
            "hostNetwork": True,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
        },
    }


def _resources(stated):
    return {
        f"{kind.lower()}s": {"memory": stated[f"resourceMemory{kind}"]}
        for kind in ("Request", "Limit")
        if f"resourceMemory{kind}" in stated
    }
