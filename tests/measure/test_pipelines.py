import json
import shlex

import pytest

from tests.support import cli
from tests.support.jobs import MIB, holding, loader, measure, on_a_workbench, report
from tests.support.pipelines import node, pipeline, save, volume

FILLS = """
import os
file = os.open("/dev/shm/a", os.O_CREAT | os.O_RDWR)
os.posix_fallocate(file, 0, int(os.environ.get("MIB", 100)) << 20)
"""
# Where joblib puts its arrays, on a machine with room in /dev/shm.
JOBLIB = """
import os
folder = os.environ.get("JOBLIB_TEMP_FOLDER", "/dev/shm")
assert os.access(folder, os.W_OK)
if folder == "/dev/shm":
    open(f"{folder}/array", "wb").write(bytes(30 << 20))
"""


def variables(**values):
    return [{"env_var": name, "value": value} for name, value in values.items()]


def with_parameters(document, **defaults):
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [
        {"name": name, "default_value": {"value": value}} for name, value in defaults.items()
    ]
    return document


def memory_of(path):
    """The first node's size, RAM request and RAM limit."""
    first = json.loads(path.read_text())["pipelines"][0]["nodes"][0]["app_data"]
    fields = first["component_parameters"]
    return cli.quantities(path)[first["label"]], fields.get("memory"), fields.get("memory_limit")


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
        ({"kubernetes_secrets": [{"env_var": "A_KEY", "name": "s"}]}, "'A_KEY'"),
        ({"mounted_volumes": volume("/no/such/folder", "data")}, "'data'"),
        ({"gpu": 99}, "99 GPUs"),
        ({"pipeline_parameters": ["EMPTY"]}, "'EMPTY'"),
    ],
)
def test_what_could_not_be_supplied_is_named(script, path, needs, named):
    script("")
    save(path, with_parameters(pipeline(node("a", **needs)), EMPTY=""))
    found = report(path, "--node", "a")
    [doubt] = found["doubts"]
    assert named in doubt
    assert found["at_least"]


def test_joblib_stays_out_of_shm_as_on_the_cluster_unless_it_is_sent_there(script, path):
    script(JOBLIB)
    sent = node("sent", env_vars=variables(JOBLIB_TEMP_FOLDER="/dev/shm"))
    jobs = report(save(path, pipeline(node("plain"), sent)), "--no-pause")["jobs"]
    assert [job["peak_bytes"] // (20 * MIB) for job in jobs] == [0, 1]


def test_for_goes_on_to_the_next_node(script, path):
    script(loader(8, batches=10**6))
    script(FILLS, "quick.py")
    nodes = [node("a", "65Mi"), node("b", filename="quick.py")]  # it may have had half its input
    jobs = report(save(path, pipeline(*nodes)), "--for", 1.5, "--write")["jobs"]
    assert jobs[0]["outcome"] == "stopped"
    assert "'a'" in jobs[1]["doubts"][-1]
    assert cli.quantities(path) == {"a": "112Mi", "b": "160Mi"}


def test_no_size_is_lowered(script, path):
    script(FILLS)
    save(path, pipeline(node("a", "auto"), node("b", "2Gi", memory=16), node("c"), default="1Gi"))
    before = path.read_text()
    cli.ok("measure", path, "--write", "--ram")
    assert path.read_text() == before


def test_a_shortage_is_answered_with_auto(script, path):
    script("open('/dev/shm/a', 'wb').write(bytes(100 << 20))")
    measure(save(path, pipeline(node("a"))), "--write", prefix=on_a_workbench())
    assert cli.quantities(path) == {"a": "auto"}


def test_a_shortage_in_less_room_than_a_node_has_changes_nothing(script, path):
    script(FILLS)
    before = save(path, pipeline(node("a", "2Gi"))).read_text()
    output = cli.refusal("measure", path, "--try", "64Mi", "--write")
    assert "auto" not in output
    assert "raised" not in output
    assert path.read_text() == before


def test_try_does_not_take_its_own_cap_for_an_earlier_size_of_the_node(script, path):
    script(FILLS)
    assert "raised" not in cli.ok("measure", save(path, pipeline(node("a", "2Gi"))), "--try=128Mi")


def test_a_size_below_the_default_is_raised(script, path):
    script(FILLS)
    save(path, pipeline(node("a", "8Mi", env_vars=variables(MIB="10"))))
    cli.ok("measure", path, "--write")
    assert cli.quantities(path) == {"a": "64Mi"}


def test_ram_that_is_too_low_comes_with_a_command_that_raises_it(script, path):
    script(FILLS)
    big = node("a b", memory=1, memory_limit=8, env_vars=variables(MIB="1000"))
    save(path, pipeline(big, node("b", filename="gone.py")))
    output = cli.ok("measure", path, "--node", "a b", "--write")
    assert memory_of(path) == ("1536Mi", 1, 8)
    [command] = [line for line in output.splitlines() if line.strip().startswith("elyra-shm set")]
    cli.ok(*shlex.split(command)[1:])
    assert memory_of(path) == ("1536Mi", 2, 8)
    assert "Node 'b'" in cli.refusal("measure", path)


def test_a_size_that_would_reach_the_ram_limit_is_stored_only_with_a_higher_one(script, path):
    script("import os\nos.truncate(os.open('/dev/shm/a', os.O_CREAT | os.O_RDWR), 650 << 20)")
    before = save(path, pipeline(node("a", memory_limit=1))).read_text()
    [reason] = [
        line for line in cli.refusal("measure", path, "--write").splitlines() if "'a'" in line
    ]
    assert "--ram" in reason
    cli.ok("measure", path, "--ram")
    assert path.read_text() == before
    cli.ok("measure", path, "--write", "--ram")
    assert memory_of(path) == ("1Gi", None, 2)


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
    assert "mount-conflict" in cli.refusal("measure", path, "--write")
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
