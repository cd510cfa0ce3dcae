import pytest
import requests

from tests.support.parts import needs_namespaces
from tests.support.pipelines import node, pipeline

READERS_ONLY = """
from jupyter_server.auth import Authorizer

class NoKernels(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return resource != "kernels" or action == "read"

c.ServerApp.authorizer_class = NoKernels
"""


@pytest.fixture(autouse=True)
def namespaces():
    needs_namespaces()


def body(filename):
    return {
        "path": "a.pipeline",
        "node": "id-a",
        "pipeline": pipeline(node("a", filename=filename)),
    }


def test_needs_what_a_kernel_needs(workbench):
    (workbench.home / "config" / "jupyter_server_config.py").write_text(READERS_ONLY)
    with workbench.serve() as server:
        assert server.request("POST", "api/kernels").status_code == 403
        assert (
            server.request("POST", "elyra-shm/measurements", json=body("job.py")).status_code == 403
        )
        assert server.request("POST", "elyra-shm/check", json=body("job.py")).ok


def test_needs_a_login(lab):
    key = lab.request("POST", "elyra-shm/measurements", json=body("job.py")).json()["id"]
    assert lab.get(f"elyra-shm/measurements/{key}")["lines"]
    assert requests.get(f"{lab.url}elyra-shm/measurements/{key}").status_code == 403


def test_runs_only_inside_the_root(lab):
    (lab.root.parent / "outside.py").write_text("")
    for filename in ("../outside.py", "../absent.py"):
        assert lab.request("POST", "elyra-shm/measurements", json=body(filename)).status_code == 403
