"""The route behind the editor's "Last run"."""

import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import requests

from examples.sandbox import add_kfp_runtime
from tests.support.pipelines import node, pipeline
from tests.support.reports import CREDENTIALS, MIB, digest, store_report

DOCUMENT = pipeline(node("train", "2Gi", memory_limit=1), node("plain"))


def ask(lab, path, route="usage", **more):
    body = {"path": path, "pipeline": DOCUMENT} | more
    return lab.request("POST", f"elyra-shm/{route}", json=body)


def test_it_needs_a_login(lab):
    body = {"path": "a.pipeline", "pipeline": DOCUMENT}
    xsrf = {"cookies": {"_xsrf": "a"}, "headers": {"X-XSRFToken": "a"}}
    reply = requests.post(lab.url + "elyra-shm/usage", json=body, timeout=60, **xsrf)
    assert reply.status_code == 403
    assert "xsrf" not in reply.text.lower()


def test_it_gives_the_note_the_curve_and_what_apply_stores(lab, s3):
    stem = str(uuid.uuid4())
    (lab.root / "work").mkdir(exist_ok=True)
    (lab.root / "work" / "job.py").write_text("pass")
    current = digest(DOCUMENT, lab.root / "work")
    store_report(
        s3, stem, "id-train", digest=current, size_bytes=2048 * MIB, ram_peak_bytes=900 * MIB
    )
    reply = ask(lab, f"work/{stem}.pipeline", runtime_config="kfp")
    train, plain = reply.json()["steps"]
    assert train["note"] == "Last run used 100 MiB of 2 GiB."
    assert max(train["runs"][0]["curve"]) == 100 * MIB
    assert train["apply"] == {"size": None, "memory": None, "memory_limit": 2}
    assert train["fit"] == {"size": "160Mi", "memory": None, "memory_limit": None}
    assert plain["note"] is None
    assert "not watched" in plain["lines"][0]
    for secret in CREDENTIALS.values():
        assert secret not in reply.text


def test_an_unknown_runtime_is_a_problem_and_the_others_are_offered(lab):
    report = ask(lab, "a.pipeline", runtime_config="gone").json()
    assert "No runtime configuration 'gone'" in report["problem"]
    assert {"name": "kfp", "display_name": "kfp"} in report["runtime_configs"]


@contextmanager
def silent_runtime(lab):
    with socket.create_server(("127.0.0.1", 0), backlog=64) as silent:
        add_kfp_runtime(lab.workbench.home, "silent", f"http://127.0.0.1:{silent.getsockname()[1]}")
        try:
            yield silent
        finally:
            (lab.workbench.home / "data/metadata/runtimes/silent.json").unlink()


def test_the_note_is_answered_while_many_requests_wait_for_the_bucket(lab):
    waiting = 34  # more than the threads that Python gives the check
    with ThreadPoolExecutor(waiting) as threads, silent_runtime(lab) as silent:
        silent.settimeout(60)
        asked = [
            threads.submit(ask, lab, "a.pipeline", runtime_config="silent") for _ in range(waiting)
        ]
        connections = [silent.accept()[0] for _ in range(waiting)]
        assert ask(lab, "a.pipeline", "check").ok
        assert not any(each.done() for each in asked)
        for connection in connections:
            connection.close()
    assert "'silent'" in asked[0].result().json()["problem"]
