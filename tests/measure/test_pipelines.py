import json

import pytest

from tests.support import cli
from tests.support.jobs import MIB, holding, loader, measure, on_a_workbench, report
from tests.support.pipelines import node, pipeline, save, volume

FILLS = "import os\nopen('/dev/shm/a', 'wb').write(bytes(int(os.environ.get('MIB', 100)) << 20))"


def variables(**values):
    return [{"env_var": name, "value": value} for name, value in values.items()]


def with_parameters(document, **defaults):
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": name, "default_value": {"value": value}} for name, value in defaults.items()
    ]
    return document


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.pipeline"


def test_nodes_run_in_order_in_their_folders_with_their_variables(script, path):
    script("import os\nopen('made', 'w').write(os.environ['A'] + os.environ['B'])", "sub/first.py")
    script("assert open('sub/made').read() == 'ownshared'\n" + holding(100), "second.py")
    document = pipeline(
        node("second", filename="second.py", after=["first"]),
        node("custom", op="catalog:1"),
        node("first", "1Gi", filename="sub/first.py", env_vars=variables(A="own")),
        env_vars=variables(A="shared", B="shared"),
    )
    jobs = report(save(path, document), "--write")["jobs"]
    assert [(j["name"], j["recommended_bytes"] // MIB) for j in jobs] == [
        ("first", 64),
        ("second", 160),
    ]
    assert cli.quantities(path) == {"second": "160Mi", "custom": None, "first": "1Gi"}


def test_a_node_gets_its_parameters_as_on_the_cluster(script, path):
    script("import json, os\njson.dump(dict(os.environ), open('seen', 'w'))")
    names = ["COUNT", "FLAG", "GIVEN", "TAKEN"]
    document = pipeline(node("a", pipeline_parameters=names, env_vars=variables(TAKEN="variable")))
    with_parameters(document, COUNT=0, FLAG=False, GIVEN="a", TAKEN="b", OTHER="c")
    cli.ok("measure", save(path, document), "--param", "GIVEN=x=y z")
    seen = json.loads(path.with_name("seen").read_text())
    assert [seen.get(name) for name in (*names, "OTHER")] == [
        "0",
        "false",
        "x=y z",
        "variable",
        None,
    ]
    assert "It has: 'COUNT'" in cli.refusal("measure", path, "--param", "count=1")
    assert "NAME=VALUE" in cli.refusal("measure", path, "--param", "COUNT")


@pytest.mark.parametrize(
    ("needs", "named"),
    [
        ({"kubernetes_secrets": [{"env_var": "A_KEY", "name": "s"}]}, "the secret for 'A_KEY'"),
        ({"mounted_volumes": volume("/no/such/folder", "data")}, "the claim 'data'"),
        ({"gpu": 99}, "its 99 GPUs"),
        ({"pipeline_parameters": ["EMPTY"]}, "the parameter 'EMPTY'"),
    ],
)
def test_what_could_not_be_supplied_is_named_and_no_size_is_lowered(script, path, needs, named):
    script(FILLS)
    save(path, with_parameters(pipeline(node("a", "2Gi", **needs), node("b", "2Gi")), EMPTY=""))
    assert named in cli.ok("measure", path, "--write", "--fit")
    assert cli.quantities(path) == {"a": "2Gi", "b": "160Mi"}


def test_for_goes_on_to_the_next_node_and_only_raises(script, path):
    script(loader(8, batches=10**6))
    script("import time\ntime.sleep(300)", "idle.py")
    script(FILLS, "quick.py")
    nodes = [node("idle", filename="idle.py"), node("a", "2Gi"), node("b", "65Mi")]
    nodes.append(node("c", "2Gi", filename="quick.py"))  # it may have had half of its input
    jobs = report(save(path, pipeline(*nodes)), "--for", 1.5, "--write", "--fit")["jobs"]
    assert [job["outcome"] for job in jobs[:3]] == ["stopped"] * 3
    assert "the finished output of 'idle'" in jobs[3]["doubts"][-1]
    assert cli.quantities(path) == {"idle": None, "a": "2Gi", "b": "112Mi", "c": "2Gi"}


def test_only_fit_lowers_and_only_on_the_pipelines_own_parameters(script, path):
    script(FILLS)
    save(path, with_parameters(pipeline(node("a", "auto", pipeline_parameters=["MIB"])), MIB=100))
    cli.ok("measure", path, "--write")
    cli.ok("measure", path, "--write", "--fit", "--param", "MIB=50")
    assert "a: auto -> 160 MiB" in cli.ok("measure", path, "--fit")
    assert cli.quantities(path) == {"a": "auto"}


def test_a_shortage_is_answered_with_auto(script, path):
    script(FILLS)
    measure(save(path, pipeline(node("a"))), "--write", prefix=on_a_workbench())
    assert cli.quantities(path) == {"a": "auto"}


def test_a_size_below_the_default_is_raised(script, path):
    script(FILLS)
    output = cli.ok(
        "measure", save(path, pipeline(node("a", "8Mi", env_vars=variables(MIB="10")))), "--write"
    )
    assert "No size is needed" not in output
    assert cli.quantities(path) == {"a": "64Mi"}


def test_ram_that_is_too_low_is_told_and_raised_on_request(script, path):
    script(
        "import os\nos.posix_fallocate(os.open('/dev/shm/a', os.O_CREAT | os.O_RDWR), 0, 800 << 20)"
    )
    save(path, pipeline(node("a", memory=1, memory_limit=8), node("b", filename="gone.py")))
    output = cli.ok("measure", path, "--node", "a", "--write")
    assert "a: not set -> 1.25 GiB" in output
    assert "raise its RAM request to 2 GB" in output
    assert '"memory": 1,' in path.read_text()
    assert "RAM request 1 GB -> 2 GB" in cli.ok("measure", path, "--node", "a", "--write", "--ram")
    assert '"memory": 2,' in path.read_text()
    assert '"memory_limit": 8' in path.read_text()
    assert "Node 'b'" in cli.refusal("measure", path)


def test_a_failed_node_stops_the_rest_and_writes_nothing(script, path):
    script("raise SystemExit(3)")
    before = save(path, pipeline(node("a"), node("b", after=["a"]))).read_text()
    result = measure(path, "--write")
    assert result.returncode == 1
    assert "Not run: 'b'" in result.stderr
    assert path.read_text() == before


def test_write_refuses_before_the_run_if_it_could_save_nothing(script, path):
    script("open('ran', 'w')")
    save(path, pipeline(node("a", mounted_volumes=volume())))
    assert "could save nothing" in cli.refusal("measure", path, "--write")
    assert not path.with_name("ran").exists()


def test_write_saves_each_node_that_it_can_and_the_plot(script, path, monkeypatch):
    script(FILLS)
    save(path, pipeline(node("big", memory=1, env_vars=variables(MIB="700")), node("small")))
    monkeypatch.setenv("ELYRA_SHM_STRICT", "true")
    output = cli.refusal("measure", path, "--write", "--plot", path.with_name("use.svg"))
    assert "Not saved: 'big'" in output
    assert cli.quantities(path) == {"big": None, "small": "160Mi"}
    assert path.with_name("use.svg").exists()


@pytest.mark.parametrize(
    "name", ["a\0.py", "a" * 5000 + ".py", "\ud800.py"], ids=["null", "long", "surrogate"]
)
def test_an_odd_file_name_is_an_error(script, path, name):
    save(path, pipeline(node("a", filename=name)))
    assert "no such file" in cli.refusal("measure", path)
