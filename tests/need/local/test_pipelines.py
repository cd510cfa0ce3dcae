from tests.support import cli
from tests.support.jobs import MIB, holding, measure, report
from tests.support.pipelines import node, pipeline, save


def variables(**values):
    return [{"env_var": name, "value": value} for name, value in values.items()]


def test_nodes_run_in_order_in_their_folders_with_their_variables(script, tmp_path):
    script("import os\nopen('made', 'w').write(os.environ['A'] + os.environ['B'])", "sub/first.py")
    script("assert open('sub/made').read() == 'ownshared'\n" + holding(100), "second.py")
    document = pipeline(
        node("second", filename="second.py", after=["first"]),
        node("custom", op="catalog:1"),
        node("first", "1Gi", filename="sub/first.py", env_vars=variables(A="own")),
        env_vars=variables(A="shared", B="shared"),
    )
    path = save(tmp_path / "a.pipeline", document)
    jobs = report(path, "--write")["jobs"]
    assert [(j["name"], j["recommended_bytes"] // MIB) for j in jobs] == [
        ("first", 64),
        ("second", 160),
    ]
    assert cli.quantities(path) == {"second": "160Mi", "custom": None, "first": "1Gi"}


def test_one_node_against_its_ram(script, tmp_path):
    script(holding(800))
    path = save(
        tmp_path / "a.pipeline", pipeline(node("a", memory=1), node("b", filename="gone.py"))
    )
    result = measure(path, "--node", "a", "--write")
    assert "a: not set -> 1280Mi" in result.stdout
    assert result.returncode == 0
    assert "above the RAM request of 1 GB" in result.stdout
    assert "Node 'b'" in cli.refusal("measure", path)


def test_a_failed_node_stops_the_rest_and_writes_nothing(script, tmp_path):
    script("raise SystemExit(3)")
    path = save(tmp_path / "a.pipeline", pipeline(node("a"), node("b", after=["a"])))
    before = path.read_text()
    result = measure(path, "--write")
    assert result.returncode == 1
    assert "Not run: 'b'" in result.stderr
    assert path.read_text() == before
