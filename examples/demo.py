"""`make demo` and `make lab`: export the example, or open it in JupyterLab."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from sandbox import add_kfp_runtime, private_jupyter, s3_server

EXAMPLE = Path(__file__).parent / "training"
OUTPUT = Path(__file__).parents[1] / "build" / "demo"


def export(work: Path, env: dict[str, str]) -> None:
    command = [str(Path(sys.executable).with_name("elyra-pipeline")), "export", "training.pipeline"]
    command += ["--runtime-config", "demo", "--overwrite"]
    if subprocess.run(command, cwd=work, env=env).returncode:
        sys.exit("The export failed.")
    exported = work / "training.yaml"
    pipeline, platform = yaml.safe_load_all(exported.read_text(encoding="utf-8"))
    executors = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    print("\nEach step's /dev/shm, read from the YAML:")
    for task in pipeline["root"]["dag"]["tasks"].values():
        label = pipeline["components"][task["componentRef"]["name"]]["executorLabel"]
        mounts = executors[label].get("emptyDirMounts", [])
        found = yaml.dump(mounts[0], default_flow_style=True, width=200).strip() if mounts else None
        print(f"  {task['taskInfo']['name']:<10}{found or 'no mount: the container has 64 MiB'}")
    print(f"\nThe file is {exported}")


def lab(work: Path, env: dict[str, str], options: list[str]) -> None:
    command = [sys.executable, "-m", "jupyterlab", "training.pipeline", "--ip=127.0.0.1", *options]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    print("To export: the toolbar's Export Pipeline button, then the runtime named demo.")
    with subprocess.Popen(command, cwd=work, env=env) as server:
        # JupyterLab gets Ctrl-C too, and asks before it stops.
        while server.poll() is None:
            with contextlib.suppress(KeyboardInterrupt):
                server.wait()


def main(mode: str, *options: str) -> None:
    # The lab's copy is the user's to edit, so it is made once.
    work, home = OUTPUT / mode, OUTPUT / "jupyter"
    if mode == "export" or not work.exists():
        shutil.copytree(EXAMPLE, work, dirs_exist_ok=True)
    env = private_jupyter(home)
    with s3_server() as s3:
        add_kfp_runtime(home, "demo", s3)
        if mode == "export":
            export(work, env)
        else:
            lab(work, env, list(options))


if __name__ == "__main__":
    main(*sys.argv[1:])
