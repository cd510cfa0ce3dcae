"""Builds the JupyterLab extension into the wheel and the sdist, where Node is at hand."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_BUNDLE = "labextension/dist"
_INSTALLED = "share/jupyter/labextensions/elyra-shm"


class LabExtensionHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        is_sdist = (root / "PKG-INFO").exists()
        if not (is_sdist and (root / _BUNDLE).is_dir()):
            if not (npm := _usable_npm()):
                self.app.display_warning(
                    "elyra-shm: building without the editor's note and overview, which need npm "
                    "and Node 20 or later. Sizes are exported and submitted all the same."
                )
                return
            for step in (["ci", "--ignore-scripts", "--no-audit", "--no-fund"], ["run", "build"]):
                subprocess.run([npm, *step], cwd=root / "labextension", check=True)
        if self.target_name == "sdist":
            build_data["artifacts"].append(f"/{_BUNDLE}")
        else:
            build_data["shared_data"][_BUNDLE] = _INSTALLED
            build_data["shared_data"]["labextension/install.json"] = f"{_INSTALLED}/install.json"


def _usable_npm() -> str | None:
    """Return the path of npm, if there is one and Node is 20 or later."""
    node = shutil.which("node")
    version = subprocess.check_output([node, "--version"], text=True) if node else "v0"
    return shutil.which("npm") if int(version[1:].partition(".")[0]) >= 20 else None
