"""Playing a run of the stand-in to its end, with each task's real command."""

import copy
import graphlib
import uuid
from typing import NamedTuple

import yaml

from tests.support.reports import run_step


class Ending(NamedTuple):
    status: int
    log: str
    #: The kubelet's, and the container's termination message.
    reason: str = "Error"
    message: str = ""


def play(run, folder=None, *, cluster=None, instead=None):
    """Run each task whose earlier ones passed, end the run, and return each Ending by label.

    They run with no pod, in new folders under `folder`, or else as real pods of `cluster`.
    `instead` has, by label, the Ending of each step that is not to be run.
    """
    earlier = {key: task.get("dependentTasks", []) for key, task in run.tasks.items()}
    endings, passed = {}, set()
    for key in graphlib.TopologicalSorter(earlier).static_order():
        if run.finished or not passed.issuperset(earlier[key]):
            continue
        label = run.tasks[key]["taskInfo"]["name"]
        run.set(key, "Running")
        if label in (instead or {}):
            ending = instead[label]
        elif cluster:
            ending = _in_a_pod(run, key, label, cluster)
        else:
            ran = run_step(_alone(run, key), label, folder / uuid.uuid4().hex, run_id=run.id)
            ending = Ending(ran.returncode, ran.stdout)
        endings[label] = ending
        if run.finished:  # someone stopped it meanwhile
            break
        if ending.status == 0:
            passed.add(key)
            run.set(key, "Succeeded", log=ending.log)
        else:
            # KFP's launcher exits with 1, whatever the step's status was.
            said = filter(None, [f"main: {ending.reason} (exit code 1)", ending.message])
            run.set(key, "Failed", ": ".join(said), ending.log)
    if not run.finished:
        run.finish()
    return endings


def _in_a_pod(run, key, label, cluster):
    from tests.cluster.pods import pod_for  # it imports Elyra

    pod = pod_for(_alone(run, key), label, run_id=run.id)
    pod["metadata"]["name"] = run.pod(key)
    for variable in pod["spec"]["containers"][0]["env"]:
        if variable["name"] == "KFP_POD_NAME":
            variable["value"] = run.pod(key)
    state, log = cluster.run(pod)
    return Ending(state["exitCode"], log, state["reason"], state.get("message", ""))


def _alone(run, key):
    """The compiled YAML of one task, with its pod's name and its inputs filled in."""
    spec = copy.deepcopy(run.spec)
    task = run.tasks[key]
    spec["root"]["dag"]["tasks"] = {key: task}
    label = spec["components"][task["componentRef"]["name"]]["executorLabel"]
    container = spec["deploymentSpec"]["executors"][label]["container"]
    container.setdefault("env", []).append({"name": "KFP_POD_NAME", "value": run.pod(key)})
    for part in ("command", "args"):
        container[part] = [_filled(word, run, task) for word in container.get(part, [])]
    return yaml.safe_dump_all(filter(None, [spec, run.platform]))


def _filled(word, run, task):
    for name, source in task.get("inputs", {}).get("parameters", {}).items():
        value = source.get("runtimeValue", {}).get("constant")
        if parameter := source.get("componentInputParameter"):
            declared = run.spec["root"]["inputDefinitions"]["parameters"][parameter]
            value = run.parameters.get(parameter, declared.get("defaultValue"))
        if isinstance(value, bool):
            value = str(value).lower()
        elif isinstance(value, float) and value.is_integer():
            value = int(value)
        word = word.replace(f"{{{{$.inputs.parameters['{name}']}}}}", str(value))
    return word
