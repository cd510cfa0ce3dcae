"""Shared memory (/dev/shm) sizes for Elyra pipelines.

The names in __all__ are the whole Python API; every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING

from elyra_shm.errors import FindingWarning
from elyra_shm.size import InvalidSize, Size

if TYPE_CHECKING:
    from elyra_shm.runners.kfp_local import run_local
    from elyra_shm.runners.kfp_sdk import set_shared_memory
else:
    # On first use, so that every command does not pay for importing them.
    def __getattr__(name: str) -> object:
        module = {"run_local": "kfp_local", "set_shared_memory": "kfp_sdk"}.get(name)
        if module is None:
            raise AttributeError(f"module 'elyra_shm' has no attribute {name!r}")
        return getattr(importlib.import_module(f"elyra_shm.runners.{module}"), name)


__all__ = ["FindingWarning", "InvalidSize", "Size", "run_local", "set_shared_memory"]
