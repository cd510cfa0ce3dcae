import warnings

import pytest
from kfp import compiler, dsl, kubernetes

from elyra_shm import InvalidSize, Size, set_shared_memory
from tests.support.pipelines import limits


@dsl.container_component
def job():
    return dsl.ContainerSpec(image="example/python:3")


@pytest.fixture
def compiled(tmp_path):
    def compiled(configure):
        @dsl.pipeline
        def one_task():
            configure(job())

        compiler.Compiler().compile(one_task, str(tmp_path / "out.yaml"))
        return (tmp_path / "out.yaml").read_text()

    return compiled


@pytest.mark.parametrize(
    ("size", "limit"),
    [("2Gi", "2Gi"), (0.5, "477Mi"), (Size("512M"), "512M"), ("auto", "auto"), ("off", None)],
)
def test_replaces_an_earlier_mount_and_keeps_the_rest(compiled, size, limit):
    def configure(task):
        kubernetes.empty_dir_mount(task, "old", "/dev/shm", "Memory", "7Gi")
        task.set_memory_limit("16G")
        assert set_shared_memory(set_shared_memory(task, "9Gi"), size) is task
        kubernetes.add_pod_label(task, "team", "vision")

    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        text = compiled(configure)
    assert limits(text) == {"job": limit}
    assert "team: vision" in text


def test_off_leaves_no_trace(compiled):
    assert compiled(lambda task: set_shared_memory(task, "off")) == compiled(lambda task: task)


def test_warnings_point_at_the_callers_line(compiled):
    with pytest.warns(UserWarning, match="above-memory-limit") as caught:
        compiled(lambda task: set_shared_memory(task.set_memory_limit("1G"), "2Gi"))
    assert caught[0].filename == __file__


def test_errors(compiled, monkeypatch):
    with pytest.raises(InvalidSize):
        compiled(lambda task: set_shared_memory(task, "banana"))
    with pytest.raises(ValueError, match="mount-conflict"):
        compiled(lambda task: set_shared_memory(kubernetes.mount_pvc(task, "data", "/dev/shm"), 1))
    with pytest.raises(TypeError, match="KFP task"):
        set_shared_memory(job, 1)
    monkeypatch.setattr("importlib.metadata.version", lambda name: "3.0.0")
    with pytest.raises(ValueError, match=r"3\.0\.0"):
        compiled(lambda task: set_shared_memory(task, 1))


def test_nested_pipelines_keep_each_size_on_its_task(tmp_path):
    @dsl.pipeline
    def inner():
        job().set_display_name("none")
        for size in ("2Gi", "3Gi", "4Gi", "5Gi"):
            set_shared_memory(job().set_display_name(size), size)

    @dsl.pipeline
    def outer():
        set_shared_memory(job().set_display_name("1Gi"), "1Gi")
        inner()

    compiler.Compiler().compile(outer, str(tmp_path / "out.yaml"))
    expected = {f"{n}Gi": f"{n}Gi" for n in range(1, 6)} | {"none": None}
    assert limits((tmp_path / "out.yaml").read_text()) == expected


def test_a_size_cannot_be_a_pipeline_parameter():
    def sized(size: str):
        set_shared_memory(job(), size)

    with pytest.raises(InvalidSize, match="pipeline parameter"):
        dsl.pipeline(sized)
