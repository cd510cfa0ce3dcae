"""The site's settings, loaded alike for JupyterLab, `elyra-pipeline` and `elyra-shm`."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jupyter_core.paths import jupyter_config_path

from elyra_shm.errors import UserError, quote
from elyra_shm.size import Size

_FILE_NAMES = ("jupyter_elyra_shm_config.py", "jupyter_elyra_shm_config.json")
_TRUE = ("true", "yes", "on", "1")
_FALSE = ("false", "no", "off", "0")
_WATCH_MODES = ("likely", "sized", "all", "off")
_NO_SECONDS = ("", "0", "off", "false")
_SECONDS = re.compile(r"[1-9][0-9]{0,8}(\.[0-9]+)?")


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


def _word(value: object) -> str:
    return str(value).strip().lower()


def _size(value: object) -> Size | None:
    return value if isinstance(value, Size) else Size.parse(value)


def _switch(value: object) -> bool:
    if _word(value) not in _TRUE + _FALSE:
        raise UserError(f"{quote(value)} is neither true nor false.")
    return _word(value) in _TRUE


def _watch(value: object) -> str:
    if _word(value) not in _WATCH_MODES:
        raise UserError(f"{quote(value)} is not one of likely, sized, all and off.")
    return _word(value)


def _seconds(value: object) -> float | None:
    typed = _word(value).removesuffix("s").strip()
    if value is None or typed in _NO_SECONDS:
        return None
    if not _SECONDS.fullmatch(typed):
        raise UserError(f"{quote(value)} is neither seconds, such as 600, nor off.")
    return float(typed)


class _Setting(NamedTuple):
    variable: str
    #: Returns the value to use, or raises UserError.
    read: Callable[[object], Any]


_SETTINGS = {
    "default_size": _Setting("ELYRA_SHM_DEFAULT", _size),
    "max_size": _Setting("ELYRA_SHM_MAX", _size),
    "strict": _Setting("ELYRA_SHM_STRICT", _switch),
    "enabled": _Setting("ELYRA_SHM_ENABLED", _switch),
    "watch": _Setting("ELYRA_SHM_WATCH", _watch),
    "stop_hung_after": _Setting("ELYRA_SHM_STOP_HUNG_AFTER", _seconds),
}


class _Given(NamedTuple):
    """A value as it was found. `origin` names its file or its variable, for messages."""

    origin: str
    name: str
    value: object


def load_settings() -> SharedMemory:
    """Read the files on Jupyter's configuration path, then the environment. Later values win."""
    values = {}
    origins = {}
    for origin, name, value in (*_file_values(), *_environment_values()):
        if name not in _SETTINGS:
            raise InvalidSetting(
                f"{origin}: there is no such setting. Use one of {', '.join(sorted(_SETTINGS))}."
            )
        try:
            values[name] = _SETTINGS[name].read(value)
        except UserError as error:
            raise InvalidSetting(f"{origin}: {error}") from None
        origins[name] = origin
    settings = SharedMemory(**values)
    _check_maximum(settings, origins)
    return settings


def _check_maximum(settings: SharedMemory, origins: dict[str, str]) -> None:
    maximum = settings.max_size
    if maximum is None:
        return
    if maximum.bytes is None:
        raise InvalidSetting(
            f"{origins['max_size']}: the maximum must be an amount such as 16Gi, not {maximum}. "
            "Leave it empty for no maximum."
        )
    default = settings.default_size
    if default and default.bytes and default.bytes > maximum.bytes:
        raise InvalidSetting(
            f"{origins['default_size']}: the default, {default}, is above the maximum, {maximum}, "
            f"set by {origins['max_size']}. Lower the default or raise the maximum."
        )


def _environment_values() -> Iterator[_Given]:
    for name, (variable, _) in _SETTINGS.items():
        likely_guess = f"ELYRA_SHM_{name.upper()}"
        if likely_guess != variable and likely_guess in os.environ:
            raise InvalidSetting(f"{likely_guess}: there is no such variable. Use {variable}.")
        if os.environ.get(variable, "").strip():
            yield _Given(variable, name, os.environ[variable])


def _file_values() -> Iterator[_Given]:
    for folder in reversed(jupyter_config_path()):  # which lists the most specific first
        for file_name in _FILE_NAMES:
            path = Path(folder, file_name)
            if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises in a closed folder)
                for name, value in _read_section(path).items():
                    yield _Given(f"SharedMemory.{name} in {path}", name, value)


def _read_section(path: Path) -> dict[str, Any]:
    # Imported only where a site has a file, as traitlets would slow every `elyra-shm show`.
    from elyra_shm.config_files import load_config

    try:
        config = load_config(path)
        section = dict(config.pop("SharedMemory", {}))
    except Exception as error:  # a .py file is a program, and can raise anything
        raise InvalidSetting(f"{path} cannot be loaded: {error}. Fix or remove it.") from None
    if config:
        unknown = next(iter(config))
        raise InvalidSetting(
            f"{path}: {quote(unknown)} is unknown. Settings go under SharedMemory."
        )
    return section
