"""`elyra-shm doctor`."""

import sys
from dataclasses import asdict

import click

from elyra_shm.cli.output import print_json, print_table
from elyra_shm.errors import UserError


@click.command("doctor")
@click.option("--runtime-config", metavar="NAME", help="Also ask this runtime's backend.")
@click.option(
    "--kubeflow-host", is_flag=True, help="Instead, check the inotify limits of Kubeflow's machine."
)
@click.option("--watch", is_flag=True, help="With --kubeflow-host: follow use until Ctrl-C.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def command(runtime_config: str | None, kubeflow_host: bool, watch: bool, as_json: bool) -> None:
    """Check that sizes will get through here; exit 1 if not.

    \b
    Examples:
      elyra-shm doctor
      elyra-shm doctor --runtime-config my-cluster --json
      sudo elyra-shm doctor --kubeflow-host --watch
    """
    if kubeflow_host and runtime_config:
        raise click.UsageError("--runtime-config does not go with --kubeflow-host.")
    if watch and not kubeflow_host:
        raise click.UsageError("--watch needs --kubeflow-host.")
    if kubeflow_host:
        if sys.platform != "linux":
            raise UserError("inotify is Linux's. Run this on the machine or VM that has Kubeflow.")
        from elyra_shm.cli.kubeflow_host import report_host

        ok = report_host(as_json=as_json, watch=watch)
    else:
        ok = _report_installation(runtime_config, as_json=as_json)
    sys.exit(0 if ok else 1)


def _report_installation(runtime_config: str | None, *, as_json: bool) -> bool:
    """Print the checks, and return whether sizes will get through."""
    from elyra_shm.doctor.installation import diagnose

    checks = list(diagnose(runtime_config))
    ok = all(check.status != "error" for check in checks)
    if as_json:
        print_json({"ok": ok, "checks": [asdict(check) for check in checks]})
    else:
        rows = [(check.name, check.status, check.detail) for check in checks]
        print_table(("Check", "Status", "Detail"), rows)
        click.echo()
        click.echo(_conclusion(ok, {check.name: check.status for check in checks}))
    return ok


def _conclusion(ok: bool, statuses: dict[str, str]) -> str:
    if not ok:
        return "Sizes will not get through."
    if statuses.get("backend") == "ok":
        return "Sizes will get through."
    if "kfp-kubernetes" in statuses:
        return "Sizes will be exported. The KFP backend must be 2.3 or later."
    return "Sizes will be exported."
