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
    _RUNNERS = {"run_local": "kfp_local", "set_shared_memory": "kfp_sdk"}

    def __getattr__(name: str) -> object:
        """Import a runner on first use, so that every command does not pay for it."""
        if name not in _RUNNERS:
            raise AttributeError(f"module 'elyra_shm' has no attribute {name!r}")
        module = importlib.import_module(f"elyra_shm.runners.{_RUNNERS[name]}")
        return getattr(module, name)


__all__ = ["FindingWarning", "InvalidSize", "Size", "run_local", "set_shared_memory"]
