"""The names that a script or notebook step writes in its run's folder, which all steps share."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath


class Writers:
    """Which steps may write which names."""

    def __init__(self, writes: Iterable[tuple[str, Iterable[str]]]) -> None:
        """Take each step's id, with the names, folders and wildcards that it writes."""
        self._by_path: dict[PurePosixPath, set[str]] = defaultdict(set)
        self._by_wildcard: dict[str, set[str]] = defaultdict(set)
        for key, outputs in writes:
            for output in outputs:
                if _has_wildcard(output):
                    self._by_wildcard[output].add(key)
                else:
                    self._by_path[PurePosixPath(output)].add(key)

    def of(self, name: str) -> list[str]:
        """Return the ids of the steps that may write an object of this name."""
        path = PurePosixPath(name)
        found: set[str] = set()
        for file_or_folder in (path, *path.parents):
            found.update(self._by_path.get(file_or_folder, ()))
        for wildcard, keys in self._by_wildcard.items():
            if covers(wildcard, name):
                found.update(keys)
        return sorted(found)


def _has_wildcard(output: str) -> bool:
    """Whether Elyra's bootstrapper takes a declared output for a pattern."""
    return "*" in output or "?" in output


def covers(output: str, name: str) -> bool:
    """Whether a step that declares this output may upload an object of this name.

    >>> covers("out", "out/a.csv"), covers("*.csv", "a.csv"), covers("*.csv", "out/a.csv")
    (True, True, False)
    """
    wanted = PurePosixPath(output).parts
    found = PurePosixPath(name).parts
    if len(found) < len(wanted):
        return False
    if _has_wildcard(output):
        return all(map(fnmatchcase, found, wanted))
    return found[: len(wanted)] == wanted


def archive_name(filename: str, node_id: str) -> str:
    """Return the name under which Elyra uploads a node's files."""
    return f"{PurePosixPath(filename).stem}-{node_id}.tar.gz"


def log_names(filename: str) -> tuple[str, ...]:
    """Return what the bootstrapper uploads for a node's file, beside its declared outputs.

    >>> log_names("src/train.py"), log_names("plot.ipynb")
    (('train.log',), ('plot.ipynb', 'plot.html'))
    """
    path = PurePosixPath(filename)
    if path.suffix == ".ipynb":
        return (path.name, path.name.replace(".ipynb", "") + ".html")
    return (path.name.replace(path.suffix, "") + ".log",)
