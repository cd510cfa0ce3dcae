"""The Elyras that we know, and every difference between them."""

import importlib
from dataclasses import dataclass
from functools import cache
from types import ModuleType

from elyra_shm.installed import installed_version, kfp_kubernetes_problem, release

_KNOWN = {"elyra": ((3, 15), (5, 0)), "odh-elyra": ((4, 0), (6, 0))}  # from, and below
_KNOWN_TEXT = "elyra 3.15 or 4, or odh-elyra 4 or 5"


@dataclass(frozen=True)
class Host:
    """An installed Elyra."""

    distribution: str
    version: str

    def __str__(self) -> str:
        return f"{self.distribution} {self.version}"

    @property
    def uses_kfp_v1(self) -> bool:
        return release(self.version) < (4, 0)

    def problem(self, runtime: str) -> str | None:
        """Say why this host cannot carry a size to a runtime, as far as versions tell."""
        oldest, too_new = _KNOWN[self.distribution]
        if not oldest <= release(self.version) < too_new:
            return f"elyra-shm does not know {self}. Upgrade elyra-shm, or use {_KNOWN_TEXT}."
        # odh-elyra has no Airflow processor, and Elyra 3 writes for Airflow 1.
        serves_airflow = self.distribution == "elyra" and not self.uses_kfp_v1
        if runtime == "airflow" and not serves_airflow:
            return f"elyra-shm serves Airflow on Elyra 4, not on {self}. Set shared memory to off."
        if runtime == "kfp" and not self.uses_kfp_v1:
            return kfp_kubernetes_problem()
        return None

    def processor_module(self, runtime: str) -> ModuleType:
        """Import the module that holds Elyra's processor for a runtime."""
        package = f"elyra.pipeline.{runtime}"
        try:
            return importlib.import_module(f"{package}.{runtime}_processor")
        except ModuleNotFoundError:  # Elyra 4 renamed it, and odh-elyra did not
            return importlib.import_module(f"{package}.processor_{runtime}")


def installation_problem(runtime: str | None) -> str | None:
    """Say why the installed Elyra, if any, cannot carry a size to a runtime. Imports no Elyra."""
    if runtime is None or runtime == "local":
        return None
    for distribution in ("odh-elyra", "elyra"):
        if version := installed_version(distribution):
            return Host(distribution, version).problem(runtime)
    return None


@cache
def current_host() -> Host:
    """Return the Elyra that this process imports."""
    from elyra._version import __version__

    # The two distributions own the same package; the one installed last has its files.
    is_odh = installed_version("odh-elyra") == __version__
    return Host("odh-elyra" if is_odh else "elyra", __version__)
