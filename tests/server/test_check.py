import pytest
import requests

from elyra_shm.server.handler import MAX_REQUEST_BYTES
from tests.support.pipelines import node, pipeline, volume
from tests.support.workbench import our_issues


def check(lab, document, path="a.pipeline"):
    return lab.request("POST", "elyra-shm/check", json={"path": path, "pipeline": document})


def test_needs_a_login_and_lives_under_base_url(lab):
    body = {"path": "a.pipeline", "pipeline": pipeline(node("a"))}
    assert requests.post(lab.url + "elyra-shm/check", json=body).status_code == 403
    # Past the XSRF check too, which a cookie of one's own satisfies.
    forged = {"cookies": {"_xsrf": "ab"}, "headers": {"X-XSRFToken": "ab"}}
    assert requests.post(lab.url + "elyra-shm/check", json=body, **forged).status_code == 403
    assert lab.url.endswith("/user/ada/")
    assert check(lab, body["pipeline"]).ok


def test_notes(lab):
    nodes = [node("off", "off"), node("bad", "x"), node("claim", mounted_volumes=volume())]
    assert [step["note"] for step in check(lab, pipeline(*nodes)).json()["steps"]] == [
        "Off: /dev/shm is the container's 64 MiB",
        "",
        "Not set: /dev/shm is its data volume",
    ]


def test_the_note_says_what_stops_auto(lab):
    reply = check(lab, pipeline(node("a", memory_limit=4), default="auto")).json()
    assert reply["steps"][0]["note"].endswith("the RAM limit of 4 GB is what stops the step")
    assert reply["default"]["findings"] == []


def test_a_suspicion_is_for_a_node_that_auto_would_help(lab):
    claim = node("claim", gpu=2, mounted_volumes=volume())
    nodes = [node("bare", gpu=2), node("sized", "1Gi", gpu=2), node("off", "off", gpu=2), claim]
    steps = check(lab, pipeline(*nodes)).json()["steps"]
    assert [(step["brief"], step["suspicion"]) for step in steps] == [
        ("not set", {"uses": "2 GPUs", "activity": "uses 2 GPUs"}),
        ("1 GiB", None),
        ("off", None),
        ("volume 'scratch'", None),
    ]


def test_reads_only_inside_the_root(lab):
    (lab.root / "sub").mkdir(exist_ok=True)
    for path in (lab.root / "sub" / "inside.py", lab.root.parent / "outside.py"):
        path.write_text("import ray")
    names = ["inside.py", "../../outside.py", str(lab.root.parent / "outside.py")]
    document = pipeline(*(node(name, filename=name) for name in names))
    steps = check(lab, document, "sub/a.pipeline").json()["steps"]
    codes = [finding["code"] for step in steps for finding in step["findings"]]
    assert codes == ["likely-needs-shm", "code-not-read", "code-not-read"]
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
