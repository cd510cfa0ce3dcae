"""What makes a node another job, and what does not."""

import json
import os
import tarfile
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from elyra_shm.cluster import contents, node_files, packed
from elyra_shm.cluster.digest import digests_of
from elyra_shm.cluster.marks import mark_of, mark_of_unknown
from elyra_shm.runs.receipt import STEPS_BEFORE
from tests.support.pipelines import node, pipeline, volume

FILES = {"job.py": "1", "other.py": "1", "src/util.py": "1", "src/deep/rows.csv": "1"}
EXPORT = "args: [--cos-dependencies-archive a.tar.gz]\nenv: [{name: ELYRA_RUNTIME_ENV}]"
VARIABLE = [{"env_var": "BATCH", "value": "9"}]
SECRET = [{"env_var": "TOKEN", "name": "tokens", "key": "a"}]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def digest(folder, files=(), defaults=(), name="a", **parameters):
    write(folder, FILES | dict(files))
    document = pipeline(node(name, **{"dependencies": ["src/*"]} | parameters), **dict(defaults))
    return digests_of(document, folder)[f"id-{name}"]


def changed_parts(before, after):
    assert before.job
    assert after.job
    changed = {name for name, _ in before.parts.items() ^ after.parts.items()}
    assert (before.job != after.job) == bool(changed)
    return changed


@pytest.mark.parametrize(
    ("change", "parts"),
    [
        ({"files": {"job.py": "2"}}, {"job.py"}),
        ({"files": {"src/deep/rows.csv": "2"}}, {"src/deep/rows.csv"}),
        ({"files": {"src/new.bin": ""}}, {"src/new.bin"}),
        ({"runtime_image": "other:1"}, {"its image"}),
        ({"env_vars": VARIABLE}, {"its variables"}),
        ({"defaults": {"env_vars": VARIABLE}}, {"its variables"}),
        ({"defaults": {"kubernetes_secrets": SECRET}}, {"its secrets"}),
        ({"mounted_volumes": volume("/data")}, {"its volumes"}),
        ({"outputs": ["model.pt"]}, {"its output files"}),
        ({"cpu_limit": 2}, {"its CPUs"}),
        ({"gpu": 1}, {"its GPUs"}),
        ({"files": {"other.py": "2", "src/.git/HEAD": "", "src/__pycache__/util.pyc": ""}}, set()),
        ({"files": {"src/a.pipeline": "", "src/a.yaml": EXPORT, "src/dag.py": EXPORT}}, set()),
        ({"files": {"a.yaml": EXPORT}, "dependencies": ["src/*", "a.yaml"]}, {"a.yaml"}),
        ({"size": "auto", "memory": 9, "memory_limit": 9, "name": "relabelled"}, set()),
        ({"env_vars": [{"env_var": "UNSET", "value": ""}], "outputs": [""], "gpu": 0}, set()),
    ],
)
def test_what_counts_as_a_change_in_another_checkout(tmp_path, change, parts):
    assert changed_parts(digest(tmp_path / "a"), digest(tmp_path / "b", **change)) == parts


def test_which_of_two_packed_files_runs_counts(tmp_path):
    jobs = {
        digest(tmp_path, filename=name, dependencies=["*"]).job for name in ("job.py", "other.py")
    }
    assert len(jobs) == 2


def test_a_notebook_goes_by_its_code_and_its_kernel(tmp_path):
    def notebook(*cells, kernel="python3"):
        text = json.dumps({"cells": cells, "metadata": {"kernelspec": {"name": kernel}}})
        return digest(tmp_path, {"a.ipynb": text}, filename="a.ipynb").job

    code = {"cell_type": "code", "source": "load()\nfit()"}
    ran = code | {"source": ["load()\n", "fit()"], "outputs": ["done"], "execution_count": 3}
    prose = {"cell_type": "markdown", "source": "# Fit"}
    assert notebook(code) == notebook(prose, ran, {"cell_type": "code", "source": []})
    tagged = code | {"metadata": {"tags": ["raises-exception"]}}
    others = [notebook(code | {"source": "fit(9)"}), notebook(code, kernel="r"), notebook(tagged)]
    assert len({notebook(code), *others}) == 4


@pytest.mark.parametrize("settled_seconds", [0, 60], ids=["remembered", "just-saved"])
def test_a_saved_file_is_read_again(tmp_path, monkeypatch, settled_seconds):
    monkeypatch.setattr(contents, "_SETTLED_SECONDS", settled_seconds)
    before = digest(tmp_path)
    after = digest(tmp_path, {"job.py": "2" if settled_seconds else "22"})
    assert changed_parts(before, after) == {"job.py"}


def test_a_change_reaches_the_nodes_after_it_and_a_parameter_stays_apart(tmp_path):
    write(tmp_path, FILES)
    document = pipeline(
        node("first", filename="other.py", pipeline_parameters=["rate"]),
        node("second", after=["first"]),
        node("apart"),
    )
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": "rate", "default_value": {"type": "Float", "value": 2.0}}
    ]
    before = digests_of(document, tmp_path)
    assert digests_of(document, tmp_path, parameters={"rate": "2"}) == before

    given_another = digests_of(document, tmp_path, parameters={"rate": "3"})
    assert [key for key in before if before[key] != given_another[key]] == ["id-first", "id-second"]
    assert given_another["id-first"].job == before["id-first"].job

    write(tmp_path, {"other.py": "2"})
    after = digests_of(document, tmp_path)
    changes = [changed_parts(before[key], after[key]) for key in before]
    assert changes == [{"other.py"}, {STEPS_BEFORE}, set()]


def test_a_custom_component_goes_by_its_source_and_inputs(tmp_path):
    def custom(op="catalog:1", text="1", **inputs):
        write(tmp_path, {"query.sql": text})
        inputs = {"query": {"widget": "file", "value": "query.sql"}} | inputs
        return digests_of(pipeline(node("a", op=op, **inputs)), tmp_path)["id-a"]

    assert changed_parts(custom(), custom(size="1Gi")) == set()
    assert changed_parts(custom(), custom(op="catalog:2")) == {"its component"}
    assert changed_parts(custom(), custom(text="2")) == {"its inputs"}
    assert changed_parts(custom(), custom(memory={"widget": "string", "value": "x"})) == {
        "its inputs"
    }


def test_what_cannot_be_hashed_says_why_and_so_do_the_nodes_after_it(tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "MOST_ENTRIES", 20)
    monkeypatch.setattr(node_files, "MOST_BYTES", 100)
    root = tmp_path / "root"
    write(root, FILES | {"large.bin": "x" * 101, "../outside.py": ""})
    write(root, {f"many/{index}/{index}.txt": "" for index in range(12)})
    os.mkfifo(root / "pipe")
    nodes = [
        node("missing", filename="gone.py"),
        node("outside", filename="../outside.py"),
        node("many", dependencies=["many/*"]),
        node("large", dependencies=["*.bin"]),
        node("pipe", dependencies=["pipe"]),
        node("null", filename="a\0.py"),
        node("later", after=["many"]),
    ]
    digests = digests_of(pipeline(*nodes, node("fine")), root, root=root)
    assert [key for key, each in digests.items() if each.job] == ["id-fine"]
    problems = {each.problem for each in digests.values() if each.problem}
    assert len(problems) == len(nodes)
    assert not any(str(tmp_path) in each for each in problems)

    [circle] = digests_of(pipeline(node("a", after=["a"])), root).values()
    assert circle.job is None


def test_many_dependencies_share_one_part(tmp_path):
    many = {f"src/{index}.txt": "" for index in range(60)}
    before = digest(tmp_path, many)
    assert len(changed_parts(before, digest(tmp_path, many | {"src/7.txt": "2"}))) == 1
    assert len(before.parts) < 5


TREE = [
    *("job.py", "a.csv", ".env", "src/a.py", "src/b.csv", "src/job.py", "src/deep/a.py"),
    *("src/.hidden/a.py", ".git/a.py", "data/a.csv", "d[1]/a.py", "d1/a.py"),
]
PATTERNS = [
    *("*", "*.py", "*.csv", "a.*", "?.py", "[ab].csv", "a.py", ".env", "./a.csv", "s*", "d*"),
    *("src", "src/", "src/*", "src/*.py", "src/a.py", "src/deep/a.py", "src/*/a.py", "*/a.py"),
    *("src/.hidden/a.py", "d[1]/a.py", "d[[]1]", "link/*", "**/*.py", "data/a.csv"),
]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    write(folder, dict.fromkeys(TREE, ""))
    (folder / "link").symlink_to("data")
    return folder


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PATTERNS), max_size=3), st.booleans())
@example(["src/*"], False)
@example(["*", "src/a.py"], False)
@example(["d*", "?.py"], False)
def test_the_files_are_those_in_elyras_own_archive(tree, patterns, is_recursive):
    from elyra.util.archive import create_temp_archive

    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "node.tar.gz"))
        create_temp_archive(path, str(tree), ["job.py", *patterns], is_recursive)
        with tarfile.open(path) as archive:
            in_archive = {each.name for each in archive if each.isfile()}
    document = pipeline(node("a", dependencies=patterns, include_subdirectories=is_recursive))
    parts = digests_of(document, tree)["id-a"].parts
    assert {name for name in parts if " " not in name} == in_archive


def test_a_mark_goes_by_the_whole_path_and_the_workbench(tmp_path, monkeypatch):
    path = tmp_path / "alice" / "a.pipeline"
    path.parent.mkdir()
    (tmp_path / "link").symlink_to("alice")
    monkeypatch.chdir(tmp_path)
    assert mark_of(path) == mark_of("link/a.pipeline") == mark_of("alice/../alice/a.pipeline")
    marks = {mark_of(path), mark_of("bob/a.pipeline"), mark_of_unknown(str(path))}
    for name in ("NB_PREFIX", "JUPYTERHUB_USER"):
        monkeypatch.setenv(name, "another")
        marks.add(mark_of(path))
    assert len(marks) == 5
