"""The site's settings, loaded alike for JupyterLab, `elyra-pipeline` and `elyra-shm`."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path
from traitlets import Bool, HasTraits, TraitError, TraitType

from elyra_shm.errors import UserError, quote
from elyra_shm.size import InvalidSize, Size

_FILE_STEM = "jupyter_elyra_shm_config"
_SWITCH_WORDS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


class InvalidSetting(UserError):
    """A site setting that cannot be used."""


class _SizeTrait(TraitType):  # type: ignore[type-arg]  # generic only from traitlets 5.10
    default_value = None
    allow_none = True

    def validate(self, obj: object, value: object) -> Size | None:
        return value if isinstance(value, Size) else Size.parse(value)


class _Switch(Bool):  # type: ignore[type-arg]
    def validate(self, obj: object, value: object) -> bool:
        switch = _SWITCH_WORDS.get(str(value).strip().lower())
        if switch is None:
            raise TraitError(f"{quote(value)} is neither true nor false.")
        return switch


class _Watch(TraitType):  # type: ignore[type-arg]
    def validate(self, obj: object, value: object) -> str:
        word = str(value).strip().lower()
        if word not in ("sized", "all", "off"):
            raise TraitError(f"{quote(value)} is not one of sized, all and off.")
        return word


class _Seconds(TraitType):  # type: ignore[type-arg]
    default_value = None
    allow_none = True

    def validate(self, obj: object, value: object) -> float | None:
        typed = str(value).strip().lower().removesuffix("s").strip()
        if typed in ("", "0", "off", "false"):
            return None
        if not re.fullmatch(r"[1-9][0-9]{0,8}(\.[0-9]+)?", typed):
            raise TraitError(f"{quote(value)} is neither seconds, such as 600, nor off.")
        return float(typed)


class SharedMemory(HasTraits):
    """What an admin decides for every pipeline of a site."""

    default_size = _SizeTrait(
        help="The size of nodes that have none of their own and no pipeline default."
    ).tag(config=True, env="ELYRA_SHM_DEFAULT")
    max_size = _SizeTrait(help="The largest size allowed; auto becomes this size.").tag(
        config=True, env="ELYRA_SHM_MAX"
    )
    strict = _Switch(False, help="Treat warnings as errors.").tag(
        config=True, env="ELYRA_SHM_STRICT"
    )
    enabled = _Switch(True, help="False emits no mounts, for clusters that inject their own.").tag(
        config=True, env="ELYRA_SHM_ENABLED"
    )
    watch = _Watch("sized", help="Which steps report what they used: sized, all or off.").tag(
        config=True, env="ELYRA_SHM_WATCH"
    )
    stop_hung_after = _Seconds(
        help="End a watched step that is idle for this many seconds after it ran out."
    ).tag(config=True, env="ELYRA_SHM_STOP_HUNG_AFTER")


def load_settings() -> SharedMemory:
    """Read the files on Jupyter's configuration path, then the environment."""
    settings = SharedMemory()
    names = SharedMemory.class_trait_names(config=True)
    origins = {}
    for origin, name, value in (*_file_values(), *_environment_values()):
        if name not in names:
            raise InvalidSetting(
                f"{origin}: there is no such setting. Use one of {', '.join(sorted(names))}."
            )
        try:
            setattr(settings, name, value)
        except (InvalidSize, TraitError) as error:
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
    if maximum and default and (default.bytes or 0) > maximum.bytes:
        raise InvalidSetting(
            f"{origins['default_size']}: the default, {default}, is above the maximum, {maximum}, "
            f"set by {origins['max_size']}. Lower the default or raise the maximum."
        )


def _environment_values() -> Iterator[tuple[str, str, object]]:
    for name, trait in SharedMemory.class_traits(config=True).items():
        variable = trait.metadata["env"]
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
