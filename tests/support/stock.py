"""Stock Elyra: the environment under test, as it would be had we never been installed."""

import re

_OURS = re.compile("elyra[-_]shm")
# The folders on the way to our files: the package, its labextension, its server configuration.
_FOLDERS = re.compile(
    r"bin|lib|python3.*|site-packages|share|etc|jupyter|labextensions|.*config\.d"
)


def without_us(python, folder):
    """The Python of a new environment in `folder`, made of links to all of another's but ours."""
    _link(python.parents[1], folder)
    return folder / "bin" / python.name


def _link(source, target):
    target.mkdir()
    for path in source.iterdir():
        if path.is_dir() and _FOLDERS.fullmatch(path.name):
            _link(path, target / path.name)
        elif not _OURS.search(path.name) and path.name != "lib64":  # a link to lib, ours included
            (target / path.name).symlink_to(path)
