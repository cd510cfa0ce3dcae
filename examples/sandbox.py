"""A throwaway Elyra set-up, for the demo, the tests and the benchmarks."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moto.server import ThreadedMotoServer


@contextmanager
def s3_server() -> Iterator[str]:
    """Elyra uploads each node's files while it exports, so it needs an S3 endpoint."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    finally:
        server.stop()


def private_jupyter(home: Path) -> dict[str, str]:
    """An environment in which Jupyter keeps everything under `home`."""
    folders = {
        "JUPYTER_CONFIG_DIR": home / "config",
        "JUPYTER_DATA_DIR": home / "data",
        "JUPYTER_RUNTIME_DIR": home / "runtime",
        "IPYTHONDIR": home / "ipython",
        "TMPDIR": home / "tmp",  # Elyra's /tmp/elyra belongs to whoever exported first
    }
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("JUPYTER")}
    return inherited | {name: str(folder) for name, folder in folders.items()}


def add_metadata(home: Path, space: str, name: str, schema: str, **metadata: object) -> None:
    path = home / "data" / "metadata" / space / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"display_name": name, "schema_name": schema, "metadata": metadata}))


def storage(s3: str) -> dict[str, str]:
    return {
        "cos_endpoint": s3,
        "cos_bucket": "pipelines",
        "cos_auth_type": "USER_CREDENTIALS",
        "cos_username": "sandbox",
        "cos_password": "sandbox-only",
    }


def add_kfp_runtime(home: Path, name: str, s3: str, **overrides: str) -> None:
    """A runtime configuration that can export. Submitting needs a real `api_endpoint`."""
    defaults = {
        "runtime_type": "KUBEFLOW_PIPELINES",
        "api_endpoint": "http://127.0.0.1:9/pipeline",
        "auth_type": "NO_AUTHENTICATION",
        "engine": "Argo",
        "user_namespace": "sandbox",
    }
    add_metadata(home, "runtimes", name, "kfp", **(defaults | storage(s3) | overrides))
