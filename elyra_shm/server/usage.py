"""POST usage: what each node of a pipeline used on the cluster, for the editor's "Last run"."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from jupyter_server.auth.decorator import authorized
from tornado import web

from elyra_shm.advice.rule import ram_to_store, size_to_store
from elyra_shm.errors import UserError
from elyra_shm.formats.nodes import steps_of
from elyra_shm.formats.shapes import Json, text
from elyra_shm.host.runtimes import choose_runtime, open_bucket, runtimes_for
from elyra_shm.server.handler import Handler
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.size import spelling
from elyra_shm.usage.history import History, histories
from elyra_shm.usage.summary import headline, shm_use, summary


class UsageHandler(Handler):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self) -> None:
        body, _ = await self.pipeline_request()
        # A thread of its own: a slow bucket must not take those that answer as the user types.
        thread = ThreadPoolExecutor(1)
        reply = thread.submit(_report, body)
        thread.shutdown(wait=False)
        self.reply(await asyncio.wrap_future(reply))


def _report(body: Json) -> Json:
    document = body["pipeline"]
    report: Json = {"runtime_config": None, "runtime_configs": [], "problem": None, "steps": []}
    try:
        settings, runtimes = load_settings(), runtimes_for(document)
        report["runtime_configs"] = [
            {"name": each.name, "display_name": each.display_name} for each in runtimes
        ]
        runtime = choose_runtime(runtimes, text(body, "runtime_config") or None)
        report["runtime_config"] = runtime.name
        found = histories(open_bucket(runtime), document, text(body, "path"), steps_of(document))
        report["steps"] = [_row(history, settings) for history in found]
    except UserError as error:
        report["problem"] = str(error)
    return report


def _row(history: History, settings: SharedMemory) -> Json:
    row, last = history.to_json(), next(iter(history.runs), None)
    for shown, run in zip(row["runs"], history.runs, strict=True):
        shown["summary"] = f"used {shm_use(run)}"
        shown["ram_limit_bytes"] = run.evidence.ram_limit
        shown["seconds"] = run.evidence.seconds
        shown["curve"] = run.evidence.curve
    size = size_to_store(history.advice, history.step, settings)
    unchanged = {"memory": None, "memory_limit": None}
    return row | {
        "note": last and headline(last),
        "brief": last and shm_use(last),
        "lines": summary(history, settings),
        "apply": {"size": size and spelling(size)}
        | unchanged
        | ram_to_store(history.advice, history.step),
    }
