"""Elyra's .pipeline files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from elyra_shm.errors import BadContent, quote
from elyra_shm.findings import check_change
from elyra_shm.formats import json_text
from elyra_shm.formats.nodes import (
    KEY,
    defaults_of,
    is_component_input,
    nodes_of,
    primary_app_data,
    primary_index,
    steps_of,
)
from elyra_shm.formats.shapes import Json, scaled
from elyra_shm.settings import SharedMemory
from elyra_shm.size import InvalidSize, Size, format_exact_unit
from elyra_shm.step import NewValues, Step

#: The values to write, each by its path in the document.
_Values = dict[json_text.Keys, object]

_FORMATS = range(3, 9)
_NODE_PARAMETERS_SINCE = 4
_DEFAULTS_SINCE = 7
_MIGRATE = "Open it in Elyra's editor, accept the migration, save, and try again."


@dataclass(frozen=True)
class SavedNode:
    """What became of one node. Where `problem` says why it was not saved, `after` is `before`."""

    before: Step
    after: Step
    problem: str | None


class ElyraPipeline:
    """The content of a .pipeline. Its `with_` methods return new text, and change nothing."""

    def __init__(self, text: str, document: Json) -> None:
        self.document = document
        self._text = text
        stored_format = primary_app_data(document).get("version")
        self._format = scaled(stored_format) or 0
        if self._format not in _FORMATS:
            fix = "Upgrade elyra-shm." if self._format > _FORMATS[-1] else _MIGRATE
            raise BadContent(f"its format is {quote(stored_format)}, and we read 3 to 8. {fix}")
        self._nodes = list(nodes_of(document))

    @cached_property
    def steps(self) -> list[Step]:
        return steps_of(self.document)

    def with_default(self, size: str, settings: SharedMemory) -> tuple[str, list[Step]]:
        """Return the text with this pipeline default, and the steps that inherit it."""
        self._require_format(_DEFAULTS_SINCE)
        primary = ("pipelines", primary_index(self.document))
        path = (*primary, "app_data", "properties", "pipeline_defaults")
        text, steps = self._with_values(_size_values(path, defaults_of(self.document), size))
        return text, [step for step in steps if not step.own]

    def with_changes(
        self, changes: dict[int, NewValues], settings: SharedMemory
    ) -> tuple[str, list[Step]]:
        """Return the text with all of these changes, by step index, and the changed steps."""
        text, steps = self._apply(changes)
        for index, change in changes.items():
            if problem := self._why_not(index, change, steps[index]):
                raise BadContent(f"we cannot change {quote(steps[index].name)}. {problem}")
        return text, [steps[index] for index in changes]

    def with_good_changes(
        self, decide: Callable[[Step], NewValues | None], settings: SharedMemory
    ) -> tuple[str, list[SavedNode]]:
        """Return the text with each change that gives its node no error, and what became of all."""
        changes = {}
        for index, step in enumerate(self.steps):
            if change := decide(step):
                changes[index] = change
        _, tried = self._apply(changes)
        problems = {}
        for index, change in changes.items():
            findings = check_change(tried[index], change, settings)
            errors = " ".join(str(each) for each in findings if each.severity == "error")
            problems[index] = self._why_not(index, change, tried[index]) or errors or None
        good = {index: change for index, change in changes.items() if not problems[index]}
        text, after = self._apply(good)
        return text, [SavedNode(self.steps[i], after[i], problems[i]) for i in changes]

    def _apply(self, changes: dict[int, NewValues]) -> tuple[str, list[Step]]:
        """Return the new text and all of its steps, for changes by step index."""
        self._require_format(_NODE_PARAMETERS_SINCE)
        values: _Values = {}
        for index, change in changes.items():
            node = self._nodes[index]
            path = (*node.path, "app_data", "component_parameters")
            if change.size is not None:
                values |= _size_values(path, node.parameters, change.size)
            if change.memory is not None:
                values[(*path, "memory")] = change.memory
            if change.memory_limit is not None:
                values[(*path, "memory_limit")] = change.memory_limit
        return self._with_values(values)

    def _why_not(self, index: int, change: NewValues, changed: Step) -> str | None:
        """Say why Elyra could not use the node after a change, if it could not."""
        node = self._nodes[index]
        if change.changes_ram and not node.is_generic:
            return "It is a custom component, which has no RAM fields."
        if change.size is not None and is_component_input(node.parameters.get(KEY)):
            return f"Its component has an input named {KEY}, which a size would overwrite."
        request = changed.ram_request or 0
        if change.changes_ram and changed.ram_limit and request > changed.ram_limit:
            fix = "Lower the request too." if change.memory is None else "Raise the limit too."
            return (
                f"Elyra refuses a RAM request of {format_exact_unit(request)} with a "
                f"RAM limit of {format_exact_unit(changed.ram_limit)}. {fix}"
            )
        return None

    def _with_values(self, values: _Values) -> tuple[str, list[Step]]:
        if not values:
            return self._text, self.steps
        text = json_text.set_values(self._text, values)
        return text, steps_of(json_text.parse(text))

    def _require_format(self, oldest: int) -> None:
        if self._format < oldest:
            raise BadContent(f"format {self._format} has no place for this value. {_MIGRATE}")


def _size_values(path: json_text.Keys, parameters: Json, typed: str) -> _Values:
    """Return what to write for a size: the text alone, unless a stored `units` would alter it."""
    stored = parameters.get(KEY)
    if isinstance(stored, dict) and _alters_meaning(stored, typed):
        return {(*path, KEY): {"size": typed}}
    return {(*path, KEY, "size"): typed}


def _alters_meaning(stored: Json, typed: str) -> bool:
    try:
        return Size.parse(stored | {"size": typed}) != Size.parse(typed)
    except InvalidSize:
        return True
