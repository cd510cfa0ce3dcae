import pytest
import requests

from elyra_shm.server.handler import MAX_REQUEST_BYTES
from tests.support.pipelines import node, pipeline, volume
from tests.support.workbench import our_issues


def check(lab, document, path="a.pipeline"):
    return lab.request("POST", "elyra-shm/check", json={"path": path, "pipeline": document})


def rows(lab, document, path="a.pipeline"):
    return {row["name"]: row for row in check(lab, document, path).json()["rows"]}


def note(row):
    return " ".join(line["text"] for line in row["field"]["note"])


@pytest.mark.parametrize("route", ["check", "runs", "renamed", "measurements", "measurements/ab"])
def test_each_route_needs_a_login(lab, route):
    body = {"path": "a.pipeline", "pipeline": pipeline(node("a"))}
    # Past the XSRF check, which a cookie of one's own satisfies.
    xsrf = {"cookies": {"_xsrf": "ab"}, "headers": {"X-XSRFToken": "ab"}}
    reply = requests.post(f"{lab.url}elyra-shm/{route}", json=body, **xsrf)
    assert reply.status_code == 403
    assert "xsrf" not in reply.text.lower()


def test_notes(lab):
    nodes = [node("off", "off"), node("bad", "x"), node("claim", mounted_volumes=volume())]
    found = rows(lab, pipeline(*nodes))
    assert "64 MiB" in note(found["off"])
    assert "data volume" in note(found["claim"])
    assert note(found["bad"]) == ""
    assert "'x'" in found["bad"]["field"]["error"]


def test_the_note_says_what_stops_auto_and_that_is_no_finding(lab):
    document = pipeline(node("limited", memory_limit=4), node("free"), default="auto")
    found = rows(lab, document)
    assert "4 GB" in note(found["limited"])
    assert "no RAM limit" in note(found["free"])
    assert found["free"]["field"]["findings"] == []
    assert "no RAM limit" not in check(lab, document).json()["default"]["note"][0]["text"]


def test_auto_is_offered_to_a_node_that_it_would_help(lab):
    claim = node("claim", gpu=2, mounted_volumes=volume())
    nodes = [node("sized", "1Gi", gpu=2), node("off", "off", gpu=2), claim, node("bare", gpu=2)]
    report = check(lab, pipeline(*nodes)).json()
    assert report["offer"]["cure"]["changes"] == {
        "id-bare": {"size": "auto", "memory": None, "memory_limit": None}
    }
    assert [row["name"] for row in report["rows"]] == ["bare", "claim", "sized", "off"]
    assert [bool(row["cure"]) for row in report["rows"]] == [True, False, False, False]


def test_reads_only_inside_the_root(lab):
    (lab.root / "sub").mkdir(exist_ok=True)
    for path in (lab.root / "sub" / "inside.py", lab.root.parent / "outside.py"):
        path.write_text("import ray")
    names = ["inside.py", "../../outside.py", str(lab.root.parent / "outside.py")]
    document = pipeline(*(node(name, filename=name) for name in names))
    found = rows(lab, document, "sub/a.pipeline")
    assert [bool(found[name]["cure"]) for name in names] == [True, False, False]
    assert check(lab, document, "../a.pipeline").status_code == 403


@pytest.mark.parametrize(
    ("body", "status"),
    [(b" " * (MAX_REQUEST_BYTES + 1), 413), (b"[" * 9999, 400), (b"[]", 400), (b"\xff", 400)],
    ids=["large", "deep", "list", "binary"],
)
def test_bad_requests(lab, body, status):
    reply = lab.request("POST", "elyra-shm/check", data=body)
    assert reply.status_code == status
    assert list(reply.json()) == ["message"]


def test_the_server_refuses_a_bad_size_from_the_run_dialog(lab, api):
    reply = lab.submit(pipeline(node("a", env_vars=["ELYRA_SHM_SIZE=banana"])))
    assert our_issues(reply) == [("a", "invalid-size", "error")]
    assert api.uploads == []
