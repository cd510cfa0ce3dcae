"""`elyra-shm doctor --kubeflow-host`."""

import contextlib
import json
import time
from dataclasses import asdict, dataclass, replace

import click

from elyra_shm.cli.output import print_json, print_table
from elyra_shm.doctor.inotify_limits import FIX_PATH, Limit, fix_file, read_limits
from elyra_shm.doctor.inotify_use import User, inotify_use
from elyra_shm.errors import printable

_TOP_PROCESSES = 5
_WATCH_SECONDS = 2


@dataclass(frozen=True)
class _Report:
    ok: bool
    limits: list[Limit]
    users: list[User]
    incomplete: str | None
    fix: dict[str, str] | None


def report_host(*, as_json: bool, watch: bool) -> bool:
    """Print the report, and return whether the limits are high enough and will stay so."""
    report = _read()
    if watch:
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                click.echo(json.dumps(asdict(report)) if as_json else _watch_line(report))
                time.sleep(_WATCH_SECONDS)
                report = _read()
    if not as_json:
        _print(report)
    elif not watch:
        print_json(asdict(report))
    return report.ok


def _read() -> _Report:
    users, incomplete = inotify_use()
    most_used = {
        "instances": max((user.instances for user in users), default=0),
        "watches": max((user.watches for user in users), default=0),
    }
    limits = read_limits(most_used)
    ok = all(limit.high_enough and limit.survives_reboot for limit in limits)
    fix = None if ok else {"path": FIX_PATH, "content": fix_file(limits)}
    users = [replace(user, processes=user.processes[:_TOP_PROCESSES]) for user in users]
    return _Report(ok, limits, users, incomplete, fix)


def _watch_line(report: _Report) -> str:
    use = ", ".join(map(_use_of, report.limits))
    busiest = f" (busiest user: {printable(report.users[0].name)})" if report.users else ""
    partial = "; some processes are hidden" if report.incomplete else ""
    return f"{time.strftime('%H:%M:%S')}  {use}{busiest}{partial}"


def _use_of(limit: Limit) -> str:
    """Return a text such as "12 of 128 instances"."""
    kind = limit.name.rpartition("_")[2]
    return f"{limit.most_used} of {limit.value} {kind}"


def _limit_row(limit: Limit) -> tuple[str, ...]:
    later = "kernel default" if limit.after_reboot is None else str(limit.after_reboot)
    if not limit.high_enough:
        status = "too low"
    elif not limit.survives_reboot:
        status = "not saved"
    else:
        status = "ok"
    return limit.name, str(limit.value), later, str(limit.most_used), status


def _print(report: _Report) -> None:
    header = ("Limit", "Now", "After a reboot", "Most used", "Status")
    print_table(header, map(_limit_row, report.limits))
    rows = []
    for user in report.users:
        rows.append((user.name, str(user.instances), str(user.watches)))
        for process in user.processes:
            name = f"  {process.name} ({process.pid})"
            rows.append((name, str(process.instances), str(process.watches)))
    click.echo()
    print_table(("User and top processes", "Instances", "Watches"), rows)
    if report.incomplete:
        click.echo(f"\n{report.incomplete}")
    if report.fix:
        click.echo(f"\nSave this as {FIX_PATH}, then run `sudo sysctl -p {FIX_PATH}`:\n")
        click.echo(report.fix["content"], nl=False)
