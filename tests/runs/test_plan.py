"""Which steps are kept, on a model of the bucket and of Elyra's bootstrapper."""

import copy
import hashlib
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elyra_shm.cluster.bucket import Stored
from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.kept import candidates_of, copy_kept_outputs, plan_of, read_earlier
from elyra_shm.runs.attempt import Given, Run, Task
from elyra_shm.runs.plan import Reason
from elyra_shm.runs.plan_words import decision_text, plan_lines
from elyra_shm.runs.receipt import NodeReceipt, Receipt
from elyra_shm.runs.state import State
from tests.support.pipelines import node, pipeline, volume

#: By declared output, the files that a job then makes.
MADE_FOR = {"out": ["out/1.bin", "out/2.bin"], "*.csv": ["extra.csv"], "o*": ["other.txt"]}


@dataclass
class Job:
    after: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    code: int = 0
    takes_rate: bool = False
    #: Other parameters of its node.
    more: dict = field(default_factory=dict)


class ModelBucket:
    def __init__(self):
        self.objects = {}
        self.modified = {}
        self.open_folder = None

    def write(self, key, content):
        assert key.startswith(f"{self.open_folder}/"), "an earlier folder was written to"
        self.objects[key] = content

    def listing(self, prefix, most):
        keys = sorted(key for key in self.objects if key.startswith(prefix))[:most]
        return [Stored(key, 1, self.objects[key], self.modified.get(key, 0)) for key in keys]

    def copy(self, source, key):
        assert source.etag == self.objects[source.key]
        self.write(key, self.objects[source.key])


class Model:
    """A pipeline's folder, and a cluster on which each output depends on all that went into it."""

    def __init__(self, folder, jobs):
        self.folder = folder
        self.jobs = jobs
        self.rate = 1
        self.bucket = ModelBucket()
        self.history = []

    def document(self):
        nodes = []
        for name, job in self.jobs.items():
            (self.folder / f"{name}.py").write_text(str(job.code))
            parameters = {"filename": f"{name}.py", "outputs": job.outputs}
            parameters["pipeline_parameters"] = ["rate"] if job.takes_rate else []
            nodes.append(node(name, after=job.after, **parameters | job.more))
        document = pipeline(*nodes)
        properties = document["pipelines"][0]["app_data"]["properties"]
        properties["pipeline_parameters"] = [{"name": "rate", "value": self.rate}]
        return document

    def plan(self, start_from=None):
        document = self.document()
        earlier = read_earlier(self.bucket, *self.history[-1])
        start = start_from and f"id-{start_from}"
        return plan_of(document, digests_of(document, self.folder), earlier, start)

    def run(self, plan=None, failing=()):
        """Return what the run's folder holds afterwards."""
        run_id = f"run-{len(self.history)}"
        self.bucket.open_folder = run_id
        kept = plan.kept if plan else {}
        if plan:
            copy_kept_outputs(self.bucket, plan, run_id)
        states = {}
        for name, job in self.jobs.items():
            if f"id-{name}" in kept:
                continue
            if any(states.get(parent, State.OK) is not State.OK for parent in job.after):
                states[name] = State.NOT_STARTED
            else:
                states[name] = self._execute(name, run_id, name in failing)
        tasks = tuple(Task(name, name, state) for name, state in states.items())
        run = Run(run_id, "", State.FAILED, "", finished="2026-03-01T11:00:00Z", tasks=tasks)
        self.history.append((self._receipt(run_id, kept), run))
        stored = self.bucket.listing(f"{run_id}/", 1000)
        return {each.key.removeprefix(run_id): each.etag for each in stored}

    def _execute(self, name, folder, fails):
        job = self.jobs[name]
        inputs = {each: self.bucket.objects.get(f"{folder}/{each}") for each in self._inputs(name)}
        if None in inputs.values():
            return State.FAILED
        went_in = [name, fails, job.code, job.takes_rate and self.rate, sorted(inputs.items())]
        result = hashlib.sha256(repr(went_in).encode()).hexdigest()
        made = [file for output in job.outputs for file in MADE_FOR.get(output, [output])]
        if "*.csv" in job.outputs:  # it changes its inputs in place, and they are uploaded too
            made += [each for each in inputs if each.endswith(".csv")]
        for file in [*made, f"{name}.log"]:
            self.bucket.write(f"{folder}/{file}", result)
        return State.FAILED if fails else State.OK  # at worst, it fails after its last upload

    def _inputs(self, name):
        parents = self.jobs[name].after
        return {each for p in parents for each in (*self.jobs[p].outputs, *self._inputs(p))}

    def _receipt(self, run_id, kept):
        document = self.document()
        nodes = {}
        for step in candidates_of(document, digests_of(document, self.folder)):
            nodes[step.id] = NodeReceipt(step.name, step.digest, Given(None), writes=step.writes)
            if was := kept.get(step.id):
                since = {"kept_from": was.kept_from, "kept_since": was.kept_since}
                nodes[step.id] = replace(nodes[step.id], task="", **since)
        return Receipt("abc", run_id, f"2026-03-01T0{len(self.history)}:00:00Z", run_id, nodes)


def reasons(plan):
    """By name, each step's reason and its names. A kept step has None."""
    for key in plan.decisions:
        assert decision_text(plan, key)
    return {
        each.step.name: each.reason and (each.reason, *each.names)
        for each in plan.decisions.values()
    }


@pytest.fixture
def chain(tmp_path):
    """Three steps in a row, of which the last has failed."""
    jobs = {
        "load": Job(outputs=["data.csv"]),
        "fit": Job(["load"], ["model.pt"], takes_rate=True),
        "report": Job(["fit"]),
    }
    return Model(tmp_path, jobs)


def test_a_resume_of_a_resume_needs_only_the_last_folder_and_names_the_first_run(chain):
    chain.run(failing=["fit"])
    assert reasons(chain.plan()) == {
        "load": None,
        "fit": (Reason.DID_NOT_PASS,),
        "report": (Reason.FOLLOWS, "fit"),
    }
    chain.run(chain.plan(), failing=["report"])
    del chain.bucket.objects["run-0/data.csv"]
    plan = chain.plan()
    assert {key: (each.kept_from, each.copies) for key, each in plan.kept.items()} == {
        "id-load": ("run-0", ("data.csv", "load.log")),
        "id-fit": ("run-1", ("fit.log", "model.pt")),
    }
    load, fit, _ = plan_lines(plan)
    assert ("run-0, " in load, "run-1, " in fit) == (True, True)
    assert load.endswith(" ago")
    assert not plan.has_nothing_to_run
    chain.run(plan)
    assert chain.plan().has_nothing_to_run


def edit(name, **changes):
    def change(model):
        model.jobs[name] = replace(model.jobs.get(name, Job()), **changes)

    return change


def nothing(model):
    pass


CASES = {
    "memory": (nothing, edit("fit", more={"size": "auto", "memory_limit": 8}), None),
    "code": (nothing, edit("fit", code=1), (Reason.CHANGED, "fit.py")),
    "code-before": (nothing, edit("load", code=1), (Reason.FOLLOWS, "load")),
    "parameter": (nothing, lambda m: setattr(m, "rate", 2), (Reason.PARAMETER_CHANGED,)),
    "link": (nothing, edit("fit", after=[]), (Reason.LINKS_CHANGED,)),
    "new": (nothing, lambda m: m.history[-1][0].nodes.pop("id-fit"), (Reason.NEW,)),
    "custom": (edit("fit", more={"op": "catalog:1"}), nothing, (Reason.CUSTOM_COMPONENT,)),
    "volume": (
        edit("fit", more={"mounted_volumes": volume("/data")}),
        nothing,
        (Reason.WRITABLE_VOLUME, "/data"),
    ),
    "read-only-volume": (
        edit("fit", more={"mounted_volumes": [volume("/data")[0] | {"read_only": True}]}),
        nothing,
        None,
    ),
    "deleted": (
        nothing,
        lambda m: m.bucket.objects.pop("run-0/model.pt"),
        (Reason.OUTPUT_MISSING, "model.pt"),
    ),
    "written-later": (
        nothing,
        lambda m: m.bucket.modified.update({"run-0/model.pt": 2e9}),
        (Reason.OUTPUT_MODIFIED, "model.pt"),
    ),
    "folder": (edit("fit", outputs=["out"]), nothing, (Reason.OUTPUT_UNLISTED, "out")),
    "overwritten": (
        edit("prune", after=["fit"], outputs=["model.pt"]),
        nothing,
        (Reason.OUTPUT_OVERWRITTEN, "model.pt", "prune"),
    ),
    "wildcard": (edit("x", outputs=["*.pt"]), nothing, (Reason.OUTPUT_SHARED, "model.pt", "x")),
    "a-log": (
        edit("fit", outputs=["report.log"]),
        nothing,
        (Reason.OUTPUT_SHARED, "report.log", "report"),
    ),
}


@pytest.mark.parametrize(("before", "after", "reason"), CASES.values(), ids=CASES)
def test_why_a_step_that_passed_runs(chain, before, after, reason):
    before(chain)
    chain.run(failing=["report"])
    after(chain)
    assert reasons(chain.plan())["fit"] == reason


def test_a_removed_step_may_have_overwritten_an_output(chain):
    edit("prune", after=["fit"], outputs=["./model.pt"])(chain)
    chain.run(failing=["report"])
    del chain.jobs["prune"]
    assert reasons(chain.plan())["fit"][:2] == (Reason.OUTPUT_SHARED, "model.pt")


def test_a_step_with_no_digest_then_or_now_runs(chain):
    gone = {"filename": "gone.py"}
    edit("load", more=gone)(chain)
    chain.run(failing=["report"])
    assert reasons(chain.plan())["load"][0] == Reason.CANNOT_COMPARE
    (chain.folder / "gone.py").write_text("")
    assert reasons(chain.plan())["load"][0] == Reason.CANNOT_COMPARE


def test_from_is_the_users_word_for_volumes_and_folders_but_not_for_changes(chain):
    edit("load", more={"mounted_volumes": volume("/data")})(chain)
    edit("plots", after=["load"], outputs=["out"])(chain)
    chain.run()
    plan = chain.plan("fit")
    assert reasons(plan) == {
        "load": None,
        "plots": None,
        "fit": (Reason.ASKED,),
        "report": (Reason.FOLLOWS, "fit"),
    }
    assert plan.kept["id-plots"].copies == ("out/1.bin", "out/2.bin", "plots.log")
    edit("load", code=1)(chain)
    assert chain.plan("fit").kept == {}


def test_from_keeps_what_follows_a_custom_component_that_passed_and_is_unchanged(chain):
    edit("load", more={"op": "catalog:1"})(chain)
    chain.run(failing=["report"])
    assert reasons(chain.plan())["fit"] == (Reason.FOLLOWS, "load")
    assert list(chain.plan("report").kept) == ["id-fit"]
    assert chain.plan("load").kept == {}
    edit("load", more={"op": "catalog:2"})(chain)
    assert chain.plan("report").kept == {}


NAMES = list("abcde")
ODD_OUTPUTS = ["data.csv", "out/1.bin", "other.txt", "a.log", *MADE_FOR]


@st.composite
def jobs_named(draw, name):
    earlier = NAMES[: NAMES.index(name)]
    after = draw(st.lists(st.sampled_from(earlier), max_size=2, unique=True)) if earlier else []
    # Mostly a name of its own, so that steps are often kept.
    choices = st.sampled_from([f"{name}.csv"] * 12 + ODD_OUTPUTS)
    outputs = draw(st.lists(choices, min_size=1, max_size=2, unique=True))
    return Job(after, outputs, draw(st.integers(0, 1)), draw(st.booleans()))


def change_something(model, data):
    kind = data.draw(st.sampled_from(["none", "code", "job", "remove", "rate", "delete"]))
    name = data.draw(st.sampled_from(NAMES))
    if kind == "code" and name in model.jobs:
        model.jobs[name].code += 1
    elif kind == "job":
        model.jobs = dict(sorted((model.jobs | {name: data.draw(jobs_named(name))}).items()))
    elif kind == "remove" and len(model.jobs) > 1:
        model.jobs.pop(name, None)
    elif kind == "rate":
        model.rate += 1
    elif kind == "delete":
        # The log of a kept step is copied if it is there, and no step runs again for one.
        outputs = sorted(key for key in model.bucket.objects if not key.endswith(".log"))
        if outputs:
            del model.bucket.objects[data.draw(st.sampled_from(outputs[::-1]))]
    for job in model.jobs.values():
        job.after = [parent for parent in job.after if parent in model.jobs]


def without_logs(folder):
    return {name: content for name, content in folder.items() if not name.endswith(".log")}


def test_the_outputs_after_a_resume_are_those_of_a_whole_run():
    kept_counts = []

    @settings(max_examples=100)
    @given(st.data())
    def check(data):
        failures = st.lists(st.sampled_from(NAMES[::-1]), max_size=2)
        with tempfile.TemporaryDirectory() as folder:
            model = Model(Path(folder), {name: data.draw(jobs_named(name)) for name in NAMES})
            model.run(failing=data.draw(failures))
            for _ in range(2):
                change_something(model, data)
                plan = model.plan()
                kept_counts.append(len(plan.kept))
                failing = [each for each in data.draw(failures) if f"id-{each}" not in plan.kept]
                whole = copy.deepcopy(model).run(failing=failing)
                resumed = model.run(plan, failing)
                assert without_logs(resumed) == without_logs(whole)
                assert resumed.items() <= whole.items()

    check()
    assert sum(map(bool, kept_counts)) > len(kept_counts) / 3, "a plan that keeps nothing passes"
