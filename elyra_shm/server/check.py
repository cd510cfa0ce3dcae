"""POST check: what each node of an unsaved pipeline gets, for the note and the overview."""

import asyncio
from functools import partial
from pathlib import Path

from jupyter_server.auth.decorator import authorized
from jupyter_server.utils import ensure_async
from tornado import web

from elyra_shm.advice.identity import digest_in
from elyra_shm.findings import Finding, check, uses_of
from elyra_shm.formats.nodes import KEY, defaults_of, nodes_of, runtime_of, steps_of
from elyra_shm.formats.shapes import Json, text
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.host.hook import runtime_problem
from elyra_shm.report import outcome, step_report
from elyra_shm.server.field import field_text, note
from elyra_shm.server.handler import Handler
from elyra_shm.server.measure import path_from_root
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.size import format_exact_unit
from elyra_shm.step import Step, read_given_size


class CheckHandler(Handler):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self) -> None:
        body, folder = await self.pipeline_request()
        runtime = text(body, "runtime") or runtime_of(body["pipeline"])
        with self.user_errors():
            work = self.shared.threads.submit(_report, body["pipeline"], runtime, folder, self.root)
            report = await asyncio.wrap_future(work)
            allowed = self.authorizer.is_authorized(self, self.current_user, "read", "kernels")
            if await ensure_async(allowed):
                self._add_measurements(report, body["pipeline"], text(body, "path"), folder)
            self.reply(report)

    def _add_measurements(self, report: Json, document: Json, path: str, folder: Path) -> None:
        known = self.shared.measurements
        rows = zip(nodes_of(document), report["steps"], strict=True)
        found = [
            known.of_node(
                path, node.id, row["path"], partial(digest_in, document, node, folder, self.root)
            )
            for node, row in rows
        ]
        others = [each for each in known.running if each not in found]
        report["other_measurements"] = [{"id": each.id, "path": each.path} for each in others]
        if any(found):
            settings, steps = load_settings(), steps_of(document)
            for row, step, measurement in zip(report["steps"], steps, found, strict=True):
                row["measurement"] = measurement and measurement.to_json(step, settings)


def _report(document: Json, runtime: str | None, folder: Path, root: Path) -> Json:
    settings = load_settings()
    steps = with_code_uses(steps_of(document, runtime, runtime_problem(runtime)), folder, root)
    rows = [
        _row(step, node.parameters.get(KEY), settings)
        | {
            "path": step.filename and path_from_root(folder / step.filename, root),
            "supernode": node.supernode,
        }
        for node, step in zip(nodes_of(document), steps, strict=True)
    ]
    # The default's field reads like that of a node which has this size, and whose RAM is unknown.
    stored = defaults_of(document).get(KEY)
    default = _row(Step("", own=read_given_size(stored, "node")), stored, settings)
    default["findings"] = [f for f in default["findings"] if f["code"] != "no-memory-limit"]
    return {"default": default, "steps": rows, "other_measurements": []}


def _row(step: Step, stored: object, settings: SharedMemory) -> Json:
    findings, has = check(step, settings), outcome(step, settings)
    row = step_report(step, settings, findings)
    return row | {
        "id": step.id,
        "filename": step.filename,
        "outcome": has,
        "brief": format_exact_unit(row["bytes"]) if row["bytes"] else has,
        "suspicion": _suspicion(step, findings),
        "field_text": field_text(stored),
        "note": note(step, settings),
        "request": _amount(step.ram_request),
        "limit": _amount(step.ram_limit),
    }


def _suspicion(step: Step, findings: list[Finding]) -> Json | None:
    """Say why the step probably needs a size, unless a size would only get it refused."""
    if step.destination.problem or all(each.code != "likely-needs-shm" for each in findings):
        return None
    uses = uses_of(step)
    return {"uses": uses, "activity": step.scan().activity or f"uses {uses}"}


def _amount(count: int | None) -> Json | None:
    return {"bytes": count, "text": format_exact_unit(count)} if count else None
