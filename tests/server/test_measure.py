import sys

import pytest

from tests.support.parts import missing
from tests.support.pipelines import node, pipeline
from tests.support.workbench import wait_for

READERS_ONLY = """
from jupyter_server.auth import Authorizer

class NoKernels(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return resource != "kernels" or action == "read"

c.ServerApp.authorizer_class = NoKernels
"""


@pytest.fixture
def linux():
    if sys.platform != "linux":
        missing("measuring needs Linux")


def body(filename, **parameters):
    return {
        "path": "a.pipeline",
        "node": "id-a",
        "pipeline": pipeline(node("a", filename=filename, **parameters)),
    }


def start(lab, filename):
    return lab.request("POST", "elyra-shm/measurements", json=body(filename))


def shown(lab, filename, **parameters):
    """The measurement that the node's row shows."""
    report = lab.request("POST", "elyra-shm/check", json=body(filename, **parameters)).json()
    return report["rows"][0]["measurement"]


def ended(lab, filename):
    wait_for(lambda: not shown(lab, filename)["is_running"])
    return shown(lab, filename)


def test_needs_what_a_kernel_needs(workbench):
    (workbench.home / "config" / "jupyter_server_config.py").write_text(READERS_ONLY)
    with workbench.serve() as server:
        assert server.request("POST", "api/kernels").status_code == 403
        assert (
            server.request("POST", "elyra-shm/measurements", json=body("job.py")).status_code == 403
        )
        assert server.request("POST", "elyra-shm/check", json=body("job.py")).ok


@pytest.mark.parametrize(
    "filename",
    ["a\0.py", "x" * 5000 + ".py", "loop/a.py", "\ud800.py", "job.py/a.py", ".", "", "a\nb.py"],
    ids=["null", "long", "link-loop", "surrogate", "under-a-file", "folder", "empty", "newline"],
)
def test_an_odd_file_name_gives_an_error(lab, request, filename):
    (lab.root / "loop").symlink_to("loop")
    request.addfinalizer((lab.root / "loop").unlink)  # Elyra cannot export beside it
    reply = start(lab, filename)
    assert reply.status_code == 422
    assert reply.json()["message"]
    assert shown(lab, filename) is None


@pytest.mark.usefixtures("linux")
def test_a_node_runs_once_at_a_time_and_at_most_four_nodes_do(lab):
    names = [f"sleeps-{index}.py" for index in range(5)]
    for name in names:
        (lab.root / name).write_text("import time; time.sleep(300)")
    keys = [start(lab, name).json()["id"] for name in names[:4]]
    assert start(lab, names[0]).json()["id"] == keys[0]
    assert start(lab, names[4]).status_code == 429
    report = lab.request("POST", "elyra-shm/check", json=body(names[4])).json()
    assert [each["id"] for each in report["other_measurements"]] == keys[::-1]
    for key in keys:
        lab.request("DELETE", f"elyra-shm/measurements/{key}")
    for name in names[:4]:
        assert [line["text"] for line in ended(lab, name)["card"]["lines"]] == ["Cancelled."]


def test_a_result_stays_until_the_file_or_a_variable_changes(lab):
    script = lab.root / "changes.py"
    script.write_text("pass")
    key = start(lab, script.name).json()["id"]
    ended(lab, script.name)
    script.write_text("pass")
    assert shown(lab, script.name)["id"] == key
    assert shown(lab, "another.py") is None
    assert shown(lab, script.name, env_vars=[{"env_var": "BATCH", "value": "256"}]) is None
    copy = body(script.name) | {"path": "copy.pipeline"}
    assert not lab.request("POST", "elyra-shm/check", json=copy).json()["rows"][0]["measurement"]
    script.write_text("print()")
    assert shown(lab, script.name) is None


@pytest.mark.usefixtures("linux")
def test_cancel_leaves_the_earlier_result(lab):
    (lab.root / "second.py").write_text(
        "import os, time; os.mkdir('once') if not os.path.exists('once') else time.sleep(300)"
    )
    start(lab, "second.py")
    first = ended(lab, "second.py")
    second = start(lab, "second.py").json()["id"]
    assert shown(lab, "second.py")["id"] == second
    lab.request("DELETE", f"elyra-shm/measurements/{second}")
    assert ended(lab, "second.py")["id"] == first["id"]


@pytest.mark.usefixtures("linux")
def test_a_change_during_the_run_is_told(lab):
    (lab.root / "itself.py").write_text("open(__file__, 'a').write('#')")
    start(lab, "itself.py")
    assert ended(lab, "itself.py")["card"]["lines"][-1]["tone"] == "warning"


def test_runs_only_inside_the_root(lab):
    (lab.root.parent / "outside.py").write_text("")
    replies = [start(lab, filename) for filename in ("../outside.py", "../absent.py")]
    assert [reply.status_code for reply in replies] == [422, 422]
    assert replies[0].json() == replies[1].json()  # so it does not tell which files exist
