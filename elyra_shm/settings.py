"""The site's settings, loaded alike for JupyterLab, `elyra-pipeline` and `elyra-shm`."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path

from elyra_shm.errors import UserError, quote
from elyra_shm.size import Size

_FILE_STEM = "jupyter_elyra_shm_config"


class InvalidSetting(UserError):
    """A site setting that cannot be used."""


@dataclass(frozen=True)
class SharedMemory:
    """What an admin decides for every pipeline of a site."""

    #: The size of nodes that have none of their own and no pipeline default.
    default_size: Size | None = None
    #: The largest size allowed; auto becomes this size.
    max_size: Size | None = None
    #: Treat warnings as errors.
    strict: bool = False
    #: False emits no mounts, for clusters that inject their own.
    enabled: bool = True
    #: Which steps report what they used: likely (sized, or with the hint), sized, all or off.
    watch: str = "likely"
    #: End a watched step that is idle for this many seconds after it ran out.
    stop_hung_after: float | None = None


def _size(value: object) -> Size | None:
    return value if isinstance(value, Size) else Size.parse(value)


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise UserError(f"{quote(value)} is neither true nor false.")
    return word in ("true", "yes", "on", "1")


def _watch(value: object) -> str:
    if (word := str(value).strip().lower()) not in ("likely", "sized", "all", "off"):
        raise UserError(f"{quote(value)} is not one of likely, sized, all and off.")
    return word


def _seconds(value: object) -> float | None:
    typed = str(value).strip().lower().removesuffix("s").strip()
    if value is None or typed in ("", "0", "off", "false"):
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,8}(\.[0-9]+)?", typed):
        raise UserError(f"{quote(value)} is neither seconds, such as 600, nor off.")
    return float(typed)


#: Each setting's environment variable, and the function that reads its value.
_SETTINGS: dict[str, tuple[str, Callable[[object], Any]]] = {
    "default_size": ("ELYRA_SHM_DEFAULT", _size),
    "max_size": ("ELYRA_SHM_MAX", _size),
    "strict": ("ELYRA_SHM_STRICT", _switch),
    "enabled": ("ELYRA_SHM_ENABLED", _switch),
    "watch": ("ELYRA_SHM_WATCH", _watch),
    "stop_hung_after": ("ELYRA_SHM_STOP_HUNG_AFTER", _seconds),
}


def load_settings() -> SharedMemory:
    """Read the files on Jupyter's configuration path, then the environment."""
    settings = SharedMemory()
    origins = {}
    for origin, name, value in (*_file_values(), *_environment_values()):
        if name not in _SETTINGS:
            raise InvalidSetting(
                f"{origin}: there is no such setting. Use one of {', '.join(sorted(_SETTINGS))}."
            )
        try:
            settings = replace(settings, **{name: _SETTINGS[name][1](value)})
        except UserError as error:
            raise InvalidSetting(f"{origin}: {error}") from None
        origins[name] = origin
    _check_maximum(settings, origins)
    return settings


def _check_maximum(settings: SharedMemory, origins: dict[str, str]) -> None:
    default, maximum = settings.default_size, settings.max_size
    if maximum and maximum.bytes is None:
        raise InvalidSetting(
            f"{origins['max_size']}: the maximum must be an amount such as 16Gi, not {maximum}. "
            "Leave it empty for no maximum."
        )
    if maximum and default and (default.bytes or 0) > (maximum.bytes or 0):
        raise InvalidSetting(
            f"{origins['default_size']}: the default, {default}, is above the maximum, {maximum}, "
            f"set by {origins['max_size']}. Lower the default or raise the maximum."
        )


def _environment_values() -> Iterator[tuple[str, str, object]]:
    for name, (variable, _) in _SETTINGS.items():
        if (guess := f"ELYRA_SHM_{name.upper()}") != variable and guess in os.environ:
            raise InvalidSetting(f"{guess}: there is no such variable. Use {variable}.")
        if os.environ.get(variable, "").strip():
            yield variable, name, os.environ[variable]


def _file_values() -> Iterator[tuple[str, str, object]]:
    # The path lists the most specific folder first, and later values win here.
    for folder in reversed(jupyter_config_path()):
        for suffix in (".py", ".json"):
            path = Path(folder, _FILE_STEM + suffix)
            if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises in a closed folder)
                for name, value in _read_section(path).items():
                    yield f"SharedMemory.{name} in {path}", name, value


def _read_section(path: Path) -> dict[str, Any]:
    try:
        config = _run_config(path) if path.suffix == ".py" else json.loads(path.read_bytes())
        section = dict(config.pop("SharedMemory", {}))
    except Exception as error:  # a .py file is a program, and can raise anything
        raise InvalidSetting(f"{path} cannot be loaded: {error}. Fix or remove it.") from None
    config.pop("version", None)  # Jupyter's JSON files may state their format
    if config:
        raise InvalidSetting(
            f"{path}: {quote(next(iter(config)))} is unknown. Settings go under SharedMemory."
        )
    return section


def _run_config(path: Path) -> dict[str, Any]:
    # Imported here, as it would slow every `elyra-shm show`.
    from traitlets.config.loader import PyFileConfigLoader

    return PyFileConfigLoader(path.name, path=str(path.parent)).load_config()
