"""Writing changed YAML documents back into their text, so that comments and layout stay.

Readers disagree on unquoted scalars. To Kubernetes `1e-4` is a number and `N` is false, and to
PyYAML both are text; `010` is 8 in YAML 1.1 and 10 in 1.2. So we do not interpret them: one that
was unquoted is written unquoted, letter for letter, and text that looks like one gets quotes.
"""

import contextlib
import re
import textwrap
from collections.abc import Callable
from typing import Any

import yaml

from elyra_shm.formats.edits import Edit, splice
from elyra_shm.formats.yaml_text import Loader

_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_HEADER = re.compile(r"(?:[ \t]*(?:#[^\r\n]*)?\r?\n)*")
_SEPARATOR = re.compile(r"^---[ \t]*\r?\n", re.MULTILINE)
_NULL = re.compile(r"(~|null|Null|NULL|)\Z")
_UNQUOTED = "!unquoted"
_MAY_NOT_BE_TEXT = re.compile(
    r"""(?: y | n | yes | no | on | off | true | false | = | [-+]?\.(?:inf|nan)
          | (?!\.\.\.) [-+]? [0-9._] [-+0-9._:a-fox]*  # a number in any base, or a date
          | [0-9]{4}-[0-9]{1,2}-[0-9]{1,2} [t ] [-+0-9.:z ]*
        ) (?<![: ]) \Z""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


class _Unquoted(str):
    """A scalar with no quotes that some reader may take for a number, a boolean or a date."""


class _SpellingLoader(Loader):
    """Interprets no scalar without a tag, but for null."""


class _Dumper(yaml.SafeDumper):
    """Quotes just the text that _SpellingLoader would not read back as plain text."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


for _side in (_SpellingLoader, _Dumper):
    _side.yaml_implicit_resolvers = {}
    _side.add_implicit_resolver(_UNQUOTED, _MAY_NOT_BE_TEXT, None)
    _side.add_implicit_resolver("tag:yaml.org,2002:null", _NULL, None)
    _side.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"<<\Z"), None)
_Dumper.add_representer(_Unquoted, lambda dumper, x: dumper.represent_scalar(_UNQUOTED, str(x)))
_SpellingLoader.add_constructor(_UNQUOTED, lambda _, node: _Unquoted(node.value))


def unshared(value: Any) -> Any:
    """Return a deep copy in which aliases are separate values, safe to change one by one."""
    if isinstance(value, dict):
        return {key: unshared(item) for key, item in value.items()}
    return [unshared(item) for item in value] if isinstance(value, list) else value


def rewrite(text: str, change: Callable[[list[Any]], None]) -> str:
    """Return the text after `change` has edited its documents, whose scalars are all text."""
    old = _load(text)
    change(new := unshared(old))
    if new == old:
        return text
    patcher = _Patcher(text)
    with contextlib.suppress(yaml.YAMLError):
        patched = patcher.patch(old, new)
        if _load(patched) == new:
            return patched
    # A change behind an alias has no one place in the text, so only the header survives it.
    header = _HEADER.match(text)
    return (header[0] if header else "") + patcher.dump(*new)


class _Patcher:
    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text = text if text.endswith("\n") else text + self._newline
        self._line_starts = [0, *(match.end() for match in _BREAK.finditer(self._text))]

    def dump(self, *documents: object, indent: int = 0) -> str:
        return textwrap.indent(_dump(*documents), " " * indent).replace("\n", self._newline)

    def patch(self, old: list[Any], new: list[Any]) -> str:
        nodes = yaml.compose_all(self._text, _SpellingLoader)
        roots = [node for node in nodes if isinstance(node, yaml.MappingNode)]
        edits = []
        for root, before, after in zip(roots, old, new, strict=False):
            inside = self._inside(root, before, after)
            edits += [self._replace(root, root, after)] if inside is None else inside
        for root in roots[len(new) :]:
            start = self._offset(root.start_mark)
            separators = _SEPARATOR.finditer(self._text, 0, start)
            edits.append(
                Edit(max((s.start() for s in separators), default=start), self._end(root), "")
            )
        for document in new[len(roots) :]:
            end = self._end(roots[-1])
            edits.append(Edit(end, end, f"---{self._newline}{self.dump(document)}"))
        return splice(self._text, edits)

    def _inside(self, node: yaml.Node, old: Any, new: Any) -> list[Edit] | None:
        """Return the edits within a node, or None if it has to be written anew."""
        if old == new:
            return []
        if isinstance(node, yaml.ScalarNode) and isinstance(new, str) and node.value:
            scalar = _dump([new], flow=True).strip()[1:-1]
            return [Edit(self._offset(node.start_mark), self._offset(node.end_mark), scalar)]
        if not _is_block(node) or type(old) is not type(new) or not new:
            return None
        if isinstance(new, dict):
            return self._inside_mapping(node, old, new)
        if new[:-1] == old:
            end = self._end(node)
            return [Edit(end, end, self.dump(new[-1:], indent=node.start_mark.column))]
        if len(old) != len(new):
            return None
        parts = [self._inside(*item) for item in zip(node.value, old, new, strict=True)]
        return None if None in parts else [edit for part in parts for edit in part or []]

    def _inside_mapping(self, node: yaml.Node, old: Any, new: Any) -> list[Edit] | None:
        if [key.value for key, _ in node.value] != list(old):  # merge keys, or repeated ones
            return None
        edits = []
        for key, value in node.value:
            name = key.value
            if name in new:
                inside = self._inside(value, old[name], new[name])
                edits += (
                    [self._replace(key, value, {name: new[name]})] if inside is None else inside
                )
                continue
            line_start = self._line_starts[key.start_mark.line]
            if self._text[line_start : self._offset(key.start_mark)].strip():  # after a "- "
                return None
            edits.append(Edit(line_start, self._end(value), ""))
        if added := {name: value for name, value in new.items() if name not in old}:
            end, column = self._end(node), node.value[0][0].start_mark.column
            edits.append(Edit(end, end, self.dump(added, indent=column)))
        return edits

    def _replace(self, first: yaml.Node, last: yaml.Node, value: object) -> Edit:
        text = self.dump(value, indent=first.start_mark.column).lstrip(" ")
        return Edit(self._offset(first.start_mark), self._end(last), text)

    def _offset(self, mark: Any) -> int:
        return self._line_starts[int(mark.line)] + int(mark.column)

    def _end(self, node: yaml.Node) -> int:
        """The start of the line after a node. A block's own end mark lies past any comments."""
        while _is_block(node):
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        line: int = node.end_mark.line + bool(node.end_mark.column)
        return self._line_starts[line]


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _load(text: str) -> list[Any]:
    """Return the documents that are not empty, of a text that is known to be within limits."""
    return [document for document in yaml.load_all(text, _SpellingLoader) if document is not None]


def _dump(*documents: object, flow: bool = False) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, default_flow_style=flow)
