"""Building .pipeline documents, and reading mounts from compiled YAML without the product."""

import json

import yaml

KEY = "kubernetes_shared_mem_size"
IMAGE = "example/python:3"
UNSET = object()


def node(name, size=UNSET, *, after=(), op="execute-python-node", stored=UNSET, **parameters):
    if op.startswith("execute-"):
        parameters = {"filename": "job.py", "runtime_image": IMAGE} | parameters
    if size is not UNSET:
        parameters[KEY] = {"size": size}
    if stored is not UNSET:
        parameters[KEY] = stored
    links = [
        {"id": f"to-{name}", "node_id_ref": f"id-{p}", "port_id_ref": "outPort"} for p in after
    ]
    return {
        "id": f"id-{name}",
        "type": "execution_node",
        "op": op,
        "app_data": {
            "label": name,
            "component_parameters": parameters,
            "ui_data": {"label": name, "x_pos": 40, "y_pos": 40},
        },
        "inputs": [{"id": "inPort", "links": links}],
        "outputs": [{"id": "outPort"}],
    }


def volume(path="/dev/shm", claim="scratch"):
    return [{"path": path, "pvc_name": claim, "read_only": False}]


def pipeline(*nodes, default=UNSET, inner=(), runtime_type="KUBEFLOW_PIPELINES", **defaults):
    """A format 8 document. The nodes of `inner` go inside a supernode."""
    nodes = list(nodes)
    for index, each in enumerate(nodes):
        each["app_data"]["ui_data"].update(x_pos=40 + index % 2 * 220, y_pos=40 + index // 2 * 80)
    if default is not UNSET:
        defaults[KEY] = {"size": default}
    app_data = {
        "ui_data": {"comments": []},
        "version": 8,
        "runtime_type": runtime_type,
        "properties": {"name": "test", "pipeline_defaults": defaults},
    }
    pipelines = [{"id": "primary", "nodes": nodes, "app_data": app_data, "runtime_ref": ""}]
    if inner:
        nodes.append(
            {
                "id": "group",
                "type": "super_node",
                "subflow_ref": {"pipeline_id_ref": "inner"},
                "app_data": {"component_parameters": {}, "ui_data": {"label": "group"}},
                "inputs": [{"id": f"{inner[0]['id']}_inPort", "links": []}],
            }
        )
        inner_data = {"ui_data": {"comments": []}}
        pipelines.append({"id": "inner", "nodes": list(inner), "app_data": inner_data})
    return {
        "doc_type": "pipeline",
        "version": "3.0",
        "id": "test",
        "primary_pipeline": "primary",
        "pipelines": pipelines,
        "schemas": [],
    }


def save(path, document):
    path.write_text(json.dumps(document, indent=2))
    return path


def memory_volumes(text):
    """By step name, the emptyDir at /dev/shm of compiled KFP v2 or v1 YAML, or None."""
    first, *rest = yaml.safe_load_all(text)
    found = _argo(first) if first.get("kind") == "Workflow" else _kfp(first, *rest)
    for name, volumes in found.items():
        assert len(volumes) <= 1, f"{name} has two mounts at /dev/shm"
    return {name: volumes[0] if volumes else None for name, volumes in found.items()}


def limits(text):
    """By step name: the size limit, "auto" for a mount with none, or None for no mount."""
    volumes = memory_volumes(text)
    assert all(each["medium"] == "Memory" for each in volumes.values() if each)
    return {name: each and each.get("sizeLimit", "auto") for name, each in volumes.items()}


def _kfp(spec, platform=None):
    executors = (
        platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"] if platform else {}
    )
    found = {}
    for parent in (spec["root"], *spec["components"].values()):
        for task in parent.get("dag", {}).get("tasks", {}).values():
            label = spec["components"][task["componentRef"]["name"]].get("executorLabel")
            if label:
                mounts = executors.get(label, {}).get("emptyDirMounts", [])
                found[task["taskInfo"]["name"]] = [
                    m for m in mounts if m["mountPath"] == "/dev/shm"
                ]
    return found


def _argo(workflow):
    found = {}
    for template in workflow["spec"]["templates"]:
        if "container" in template:
            volumes = workflow["spec"].get("volumes", []) + template.get("volumes", [])
            by_name = {each["name"]: each.get("emptyDir") for each in volumes}
            mounts = template["container"].get("volumeMounts", [])
            annotations = template.get("metadata", {}).get("annotations", {})
            name = annotations.get("pipelines.kubeflow.org/task_display_name", template["name"])
            at_shm = [by_name[m["name"]] for m in mounts if m["mountPath"] == "/dev/shm"]
            found[name] = [each for each in at_shm if each]
    return found
