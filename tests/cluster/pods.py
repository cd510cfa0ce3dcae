"""A step of exported YAML as a pod. No KFP backend runs here, so this stands in for its driver."""

import sys
import uuid
from pathlib import Path

import elyra
import yaml

from tests.cluster.kubernetes import IMAGE, NODE

#: For an export whose steps fetch Elyra's bootstrapper from this machine, and not from GitHub.
OFFLINE = {
    "ELYRA_BOOTSTRAP_SCRIPT_URL": (Path(elyra.__file__).parent / "kfp/bootstrapper.py").as_uri(),
    "ELYRA_REQUIREMENTS_URL": "file:///dev/null",
}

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


def pod_for(exported, name, command=None):
    """The step's own command, or this one, with its variables, memory and emptyDirs.

    It runs as a user other than root. Like Argo's `wait`, a sidecar with no limits runs beside it.
    """
    spec, platform = yaml.safe_load_all(exported)
    [task] = [t for t in spec["root"]["dag"]["tasks"].values() if t["taskInfo"]["name"] == name]
    label = spec["components"][task["componentRef"]["name"]]["executorLabel"]
    stated = spec["deploymentSpec"]["executors"][label]["container"]
    settings = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"][label]

    pod_name, run_id = f"step-{uuid.uuid4().hex[:8]}", str(uuid.uuid4())
    variables = _IMAGE_VARIABLES | {"KFP_POD_NAME": pod_name}
    variables |= {v["name"]: v["value"].replace("{{workflow.uid}}", run_id) for v in stated["env"]}
    volumes = [{"name": "tmp", "emptyDir": {}}, {"name": "work", "emptyDir": {}}]
    mounts = [{"name": "tmp", "mountPath": "/tmp"}, {"name": "work", "mountPath": "/step"}]
    for each in settings.get("emptyDirMounts", []):
        volume_name = each.pop("volumeName")
        mounts.append({"name": volume_name, "mountPath": each.pop("mountPath")})
        volumes.append({"name": volume_name, "emptyDir": each})
    for index, path in enumerate(_HOST_PATHS):
        mounts.append({"name": f"host-{index}", "mountPath": path, "readOnly": True})
        volumes.append({"name": f"host-{index}", "hostPath": {"path": path}})
    main = {
        "name": "main",
        "command": ["/bin/sh", "-c", command] if command else stated["command"] + stated["args"],
        "workingDir": "/step",
        "env": [{"name": key, "value": value} for key, value in variables.items()],
        "resources": _resources(stated.get("resources", {})),
        "volumeMounts": mounts,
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
