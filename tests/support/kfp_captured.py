"""Replaying what real backends answered. tests/captured/README.md describes each run."""

import io
import json
import lzma
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlparse

import minio

from elyra_shm.cluster.bucket import Bucket
from elyra_shm.cluster.cluster import Cluster
from examples.sandbox import storage

_FOLDER = Path(__file__).parents[1] / "captured"
NAMES = sorted(path.name.removesuffix(".json.xz") for path in _FOLDER.glob("*.json.xz"))


class CapturedRun:
    """A run on the stand-in that gives the captured replies. A test may edit them."""

    def __init__(self, captured):
        self.id = captured["run"]
        self.namespace = captured.get("namespace", "")
        self._replies = captured["replies"]
        self.v2_reply = self._replies[f"apis/v2beta1/runs/{self.id}"]["json"]
        self._v1_reply = self._replies[f"apis/v1beta1/runs/{self.id}"]["json"]
        self.workflow = json.loads(self._v1_reply["pipeline_runtime"]["workflow_manifest"])
        experiment = self._replies[f"apis/v2beta1/experiments/{self.v2_reply['experiment_id']}"]
        self.experiment = experiment["json"]["display_name"]
        self.health = self._replies["apis/v2beta1/healthz"]["json"]
        self.version = self.v2_reply.get("pipeline_version_reference", {}).get(
            "pipeline_version_id"
        )

    def v2(self, full=False):
        return self.v2_reply

    def v1(self):
        self._v1_reply["pipeline_runtime"]["workflow_manifest"] = json.dumps(self.workflow)
        return self._v1_reply

    def stored_version(self):
        return next(
            reply["json"] for route, reply in self._replies.items() if "/versions/" in route
        )

    def log(self, pod):
        reply = self._replies.get(f"apis/v1alpha1/runs/{self.id}/nodes/{pod}/log")
        return reply and (reply.get("text") or json.dumps(reply["json"]))


@dataclass
class Replayed:
    #: The .pipeline, with its scripts beside it.
    path: Path
    run: CapturedRun
    #: For `add_kfp_runtime(home, name, s3, **runtime)`.
    runtime: dict
    #: The same bucket and backend, with no Elyra.
    cluster: Cluster


def replay(name, api, s3, folder):
    """Put a captured run on the stand-in, its objects in a new bucket and its files in a folder."""
    bucket = f"captured-{uuid.uuid4().hex[:12]}"
    text = lzma.decompress((_FOLDER / f"{name}.json.xz").read_bytes()).decode()
    captured = json.loads(text.replace("s3://elyra/", f"s3://{bucket}/"))

    settings = storage(s3) | {"cos_bucket": bucket}
    login = settings["cos_username"], settings["cos_password"]
    client = minio.Minio(urlparse(s3).netloc, *login, secure=False)
    client.make_bucket(bucket)
    for key, content in captured["bucket"].items():
        data = (content or "").encode()
        client.put_object(bucket, key, io.BytesIO(data), len(data))

    folder.mkdir(parents=True, exist_ok=True)
    for file, content in captured["files"].items():
        (folder / file).write_text(content)

    run = CapturedRun(captured)
    api.runs.append(run)
    api.health = run.health
    if run.namespace:
        api.kind, api.namespace = "multi-user", run.namespace
    runtime = {"api_endpoint": api.url, "cos_bucket": bucket, "user_namespace": api.namespace}
    cluster = Cluster(Bucket(settings, "dev"), api.backend())
    return Replayed(folder / captured["pipeline"], run, runtime, cluster)
