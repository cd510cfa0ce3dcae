"""Elyra's .pipeline files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from elyra_shm.errors import BadContent, quote
from elyra_shm.findings import check_new_size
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

    def with_sizes(
        self, sizes: dict[int, str] | str, settings: SharedMemory
    ) -> tuple[str, list[Step]]:
        """Return the new text and the resized steps, for sizes by step index or a default."""
        if not isinstance(sizes, str):
            for index, size in sizes.items():
                if problem := self._why_not(index, NewValues(size)):
                    raise BadContent(f"we cannot size {quote(self.steps[index].name)}. {problem}")
            text, steps = self._with_changes({i: NewValues(size) for i, size in sizes.items()})
            return text, [steps[index] for index in sizes]
        self._require_format(_DEFAULTS_SINCE)
        home = ("pipelines", primary_index(self.document), "app_data", "properties")
        value = _value((*home, "pipeline_defaults"), defaults_of(self.document), sizes)
        text, steps = self._with_values([value])
        return text, [step for step in steps if not step.own]

    def with_good_changes(
        self, decide: Callable[[Step], NewValues | None], settings: SharedMemory
    ) -> tuple[str, list[SavedNode]]:
        """Return the text with each change that gives its node no error, and what became of all."""
        changes = {i: change for i, step in enumerate(self.steps) if (change := decide(step))}
        _, tried = self._with_changes(changes)
        problems = {
            index: self._why_not(index, change) or " ".join(_errors(tried[index], change, settings))
            for index, change in changes.items()
        }
        text, after = self._with_changes({i: c for i, c in changes.items() if not problems[i]})
        return text, [SavedNode(self.steps[i], after[i], problems[i] or None) for i in changes]

    def _with_changes(self, changes: dict[int, NewValues]) -> tuple[str, list[Step]]:
        """Return the new text and all of its steps, for changes by step index."""
        self._require_format(_NODE_PARAMETERS_SINCE)
        values: list[tuple[json_text.Keys, object]] = []
        for index, change in changes.items():
            node = self._nodes[index]
            home = (*node.path, "app_data", "component_parameters")
            if change.size is not None:
                values.append(_value(home, node.parameters, change.size))
            for key, amount in (("memory", change.memory), ("memory_limit", change.memory_limit)):
                if amount is not None:
                    values.append(((*home, key), amount))
        return self._with_values(values)

    def _why_not(self, index: int, change: NewValues) -> str | None:
        """Say why a node has no place for a change, if it has none."""
        node = self._nodes[index]
        if (change.memory or change.memory_limit) and not node.is_generic:
            return "It is a custom component, which has no RAM fields."
        if change.size is not None and is_component_input(node.parameters.get(KEY)):
            return f"Its component has an input named {KEY}, which a size would overwrite."
        return None

    def _with_values(self, values: list[tuple[json_text.Keys, object]]) -> tuple[str, list[Step]]:
        if not values:
            return self._text, self.steps
        text = json_text.set_values(self._text, dict(values))
        return text, steps_of(json_text.parse(text))

    def _require_format(self, oldest: int) -> None:
        if self._format < oldest:
            raise BadContent(f"format {self._format} has no place for this value. {_MIGRATE}")


def _value(path: json_text.Keys, parameters: Json, typed: str) -> tuple[json_text.Keys, object]:
    """Return where to write, and what: the size alone, unless a stored `units` would alter it."""
    stored = parameters.get(KEY)
    try:
        fits = not isinstance(stored, dict) or (
            Size.parse(stored | {"size": typed}) == Size.parse(typed)
        )
    except InvalidSize:
        fits = False
    return ((*path, KEY, "size"), typed) if fits else ((*path, KEY), {"size": typed})


def _errors(step: Step, change: NewValues, settings: SharedMemory) -> Iterator[str]:
    yield from (str(each) for each in check_new_size(step, settings) if each.severity == "error")
    request, limit = step.ram_request or 0, step.ram_limit
    if (change.memory or change.memory_limit) and limit and request > limit:
        yield (
            f"Elyra refuses a RAM request of {format_exact_unit(request)} with a "
            f"RAM limit of {format_exact_unit(limit)}. Raise the limit too."
        )
