import sys

import pytest
import requests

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


def ended(lab, key):
    route = f"elyra-shm/measurements/{key}"
    return wait_for(lambda: not (state := lab.get(route))["running"] and state)


def shown(lab, filename, **parameters):
    """The measurement that the node's row shows."""
    report = lab.request("POST", "elyra-shm/check", json=body(filename, **parameters)).json()
    return report["steps"][0].get("measurement")


def test_needs_what_a_kernel_needs(workbench):
    (workbench.home / "config" / "jupyter_server_config.py").write_text(READERS_ONLY)
    with workbench.serve() as server:
        assert server.request("POST", "api/kernels").status_code == 403
        assert (
            server.request("POST", "elyra-shm/measurements", json=body("job.py")).status_code == 403
        )
        assert server.request("POST", "elyra-shm/check", json=body("job.py")).ok


def test_an_anonymous_request_runs_nothing(lab):
    (lab.root / "guarded.py").write_text("pass")
    # Past the XSRF check, which a cookie of one's own satisfies, so as to test the login.
    anonymous = {"cookies": {"_xsrf": "ab"}, "headers": {"X-XSRFToken": "ab"}}
    route = f"{lab.url}elyra-shm/measurements"
    assert requests.post(route, json=body("guarded.py"), **anonymous).status_code == 403
    assert shown(lab, "guarded.py") is None

    key = start(lab, "guarded.py").json()["id"]
    for method in ("GET", "POST", "DELETE"):
        assert requests.request(method, f"{route}/{key}", **anonymous).status_code == 403
    assert shown(lab, "guarded.py")["id"] == key
    ended(lab, key)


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
    assert [each["id"] for each in report["other_measurements"]] == keys
    for key in keys:
        lab.request("DELETE", f"elyra-shm/measurements/{key}")
    assert [ended(lab, key)["lines"] for key in keys] == [["Cancelled."]] * 4


def test_a_result_stays_until_the_file_or_a_variable_changes(lab):
    script = lab.root / "changes.py"
    script.write_text("pass")
    key = start(lab, script.name).json()["id"]
    ended(lab, key)
    script.write_text("pass")
    assert shown(lab, script.name)["id"] == key
    assert shown(lab, "another.py") is None
    assert shown(lab, script.name, env_vars=[{"env_var": "BATCH", "value": "256"}]) is None
    copy = body(script.name) | {"path": "copy.pipeline"}
    assert (
        not lab.request("POST", "elyra-shm/check", json=copy).json()["steps"][0].get("measurement")
    )
    script.write_text("print()")
    assert shown(lab, script.name) is None


@pytest.mark.usefixtures("linux")
def test_cancel_leaves_the_earlier_result(lab):
    (lab.root / "second.py").write_text(
        "import os, time; os.mkdir('once') if not os.path.exists('once') else time.sleep(300)"
    )
    first = ended(lab, start(lab, "second.py").json()["id"])
    second = start(lab, "second.py").json()["id"]
    assert shown(lab, "second.py")["id"] == second
    lab.request("DELETE", f"elyra-shm/measurements/{second}")
    ended(lab, second)
    assert shown(lab, "second.py")["ended"] == first["ended"] is not None
    assert shown(lab, "second.py")["id"] == first["id"]


@pytest.mark.usefixtures("linux")
def test_a_change_during_the_run_is_told(lab):
    (lab.root / "itself.py").write_text("open(__file__, 'a').write('#')")
    state = ended(lab, start(lab, "itself.py").json()["id"])
    assert state["lines"][-1] == "The file changed while it ran. Measure again."


def test_runs_only_inside_the_root(lab):
    (lab.root.parent / "outside.py").write_text("")
    for filename in ("../outside.py", "../absent.py"):
        assert lab.request("POST", "elyra-shm/measurements", json=body(filename)).status_code == 403
