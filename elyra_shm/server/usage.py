"""POST usage: how each node of a pipeline fared on the cluster, for the editor's "Last run"."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from jupyter_server.auth.decorator import authorized
from tornado import web

from elyra_shm.advice.rule import room_of
from elyra_shm.advice.words import offers
from elyra_shm.errors import UserError
from elyra_shm.formats.nodes import steps_of
from elyra_shm.formats.shapes import Json, text
from elyra_shm.host.runtimes import Runtimes
from elyra_shm.server.handler import Handler
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.units import format_bytes
from elyra_shm.usage.history import SHORTAGES, History, read_usage
from elyra_shm.usage.summary import headline, shm_use, summary, to_json


class UsageHandler(Handler):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self) -> None:
        body, folder = await self.pipeline_request()
        # A thread of its own: a slow cluster must not take those that answer as the user types.
        thread = ThreadPoolExecutor(1)
        reply = thread.submit(
            _report, body, folder / PurePosixPath(text(body, "path")).name, self.root
        )
        thread.shutdown(wait=False)
        self.reply(await asyncio.wrap_future(reply))


def _report(body: Json, path: Path, root: Path) -> Json:
    document, runtimes = body["pipeline"], Runtimes()
    report: Json = dict.fromkeys(("runtime_config", "problem", "run"))
    report |= {"runtime_configs": [], "steps": [], "notes": []}
    try:
        report["runtime_configs"] = [
            {"name": each.name, "display_name": each.display_name}
            for each in runtimes.that_fit(document)
        ]
        runtime = runtimes.choose(document, text(body, "runtime_config") or None, "display_name")
        report["runtime_config"] = runtime.name
        cluster, settings, run_id = runtimes.cluster_of(runtime), load_settings(), text(body, "run")
        steps = steps_of(document)
        usage = read_usage(cluster, document, path, steps, settings, run_id=run_id, root=root)
    except UserError as error:
        return report | {"problem": str(error)}
    run = usage.run
    return report | {
        "problem": usage.problem,
        "notes": usage.notes,
        "run": run and {"id": run.id, "under_way": not run.finished},
        "steps": [_row(each, settings) for each in usage.histories if run or not usage.problem],
    }


def _row(history: History, settings: SharedMemory) -> Json:
    row, step = to_json(history), history.step
    for shown, run in zip(row["runs"], history.runs, strict=True):
        seen = run.evidence
        shown["summary"] = f"used {shm_use(seen)}" if seen.is_measured else "not watched"
        shown |= {"ram_limit_bytes": seen.ram_limit, "seconds": seen.seconds, "curve": seen.curve}
    offered = offers(history.advice, step, settings)
    last = history.last.evidence if history.last else None
    measured = last if last and last.is_measured else None
    return (
        row
        | offered
        | {
            "note": headline(history),
            "brief": measured and shm_use(measured),
            "lines": summary(history, settings),
            "used": measured and {"bytes": measured.peak, "text": format_bytes(measured.peak)},
            "needs_cure": _needs_cure(history, offered["apply"], settings),
        }
    )


def _needs_cure(history: History, cure: Json, settings: SharedMemory) -> bool:
    """Whether its last run ran out, and nothing that could prevent that has changed since."""
    if not history.last or history.state not in SHORTAGES:
        return False
    seen = history.last.evidence
    if seen.is_current is False:
        return False
    if seen.outcome == "out-of-ram":
        return bool(cure["memory"] or cure["memory_limit"])
    return bool(cure["size"]) and room_of(history.step, settings) <= seen.room
