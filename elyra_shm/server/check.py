"""POST check: what each node of an unsaved pipeline gets, for the note and the overview."""

import asyncio
from pathlib import Path

from jupyter_server.auth.decorator import authorized
from tornado import web

from elyra_shm.files.nodes import KEY, defaults_of, runtime_of, steps_of
from elyra_shm.files.shapes import Json, text
from elyra_shm.findings import SOURCE_NAMES, check
from elyra_shm.host.hook import runtime_problem
from elyra_shm.need.code.scan import with_code_uses
from elyra_shm.report import outcome, step_report
from elyra_shm.server.handler import Handler
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.size import Size, format_exact_unit
from elyra_shm.step import Step, read_given_size, resolve


class CheckHandler(Handler):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self) -> None:
        body, folder = self.pipeline_request()
        runtime = text(body, "runtime") or runtime_of(body["pipeline"])
        with self.user_errors():
            work = self.shared.threads.submit(_report, body["pipeline"], runtime, folder, self.root)
            self.reply(await asyncio.wrap_future(work))


def _report(document: Json, runtime: str | None, folder: Path, root: Path) -> Json:
    settings = load_settings()
    steps = with_code_uses(steps_of(document, runtime, runtime_problem(runtime)), folder, root)
    # The default's field reads like that of a node which has this size, and whose RAM is unknown.
    default = _row(Step("", own=read_given_size(defaults_of(document).get(KEY), "node")), settings)
    default["findings"] = [f for f in default["findings"] if f["code"] != "no-memory-limit"]
    return {"default": default, "steps": [_row(step, settings) for step in steps]}


def _row(step: Step, settings: SharedMemory) -> Json:
    return step_report(step, settings, check(step, settings)) | {
        "id": step.id,
        "filename": step.filename,
        "outcome": outcome(step, settings),
        "note": _note(step, settings),
        "request": _amount(step.ram_request),
        "limit": _amount(step.ram_limit),
    }


def _amount(count: int | None) -> Json | None:
    return {"bytes": count, "text": format_exact_unit(count)} if count else None


def _note(step: Step, settings: SharedMemory) -> str:
    """Say what the step gets, or nothing where a finding says it all."""
    resolution = resolve(step, settings)
    given, mount = resolution.given, resolution.mount
    inherits = given and given.source != "node"
    origin = f", from {SOURCE_NAMES[given.source]}" if given and inherits else ""
    if mount and mount.size.is_auto:
        limit = f" of {format_exact_unit(step.ram_limit)}" if step.ram_limit else ", if any,"
        return f"No size limit at /dev/shm{origin}: the RAM limit{limit} is what stops the step"
    if mount:
        capped = " (the site's maximum)" if given and given.value != mount.size else ""
        return f"{mount.size} at /dev/shm{capped}{origin}"
    if given and given.value != Size("off"):
        return ""
    has = "the container's 64 MiB" if settings.enabled else "what the cluster provides"
    has = has if step.volume_at_shm is None else "its data volume"
    return f"{'Off' if given else 'Not set'}{origin}: /dev/shm is {has}"
