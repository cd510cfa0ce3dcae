"""YAML text, loaded within limits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import yaml

from elyra_shm.errors import MAX_DEPTH, BadContent, TooDeep, printable

MAX_VALUES = 2_000_000  # counted with aliases expanded; a step takes about a hundred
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
        raise _invalid(f": {str(error).partition(chr(10))[0]}") from None


def _suspect(text: str, number: int) -> str:
    """Name what pasting may have left on this line or the one before, which YAML does not."""
    lines = "".join(text.split("\n")[max(number - 2, 0) : number])
    return next((f" (there is {name})" for mark, name in _PASTED.items() if mark in lines), "")


def _invalid(detail: str) -> BadContent:
    return BadContent(
        f"it is not valid YAML{printable(detail[:200])}. Mend it, or export it again."
    )


def _check_limits(text: str) -> None:
    """Check size and nesting on the event stream, before anything recurses or expands."""
    count = 0
    anchors: dict[str | None, tuple[int, int]] = {}  # the values and levels behind each
    opened: list[tuple[str | None, int]] = []  # anchor, and the count at its start
    deepest = [0]  # per open collection, the deepest level reached inside
    for event in yaml.parse(text, Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            deepest.append(len(opened))
            anchors[event.anchor] = (0, MAX_DEPTH + 1)  # an alias from inside never ends
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), level = opened.pop(), deepest.pop()
            anchors[anchor] = (count - before, level - len(opened))
            deepest[-1] = max(deepest[-1], level)
        elif isinstance(event, yaml.AliasEvent):
            values, levels = anchors.get(event.anchor, (1, 0))
            count += values
            deepest[-1] = max(deepest[-1], len(opened) + levels)
        else:
            count += 1
        if deepest[-1] > MAX_DEPTH:
            raise TooDeep
        if count > MAX_VALUES:
            raise BadContent(f"with its aliases expanded it has over {MAX_VALUES:,} values.")
