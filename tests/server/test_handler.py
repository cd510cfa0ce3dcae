import asyncio
import gc
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from tornado import httpclient, testing, web

from elyra_shm.server.handler import MAX_REQUEST_VALUES, Handler, Shared
from elyra_shm.server.large_requests import LargeRequests
from tests.support.pipelines import node, pipeline


def tuning():
    return [gc.isenabled(), sys.getswitchinterval() > 0.001]


class Probe(Handler):
    """A route with no login, in this process, so that Python's settings can be seen."""

    current_user = "ada"

    async def prepare(self):
        pass

    async def post(self):
        await self.pipeline_request()
        await self.reply_large(tuning())


def post(body):
    async def ask():
        listener, port = testing.bind_unused_port()
        app = web.Application([("/", Probe, {"shared": Shared()})], server_root_dir="/")
        server = web.HTTPServer(app)
        server.add_socket(listener)
        url = f"http://127.0.0.1:{port}/"
        reply = await httpclient.AsyncHTTPClient().fetch(url, False, method="POST", body=body)
        server.stop()
        return json.loads(reply.body)

    with ThreadPoolExecutor() as thread:  # Playwright may have left a loop running in this one
        return thread.submit(asyncio.run, ask()).result()


@pytest.mark.parametrize(("padding", "usual"), [(0, True), (600_000, False)])
def test_python_is_tuned_only_during_a_large_request(padding, usual):
    body = json.dumps({"pipeline": pipeline(node("a"))}) + " " * padding
    assert post(body) == [usual, usual]
    assert tuning() == [True, True]


def test_python_stays_tuned_until_the_last_large_request_ends():
    requests, seen = LargeRequests(), []
    for step in (requests.begin, requests.begin, requests.end, requests.end):
        step()
        seen.append(tuning())
    assert seen == [[False, False]] * 3 + [[True, True]]


def test_a_request_of_too_many_values_is_refused_unparsed():
    assert f"than {MAX_REQUEST_VALUES:,} values" in post("1," * (MAX_REQUEST_VALUES + 1))["message"]
    assert gc.isenabled()
