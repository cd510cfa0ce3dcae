"""What we add to a submit to Kubeflow Pipelines: checks before it, and a receipt after it."""

import time
from collections.abc import Callable
from typing import Any

from elyra_shm.cluster.kept import NothingToResume, find_earlier, plan_of
from elyra_shm.errors import UserError
from elyra_shm.host.backend_version import ask_backend
from elyra_shm.host.export import Export
from elyra_shm.host.origin import origin_of
from elyra_shm.host.partial import CannotKeep
from elyra_shm.host.receipt import leave_receipt, this_second
from elyra_shm.host.runtimes import Runtimes
from elyra_shm.host.submission import Options, Submission, current_submission
from elyra_shm.host.versions import current_host
from elyra_shm.runs.plan import Plan


def submit_to_v2(export: Export, elyras_submit: Callable[[], Any]) -> Any:
    """Have Elyra submit, without the steps that are kept, and return its response."""
    submission = Submission(export)
    options = getattr(export.pipeline, "elyra_shm_options", Options())
    try:
        _prepare(submission, options)
    except UserError as error:
        raise RuntimeError(f"Nothing was uploaded. {error}") from None

    token = current_submission.set(submission)
    try:
        response = elyras_submit()
    except RuntimeError as error:
        if isinstance(error.__cause__, CannotKeep):  # Elyra would blame the backend
            raise RuntimeError(str(error.__cause__)) from None
        raise
    finally:
        current_submission.reset(token)

    options.on_started(response.run_id)
    if submission.plan and submission.plan.kept and not submission.kept:
        export.warn(f"Every step runs: elyra-shm cannot leave any out on {current_host()}.")
    leave_receipt(submission, response)
    return response


def _prepare(submission: Submission, options: Options) -> None:
    """Settle all that must be known before the first upload, or raise UserError."""
    export = submission.export
    export.watch_all = options.watch_all
    if export.mounts:
        problem = ask_backend(export.pipeline.runtime_config).problem
        if problem:
            raise UserError(problem)
    digests = export.digests  # made now, before Elyra packs any file
    plan = options.plan or _plan_for_dialog(submission)
    if plan is None:
        return
    planned = {key: decision.step.digest for key, decision in plan.decisions.items()}
    if plan.kept and planned != digests:
        raise UserError("The pipeline or its files changed since the plan was made. Try again.")
    if plan.has_nothing_to_run:
        raise UserError("Every step has passed as it is now, so nothing is left to run.")
    if plan.earlier.receipt.submitted == this_second():
        time.sleep(1)  # Elyra names a run's folder for its second, and the new run needs its own
    submission.plan = plan


def _plan_for_dialog(submission: Submission) -> Plan | None:
    """Return the plan for a request from the Run dialog that asks to leave steps out."""
    export = submission.export
    origin = origin_of(export.pipeline)
    if not (origin and origin.resume):
        return None
    cluster = Runtimes().cluster_of(submission.export.runtime)
    try:
        earlier = find_earlier(cluster, export.folders, export.mark, origin.resume)
    except NothingToResume as error:
        export.warn(f"{error} Every step runs.")
        return None
    plan = plan_of(origin.document, export.digests, earlier)
    if not plan.kept:
        export.warn("No step could be kept as it is now, so every step runs.")
    return plan
