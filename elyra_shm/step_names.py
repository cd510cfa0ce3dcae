"""The names that users call a step by on the command line, and commands that use them."""

import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from elyra_shm.errors import BadContent, printable, quote
from elyra_shm.step import NewValues, Step

_BY_ID = "id="
_MOST_LISTED = 30


def find_step(steps: Sequence[Step], name: str) -> int:
    """Return the index of the one step that has this id, label or file name."""
    if name:
        for is_called in (_has_id, _has_label, _has_file, _has_similar_name):
            found = [index for index, step in enumerate(steps) if is_called(step, name)]
            if len(found) == 1:
                return found[0]
            if found:
                namesakes = _listed([steps[index] for index in found])
                raise BadContent(
                    f"{quote(name)} names {len(found)} nodes. Give one as id=ID: {namesakes}"
                )
    raise BadContent(f"no node is named {quote(name)}. It has: {_listed(steps)}")


def unique_name(step: Step, steps: Sequence[Step]) -> str:
    """Return what to give --node for one of a file's steps: its label, or else id=ID."""
    can_be_typed = step.name.isprintable() and not step.name.startswith(_BY_ID)
    is_shared = any(_has_label(other, step.name) for other in steps if other.id != step.id)
    if can_be_typed and not is_shared:
        return step.name
    return _BY_ID + step.id


def set_command(file: str | Path, step: Step, values: NewValues, steps: Sequence[Step]) -> str:
    """Return the shell command that stores the values in a step. `steps` are all of the file's.

    >>> step = Step("fit it", "1")
    >>> print(set_command("a.pipeline", step, NewValues("auto", memory_limit=4), [step]))
    elyra-shm set a.pipeline auto --node 'fit it' --ram-limit 4
    """
    path = str(file)
    if path.startswith("-"):
        path = f"./{path}"  # or it would be taken for an option
    words = ["elyra-shm", "set", path]
    if values.size is not None:
        words.append(values.size)
    words += ["--node", unique_name(step, steps)]
    if values.memory is not None:
        words += ["--ram-request", str(values.memory)]
    if values.memory_limit is not None:
        words += ["--ram-limit", str(values.memory_limit)]
    return shlex.join(words)


def _has_id(step: Step, name: str) -> bool:
    return name == _BY_ID + step.id


def _has_label(step: Step, name: str) -> bool:
    return name in (step.id, step.name)


def _has_file(step: Step, name: str) -> bool:
    return name in (step.filename, PurePosixPath(step.filename).name)


def _has_similar_name(step: Step, name: str) -> bool:
    """Whether any of its names matches in another case, or its file's without the suffix."""
    file = PurePosixPath(step.filename)
    names = (step.id, step.name, step.filename, file.name, file.stem)
    return any(name.strip().casefold() == each.casefold() for each in names if each)


def _listed(steps: Sequence[Step]) -> str:
    if not steps:
        return "no nodes"
    names = [f"{quote(step.name)} (id={printable(step.id)})" for step in steps[:_MOST_LISTED]]
    if len(steps) > _MOST_LISTED:
        names.append(f"and {len(steps) - _MOST_LISTED} more")
    return ", ".join(names)
