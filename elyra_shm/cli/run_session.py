"""What one `elyra-shm run` does: it plans, submits, waits, and with --fix goes round again."""

import math
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from elyra_shm.cli.pipelines import FileRuns, file_runs
from elyra_shm.cli.run_fix import Fixer, waits_only_for_a_hang
from elyra_shm.cli.run_output import Outcome, Report, note, print_account, print_ending
from elyra_shm.cli.run_progress import progress_display
from elyra_shm.cli.run_waiting import StoppedWaiting, follow
from elyra_shm.cluster.cluster import Cluster
from elyra_shm.cluster.kept import NothingToResume, plan_for
from elyra_shm.cluster.reading import read_cluster, run_by_id
from elyra_shm.errors import Absent, UserError, printable
from elyra_shm.formats.files import naming, open_pipeline
from elyra_shm.formats.given_parameters import with_parameters
from elyra_shm.formats.shapes import Json
from elyra_shm.host.runtimes import Runtimes
from elyra_shm.host.submit import require_kfp_v2, submit_file
from elyra_shm.runs.attempt import Run
from elyra_shm.runs.plan import ANY_STEP, Plan
from elyra_shm.runs.plan_words import plan_lines
from elyra_shm.runs.state import State
from elyra_shm.runs.whose import Whose
from elyra_shm.settings import load_settings

MOST_RETRIES = 3

_OUTCOMES = {State.OK: Outcome.PASSED, State.STOPPED: Outcome.STOPPED}


@dataclass(frozen=True)
class Options:
    runtime_config: str | None
    parameters: Mapping[str, str]
    fix: bool
    max_ram: int | None
    resume: bool
    start_from: str | None
    dry_run: bool
    attach: bool
    run_id: str | None
    timeout: int | None


class Session:
    def __init__(self, path: Path, options: Options) -> None:
        self.report = Report()
        self._path = path
        self._options = options
        self._settings = load_settings()
        self._runtimes = Runtimes()
        self._fixer = Fixer(path, self._settings, options.max_ram, self.report.changes)
        self._is_submitting = False
        #: The run that is being waited for, and the last one that we stopped.
        self._awaited: str | None = None
        self._stopped_by_us: str | None = None

    def run(self) -> Outcome:
        """Do what the options ask, or raise UserError."""
        try:
            return self._attach() if self._options.attach else self._submit_and_retry()
        except KeyboardInterrupt:
            return self._leave("Interrupted.")
        except StoppedWaiting as reason:
            return self._leave(str(reason))

    def _attach(self) -> Outcome:
        run_id = self._options.run_id or self._newest_run_id()
        self._await(run_id)
        try:
            run_by_id(self._cluster.backend, run_id)
        except Absent:
            raise
        except UserError:
            pass  # the wait tells of it, and outlasts it
        click.echo(printable(f"Following run {run_id}: {self._cluster.backend.link(run_id)}"))
        return self._end(*self._wait(run_id, self._document()))

    def _newest_run_id(self) -> str:
        """Return the run whose exit status would be this file's, or raise UserError."""
        runs = self._earlier_runs()
        facts = runs.facts
        if runs.is_partly_another_job:
            reason = "Another file of this name has one, with other steps."
        elif facts.run and not facts.backend_problem:
            return facts.run.id
        elif facts.whose == Whose.OWN and facts.run_ids:
            return facts.run_ids[0]  # the backend may only be away
        else:
            reason = facts.backend_problem or facts.searched or facts.bucket_problem or ""
        raise UserError(f"{printable(str(self._path))}: no run of it was found. {reason}")

    def _earlier_runs(self) -> FileRuns:
        document = self._document()
        facts = read_cluster(self._cluster, self._path, document)
        return file_runs(self._path, document, facts, self._settings)

    def _submit_and_retry(self) -> Outcome:
        options = self._options
        document = self._document()
        with naming(self._path):
            with_parameters(document, options.parameters)  # to refuse a bad one at once
        require_kfp_v2(self._runtime.name)
        start_from = self._node_id(options.start_from) if options.start_from is not None else None
        if options.run_id:
            run_by_id(self._cluster.backend, options.run_id)  # a mistyped id must not cost a run
        plan = self._plan(options.run_id, start_from) if options.resume else None
        if plan and plan.has_nothing_to_run:
            click.echo("Every step can be kept, so there is nothing to run.")
            return Outcome.NOTHING_TO_RUN
        if options.dry_run:
            return Outcome.PLANNED
        if options.fix:
            self._fixer.size_likely_steps(self._earlier_runs())

        runs, run = self._submit_and_wait(plan)
        while options.fix and self._has_failed_by_itself(run):
            print_account(runs, run)
            if not self._cure(runs, run):
                return self._end(runs, run, has_told_why=True)
            users_word = None if start_from is None else ANY_STEP
            runs, run = self._submit_and_wait(self._plan(run.id, users_word))
        return self._end(runs, run)

    def _has_failed_by_itself(self, run: Run) -> bool:
        """Whether it failed, or hung until we stopped it. Nobody else's stop is overruled."""
        if run.state is State.STOPPED:
            return run.id == self._stopped_by_us
        return run.state is State.FAILED

    def _cure(self, runs: FileRuns, run: Run) -> bool:
        """Store the cures of a failed run, and return whether to try again."""
        click.echo()
        obstacles = self._fixer.store_cures(runs, run)
        retries = len(self.report.runs) - 1
        if not obstacles and retries == MOST_RETRIES:
            obstacles = [f"--fix tries again {MOST_RETRIES} times at most."]
        for obstacle in obstacles:
            click.echo(printable(f"Not trying again: {obstacle}"))
        self.report.not_retried = obstacles
        if not obstacles:
            click.secho(f"Trying again ({retries + 1} of {MOST_RETRIES}).", bold=True)
        return not obstacles

    def _node_id(self, name: str) -> str:
        file = open_pipeline(self._path)
        return file.content.steps[file.find(name)].id

    def _plan(self, run_id: str | None, start_from: str | None) -> Plan | None:
        """Print and return what can be kept from this run, or from the file's newest."""
        try:
            plan = plan_for(
                self._cluster,
                self._path,
                self._document(),
                run_id=run_id,
                parameters=self._options.parameters,
                start_from=start_from,
            )
        except NothingToResume as reason:
            click.echo(f"{reason} So every step runs.")
            self.report.plan = None
            return None
        for line in plan_lines(plan):
            click.echo(line)
        self.report.plan = plan
        return plan

    def _submit_and_wait(self, plan: Plan | None) -> tuple[FileRuns, Run]:
        document = self._document()
        self._is_submitting = True
        run_id = submit_file(
            self._path,
            self._runtime.name,
            parameters=self._options.parameters,
            watch_all=True,
            plan=plan,
            warn=lambda line: click.echo(f"warning: {line}", err=True),
            on_started=self._await,
        )
        self._is_submitting = False
        click.echo(printable(f"Submitted run {run_id}: {self._cluster.backend.link(run_id)}"))
        return self._wait(run_id, document)

    def _await(self, run_id: str) -> None:
        self._awaited = run_id

    def _wait(self, run_id: str, document: Json) -> tuple[FileRuns, Run]:
        views = follow(self._cluster, self._path, document, run_id, self._settings, self._deadline)
        with progress_display() as display:
            for runs, run in views:
                self.report.runs[run_id] = runs
                display.show(runs, run)
                if self._options.fix and waits_only_for_a_hang(runs, run):
                    self._stop(run)
        self._awaited = None
        return runs, run

    def _stop(self, run: Run) -> None:
        if self._stopped_by_us == run.id:
            return
        try:
            self._cluster.backend.terminate(run.id)
        except UserError as error:
            note(f"The run has hung, and could not be stopped. {error}")
            return
        self._stopped_by_us = run.id
        note("Stopping the run, as each step that it still runs has hung.")

    def _end(self, runs: FileRuns, run: Run, *, has_told_why: bool = False) -> Outcome:
        if not has_told_why:
            print_account(runs, run)
        print_ending(runs, self.report.changes)
        if run.id == self._stopped_by_us and run.state is State.STOPPED:
            return Outcome.FAILED
        return _OUTCOMES.get(run.state, Outcome.FAILED)

    def _leave(self, reason: str) -> Outcome:
        """Say what is still going, and how to follow it."""
        run_id = self._awaited
        if not (run_id or self._is_submitting or self._options.attach):
            click.echo(f"\n{reason} No run that this command started is going.")
            return Outcome.NOT_AWAITED
        runs = self.report.runs.get(run_id or "")
        if runs and runs.facts.run:
            print_account(runs, runs.facts.run)
        said = "The run was left as it is. To follow it again:"
        if self._is_submitting:
            said = "The submit may have started a run. To follow the file's newest:"
        words = ["elyra-shm", "run", str(self._path), "--attach"]
        if run_id:
            words += ["--run", run_id]
        if self._options.runtime_config:
            words += ["--runtime-config", self._options.runtime_config]
        self.report.attach_command = shlex.join(words)
        click.echo(f"\n{reason} {said}\n  {printable(self.report.attach_command)}")
        return Outcome.NOT_AWAITED

    def _document(self) -> Json:
        return open_pipeline(self._path).source.document

    @cached_property
    def _runtime(self) -> Any:
        return self._runtimes.choose(self._document(), self._options.runtime_config)

    @cached_property
    def _cluster(self) -> Cluster:
        require_kfp_v2(self._runtime.name)
        return self._runtimes.cluster_of(self._runtime)

    @cached_property
    def _deadline(self) -> float:
        """When to stop waiting, by time.monotonic. It counts from the first wait, over all runs."""
        timeout = self._options.timeout
        return math.inf if timeout is None else time.monotonic() + timeout
