"""Writing changed YAML documents back into their text, so that comments and layout stay."""

import contextlib
import re
import textwrap
from collections.abc import Callable
from typing import Any

import yaml

from elyra_shm.formats.edits import Edit, splice
from elyra_shm.formats.yaml_spelling import SpellingLoader, dump, load

_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_HEADER = re.compile(r"(?:[ \t]*(?:#[^\r\n]*)?\r?\n)*")
_SEPARATOR = re.compile(r"^---[ \t]*\r?\n", re.MULTILINE)
_BLOCK_SCALAR_START = re.compile(r"(?P<style>[|>])[-+]?(?P<indent>[1-9]?)[-+]?")


def unshared(value: Any) -> Any:
    """Return a deep copy in which aliases are separate values, safe to change one by one."""
    if isinstance(value, dict):
        return {key: unshared(item) for key, item in value.items()}
    if isinstance(value, list):
        return [unshared(item) for item in value]
    return value


def rewrite(text: str, change: Callable[[list[Any]], None]) -> str:
    """Return the text after `change` has edited its documents, whose scalars are all text."""
    old = load(text)
    new = unshared(old)
    change(new)
    if new == old:
        return text
    patcher = _Patcher(text)
    with contextlib.suppress(yaml.YAMLError):
        patched = patcher.patch(old, new)
        if load(patched) == new:
            return patched
    # A change behind an alias has no one place in the text, so only the header survives it.
    match = _HEADER.match(text)
    header = match[0] if match else ""
    return header + patcher.dump(*new)


class _Patcher:
    """Finds the smallest edits of a text that turn its documents into others."""

    def __init__(self, text: str) -> None:
        self._original = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        # Edits take whole lines, so the last one needs an end too.
        self._text = text if text.endswith("\n") else text + self._newline
        self._line_starts = [0, *(match.end() for match in _BREAK.finditer(self._text))]

    def dump(self, *documents: object, indent: int = 0) -> str:
        return textwrap.indent(dump(*documents), " " * indent).replace("\n", self._newline)

    def patch(self, old: list[Any], new: list[Any]) -> str:
        nodes = yaml.compose_all(self._text, SpellingLoader)
        roots = [node for node in nodes if isinstance(node, yaml.MappingNode)]
        edits = []
        for root, before, after in zip(roots, old, new, strict=False):
            inside = self._inside(root, before, after)
            edits += [self._replace(root, root, after)] if inside is None else inside
        for root in roots[len(new) :]:
            edits.append(self._remove_document(root))
        for document in new[len(roots) :]:
            edits.append(self._append(roots[-1], f"---{self._newline}{self.dump(document)}"))
        if self._text == self._original:
            return splice(self._text, edits)
        if all(edit.end < len(self._text) for edit in edits):
            return splice(self._original, edits)
        # The line end that we added stays, and a block scalar before it would take it in.
        last = _last_leaf(roots[-1])
        is_kept = not any(edit.start <= self._offset(last.start_mark) < edit.end for edit in edits)
        if is_kept and load(self._text) != old:
            edits += self._strip_line_end(last)
        return splice(self._text, edits)

    def _inside(self, node: yaml.Node, old: Any, new: Any) -> list[Edit] | None:
        """Return the edits within a node, or None if it has to be written anew."""
        if old == new:
            return []
        if isinstance(node, yaml.ScalarNode) and isinstance(new, str) and node.value:
            scalar = dump([new], flow=True).strip().removeprefix("[").removesuffix("]")
            return [Edit(self._offset(node.start_mark), self._offset(node.end_mark), scalar)]
        if not _is_block(node) or type(old) is not type(new) or not new:
            return None
        if isinstance(new, dict):
            return self._inside_mapping(node, old, new)
        return self._inside_list(node, old, new)

    def _inside_list(self, node: yaml.Node, old: Any, new: Any) -> list[Edit] | None:
        if new[:-1] == old:
            return [self._append(node, self.dump(new[-1:], indent=node.start_mark.column))]
        if len(old) != len(new):
            return None
        edits = []
        for item, before, after in zip(node.value, old, new, strict=True):
            inside = self._inside(item, before, after)
            if inside is None:
                return None
            edits += inside
        return edits

    def _inside_mapping(self, node: yaml.Node, old: Any, new: Any) -> list[Edit] | None:
        keys = [key for key, _ in node.value]
        if [key.value for key in keys] != list(old):  # merge keys, or repeated ones
            return None
        edits = []
        for key, value in node.value:
            name = key.value
            if name in new:
                inside = self._inside(value, old[name], new[name])
                if inside is None:
                    inside = [self._replace(key, value, {name: new[name]})]
                edits += inside
                continue
            line_start = self._line_starts[key.start_mark.line]
            if self._text[line_start : self._offset(key.start_mark)].strip():  # after a "- "
                return None
            edits.append(Edit(line_start, self._end(value), ""))
        if added := {name: value for name, value in new.items() if name not in old}:
            edits.append(self._append(node, self.dump(added, indent=keys[0].start_mark.column)))
        return edits

    def _append(self, node: yaml.Node, lines: str) -> Edit:
        end = self._end(node)
        return Edit(end, end, lines)

    def _replace(self, first: yaml.Node, last: yaml.Node, value: object) -> Edit:
        text = self.dump(value, indent=first.start_mark.column).lstrip(" ")
        return Edit(self._offset(first.start_mark), self._end(last), text)

    def _remove_document(self, root: yaml.Node) -> Edit:
        start = self._offset(root.start_mark)
        separators = [match.start() for match in _SEPARATOR.finditer(self._text, 0, start)]
        return Edit(max(separators, default=start), self._end(root), "")

    def _strip_line_end(self, scalar: yaml.Node) -> list[Edit]:
        """Turn a block scalar's `|` into `|-`, which leaves out its last line end."""
        match = _BLOCK_SCALAR_START.search(self._text, self._offset(scalar.start_mark))
        if not match:
            return []
        return [Edit(match.start(), match.end(), f"{match['style']}{match['indent']}-")]

    def _offset(self, mark: Any) -> int:
        return self._line_starts[int(mark.line)] + int(mark.column)

    def _end(self, node: yaml.Node) -> int:
        """Return the start of the line after a node. A block's end mark lies past any comments."""
        mark = _last_leaf(node).end_mark
        next_line: int = mark.line + 1 if mark.column else mark.line
        return self._line_starts[next_line]


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _last_leaf(node: yaml.Node) -> yaml.Node:
    """Return the scalar, or the collection in brackets, that a node ends with."""
    while _is_block(node):
        last = node.value[-1]
        node = last[1] if isinstance(node, yaml.MappingNode) else last
    return node
