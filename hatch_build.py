"""Builds the JupyterLab extension into the wheel and the sdist, where Node is at hand."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_BUNDLE = "labextension/dist"


class LabExtensionHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        is_sdist = (root / "PKG-INFO").exists()
        if not ((is_sdist and (root / _BUNDLE).is_dir()) or self._build(root / "labextension")):
            self.app.display_warning(
                "elyra-shm: building without the editor's note and overview, which need npm and "
                "Node 20 or later. Sizes are exported and submitted all the same."
            )
        elif self.target_name == "sdist":
            build_data["artifacts"].append(f"/{_BUNDLE}")
        else:
            build_data["shared_data"][_BUNDLE] = "share/jupyter/labextensions/elyra-shm"

    def _build(self, folder: Path) -> bool:
        npm = shutil.which("npm")
        steps = (["ci", "--ignore-scripts", "--no-audit", "--no-fund"], ["run", "build"])
        return npm is not None and all(
            subprocess.run([npm, *step], cwd=folder).returncode == 0 for step in steps
        )
