"""The Elyras that we know, and every difference between them."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from functools import cache
from types import ModuleType

from elyra_shm.installed import installed_version, kfp_kubernetes_problem, release
from elyra_shm.step import SHM_PATH, Mount

_KNOWN = {"elyra": ((3, 15), (5, 0)), "odh-elyra": ((4, 0), (6, 0))}  # from, and below
_KNOWN_TEXT = "elyra 3.15 or 4, or odh-elyra 4 or 5"


@dataclass(frozen=True)
class Host:
    distribution: str
    version: str

    def __str__(self) -> str:
        return f"{self.distribution} {self.version}"

    @property
    def uses_kfp_v1(self) -> bool:
        return release(self.version) < (4, 0)

    @property
    def has_airflow(self) -> bool:
        """Whether we can serve Airflow: odh-elyra has none, and Elyra 3 writes for Airflow 1."""
        return self.distribution == "elyra" and not self.uses_kfp_v1

    @property
    def problem(self) -> str | None:
        oldest, too_new = _KNOWN[self.distribution]
        if oldest <= release(self.version) < too_new:
            return None
        return f"elyra-shm does not know {self}. Upgrade elyra-shm, or use {_KNOWN_TEXT}."

    def processor_module(self, runtime: str) -> ModuleType:
        """Elyra 4 renamed processor_kfp to kfp_processor; odh-elyra did not."""
        package = f"elyra.pipeline.{runtime}"
        try:
            return importlib.import_module(f"{package}.{runtime}_processor")
        except ModuleNotFoundError:
            return importlib.import_module(f"{package}.processor_{runtime}")

    def mount_statement(self, task: str, mount: Mount) -> str:
        """The generated Python that gives a task its mount."""
        name, limit = repr(mount.volume_name), mount.size.quantity
        options = "medium='Memory'" + (f", size_limit={limit!r}" if limit else "")
        if self.uses_kfp_v1:
            volume = f"V1Volume(name={name}, empty_dir=V1EmptyDirVolumeSource({options}))"
            return f"{task}.add_pvolumes({{{SHM_PATH!r}: {volume}}})"
        place = f"volume_name={name}, mount_path={SHM_PATH!r}"
        return f"kfp.kubernetes.empty_dir_mount({task}, {place}, {options})"

    def compile(self, engine: str, function: object, path: str, configuration: object) -> None:
        if engine == "tekton" and self.uses_kfp_v1:
            compiler = importlib.import_module("kfp_tekton.compiler").TektonCompiler()
        else:
            compiler = importlib.import_module("kfp.compiler").Compiler()
        options = {"pipeline_conf": configuration} if self.uses_kfp_v1 else {}
        compiler.compile(function, path, **options)

    def kfp_problem(self) -> str | None:
        """Why the installed KFP SDK cannot express the mount."""
        return None if self.uses_kfp_v1 else kfp_kubernetes_problem()


@cache
def current_host() -> Host:
    from elyra._version import __version__

    # The two distributions own the same package; the one installed last has its files.
    is_odh = installed_version("odh-elyra") == __version__
    return Host("odh-elyra" if is_odh else "elyra", __version__)
