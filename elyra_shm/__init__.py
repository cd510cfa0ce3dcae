"""Shared memory (/dev/shm) sizes for Elyra pipelines.

The names below are the whole Python API; every submodule is private.
"""

from elyra_shm.size import InvalidSize, Size

__all__ = ["InvalidSize", "Size"]
