"""What is installed: our schemas, and the versions of packages beside us."""

import json
import re
from importlib import metadata
from pathlib import Path
from typing import Any

_EMPTY_DIR_SINCE = (1, 3)


def schema(name: str) -> dict[str, Any]:
    """Return the JSON schema in schemas/NAME.json."""
    package = Path(__file__).parent
    # A wheel has schemas/ inside the package; a checkout has it alongside.
    home = package if (package / "schemas").is_dir() else package.parent
    return dict(json.loads((home / "schemas" / f"{name}.json").read_bytes()))


def installed_version(distribution: str) -> str | None:
    """Return a package's version without importing it."""
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def release(version: str) -> tuple[int, ...]:
    """Return major and minor, or nothing for text that is not a version."""
    match = re.match(r"v?([0-9]{1,9})\.([0-9]{1,9})", version)
    return (int(match[1]), int(match[2])) if match else ()


def kfp_kubernetes_problem() -> str | None:
    """Say why the installed KFP v2 SDK cannot express the mount, if it cannot."""
    version = installed_version("kfp-kubernetes") or "none"
    if release(version) >= _EMPTY_DIR_SINCE:
        return None
    return (
        f"The mount needs kfp-kubernetes 1.3 or later, and {version} is installed. "
        "Run `pip install 'kfp-kubernetes>=1.3'`."
    )
