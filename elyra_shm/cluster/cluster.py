"""The two services of a runtime configuration."""

from dataclasses import dataclass

from elyra_shm.cluster.backend import Backend
from elyra_shm.cluster.bucket import Bucket


@dataclass(frozen=True)
class Cluster:
    bucket: Bucket
    backend: Backend
