"""POST check: what each node of an unsaved pipeline gets, for the note and the overview."""

from __future__ import annotations

import asyncio
from pathlib import Path

from jupyter_server.auth.decorator import authorized
from tornado import web

from elyra_shm.files.nodes import KEY, defaults_of, node_step, steps_of
from elyra_shm.files.shapes import Json
from elyra_shm.findings import SOURCE_NAMES, check
from elyra_shm.report import outcome, step_report
from elyra_shm.server.handler import Handler
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.size import Size, format_exact_unit
from elyra_shm.step import Step, resolve


class CheckHandler(Handler):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self) -> None:
        body, folder = self.pipeline_request()
        with self.user_errors():
            self.reply(await asyncio.to_thread(_report, body["pipeline"], folder, self.root))


def _report(document: Json, folder: Path, root: Path) -> Json:
    settings = load_settings()
    # The default's field reads like that of a node which has this size and nothing else.
    default = node_step("", {KEY: defaults_of(document).get(KEY)}, {}, generic=False)
    return {
        "default": _row(default, settings),
        "steps": [_row(step, settings) for step in steps_of(document, folder, root=root)],
    }


def _row(step: Step, settings: SharedMemory) -> Json:
    resolution = resolve(step, settings)
    return step_report(step, settings, check(step, settings)) | {
        "id": step.id,
        "filename": step.filename,
        "outcome": outcome(resolution),
        "note": _note(step, settings),
        "request": _amount(step.ram_request),
        "limit": _amount(step.ram_limit),
    }


def _amount(count: int | None) -> Json | None:
    return {"bytes": count, "text": format_exact_unit(count)} if count else None


def _note(step: Step, settings: SharedMemory) -> str:
    """What the step gets; empty where a finding says it all."""
    resolution = resolve(step, settings)
    stated, mount = resolution.stated, resolution.mount
    inherits = stated and stated.source != "node"
    origin = f", from {SOURCE_NAMES[stated.source]}" if stated and inherits else ""
    if mount and mount.size.is_auto:
        return f"As much as the pod's memory allows at /dev/shm{origin}"
    if mount:
        capped = " (the site's maximum)" if stated and stated.value != mount.size else ""
        return f"{mount.size} at /dev/shm{capped}{origin}"
    if stated and stated.value != Size("off"):
        return ""
    has = "the container's 64 MiB" if settings.enabled else "what the cluster provides"
    has = has if step.volume_at_shm is None else "its data volume"
    return f"{'Off' if stated else 'Not set'}{origin}: /dev/shm is {has}"
