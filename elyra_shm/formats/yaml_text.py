"""YAML text, loaded within limits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import yaml

from elyra_shm.errors import MAX_DEPTH, BadContent, TooDeep, printable

MAX_VALUES = 2_000_000  # counted with aliases expanded; a step takes about a hundred
_LONGEST_DETAIL = 200
_PASTED = {"\t": "a tab", "\xa0": "a no-break space", "```": "a Markdown fence"}

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeLoader as _FastestLoader
else:
    from yaml import CSafeLoader as _FastestLoader


class Loader(_FastestLoader):
    """Leaves dates as the text they are, as Kubernetes does."""


for _tag in ("timestamp", "value"):  # "value" is YAML 1.1's reading of a lone "="
    Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def load(text: str) -> list[Any]:
    """Return the documents that are not empty."""
    try:
        _check_limits(text)
        return [document for document in yaml.load_all(text, Loader) if document is not None]
    except BadContent:
        raise
    except yaml.MarkedYAMLError as error:
        if not error.problem_mark:
            raise _invalid(f": {error.problem}") from None
        number = error.problem_mark.line + 1
        raise _invalid(f" at line {number}: {error.problem}{_suspect(text, number)}") from None
    except (yaml.YAMLError, ValueError, LookupError, TypeError) as error:
        # The last three are how PyYAML takes a scalar that does not fit its tag.
        first_line = str(error).partition("\n")[0]
        raise _invalid(f": {first_line}") from None


def _suspect(text: str, number: int) -> str:
    """Name what pasting may have left on this line or the one before, which YAML does not."""
    lines = "".join(text.split("\n")[max(number - 2, 0) : number])
    return next((f" (there is {name})" for mark, name in _PASTED.items() if mark in lines), "")


def _invalid(detail: str) -> BadContent:
    return BadContent(
        f"it is not valid YAML{printable(detail[:_LONGEST_DETAIL])}. Mend it, or export it again."
    )


@dataclass
class _OpenCollection:
    """A list or a mapping whose end has not been read yet."""

    anchor: str | None
    values_before: int
    #: The deepest level that was reached inside it, counted from the top of the document.
    deepest: int


def _check_limits(text: str) -> None:
    """Check size and nesting on the event stream, before anything recurses or expands."""
    count = 0
    anchors: dict[str | None, tuple[int, int]] = {}  # the values and levels behind each
    opened = [_OpenCollection(None, 0, 0)]  # the first stands for the whole text
    for event in yaml.parse(text, Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append(_OpenCollection(event.anchor, count, deepest=len(opened)))
            anchors[event.anchor] = (0, MAX_DEPTH + 1)  # an alias from inside never ends
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = opened.pop()
            level = len(opened) - 1
            anchors[closed.anchor] = (count - closed.values_before, closed.deepest - level)
            opened[-1].deepest = max(opened[-1].deepest, closed.deepest)
        elif isinstance(event, yaml.AliasEvent):
            values, levels = anchors.get(event.anchor, (1, 0))
            level = len(opened) - 1
            count += values
            opened[-1].deepest = max(opened[-1].deepest, level + levels)
        else:
            count += 1
        if opened[-1].deepest > MAX_DEPTH:
            raise TooDeep
        if count > MAX_VALUES:
            raise BadContent(f"with its aliases expanded it has over {MAX_VALUES:,} values.")
