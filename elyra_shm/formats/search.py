"""Finding the pipelines in a folder."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from elyra_shm.decoding import decode
from elyra_shm.formats.kinds import COMPILED_MARK

_COMPILED_SUFFIXES = (".yaml", ".yml", ".json")
_SEARCHED_BYTES = 2**20
# A workbench's home is the top of a volume, where only root may read lost+found.
_NOT_THE_USERS = ("node_modules", "site-packages", "lost+found")


def files_in(names: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Yield each file, and whether it was found in a folder with a name that any file may have."""
    for name in names:
        if not _is_folder(name):
            yield name, False
            continue
        for path in _candidates(Path(name)):
            yield str(path), path.suffix.lower() != ".pipeline"


def are_one_file(names: Sequence[str]) -> bool:
    """Whether the user named one file, and neither several nor a folder."""
    return len(names) == 1 and not _is_folder(names[0])


def _is_folder(name: str) -> bool:
    return os.path.isdir(name)  # noqa: PTH112 (Path's takes "" for one, and can raise)


def _candidates(folder: Path) -> Iterator[Path]:
    """Yield, in order of name, each .pipeline and each file that may be a compiled pipeline.

    What cannot be read is yielded too, folders included, so that opening it says why.
    """
    pending = [folder]
    while pending:
        current = pending.pop()
        try:
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except OSError:
            yield current
            continue
        folders = []
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry))
            elif _is_candidate(Path(entry)):
                yield Path(entry)
        pending += [each for each in reversed(folders) if each.name not in _NOT_THE_USERS]


def _is_candidate(path: Path) -> bool:
    suffix = path.suffix.lower()
    try:
        if suffix == ".pipeline":
            return path.is_file() or not path.exists()  # reading a pipe would wait for ever
        if suffix not in _COMPILED_SUFFIXES or not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_SEARCHED_BYTES)
    except OSError:
        return True
    return bool(COMPILED_MARK.search(decode(start, "replace")))
